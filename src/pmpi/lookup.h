/* Finding symbols in the process, also in libraries that an interpreter has loaded privately. */
#ifndef FS_PMPI_LOOKUP_H
#define FS_PMPI_LOOKUP_H

#include <stdbool.h>

/* The definition that the program would get without this library, or null. It stays loaded. */
void *fs_lookup(const char *name);
#define FS_LOOKUP_AS(symbol, model) ((__typeof__(model) *)fs_lookup(#symbol))
#define FS_LOOKUP(function) FS_LOOKUP_AS(function, function)

/* Notes the library that brought `name` in. What it depends on is then searched privately. */
void fs_lookup_adopt_scope(const char *name);
void *fs_lookup_private(const char *name);

/* As dlsym, but leaves no error behind for the program's dlerror. */
void *fs_lookup_in(void *library, const char *name);

/* The path of the library that holds an address; empty if none does. */
const char *fs_file_of(const void *address);

/* Whether the library that holds `address` has `name` among its dynamic symbols. */
bool fs_library_mentions(const void *address, const char *name);

/* The path of this library. */
const char *fs_own_file(void);

#endif
