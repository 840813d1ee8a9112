/* Questions about executable files. Strings that these return are the caller's to free. */
#ifndef FS_RUN_PROGRAM_H
#define FS_RUN_PROGRAM_H

#include <stdbool.h>

/* As env(1) has them. */
enum { EXIT_NOT_STARTED = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* The file that execvp() would run, or null. */
char *program_find(const char *command);

/* The file that a script's first line names, also through env; otherwise null. */
char *program_interpreter(const char *path);

bool program_is_static(const char *path);

/* Whether it is a dynamic linker, which starts the program among its arguments. */
bool program_is_linker(const char *path);

/* What the dynamic linker would load with a program or library: a line for each, soname first. */
char *program_libraries(const char *path);

/* The same, for a linker's options and program, up to a null. */
char *linker_libraries(char *linker, char *const *arguments);

/* The standard output of a command, whose first word is a path. Its errors are dropped. */
char *output_of(char *const *command);

#endif
