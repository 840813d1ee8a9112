#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../tool.h"

#define USUAL_PATH "/bin:/usr/bin"
#define BLANKS " \t\r\n"

static bool is_runnable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *command)
{
    if (strchr(command, '/'))
        return access(command, F_OK) == 0 ? format("%s", command) : NULL;
    const char *search = getenv("PATH");
    char *folders = format("%s", search ? search : USUAL_PATH);
    char *path = NULL;
    for (char *rest = folders, *folder; !path && (folder = strsep(&rest, ":"));) {
        path = format("%s/%s", *folder ? folder : ".", command);
        if (!is_runnable(path)) {
            free(path);
            path = NULL;
        }
    }
    free(folders);
    return path;
}

char *program_interpreter(const char *path)
{
    char line[PATH_MAX];
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    bool is_script = fgets(line, sizeof line, file) && strncmp(line, "#!", 2) == 0;
    fclose(file);
    if (!is_script)
        return NULL;
    char *rest;
    char *word = strtok_r(line + 2, BLANKS, &rest);
    if (word && strcmp(basename(word), "env") == 0) {
        do /* past env's options and assignments */
            word = strtok_r(NULL, BLANKS, &rest);
        while (word && (*word == '-' || strchr(word, '=')));
    }
    return word ? program_find(word) : NULL;
}

typedef enum linkage { NOT_ELF, WITHOUT_LINKER, WITH_LINKER } linkage_t;

/* Reads which dynamic linker a file asks for. */
static linkage_t read_linkage(int file, char linker[PATH_MAX])
{
    ElfW(Ehdr) header;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(ElfW(Phdr)))
        return NOT_ELF;
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
            sizeof segment)
            return NOT_ELF;
        if (segment.p_type != PT_INTERP)
            continue;
        ssize_t length = pread(file, linker, PATH_MAX - 1, (off_t)segment.p_offset);
        linker[length > 0 ? length : 0] = '\0';
        return WITH_LINKER;
    }
    return WITHOUT_LINKER;
}

static linkage_t linkage_of(const char *path, char linker[PATH_MAX])
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NOT_ELF;
    linkage_t linkage = read_linkage(file, linker);
    close(file);
    return linkage;
}

bool program_is_static(const char *path)
{
    char linker[PATH_MAX];
    return linkage_of(path, linker) == WITHOUT_LINKER;
}

/* Like a static program, it names no linker. */
bool program_is_linker(const char *path)
{
    char file[PATH_MAX];
    return program_is_static(path) && realpath(path, file) &&
           fnmatch("ld*.so*", basename(file), 0) == 0;
}

char *linker_libraries(char *linker, char *const *arguments)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    char **command = allocate(count + 3, sizeof *command);
    command[0] = linker;
    command[1] = "--list";
    memcpy(command + 2, arguments, count * sizeof *command);
    char *libraries = output_of(command);
    free(command);
    return libraries;
}

char *program_libraries(const char *path)
{
    char linker[PATH_MAX];
    char file[PATH_MAX];
    /* A library names no linker, so ours serves. The real path gives $ORIGIN its meaning. */
    if (!realpath(path, file) || (linkage_of(file, linker) != WITH_LINKER &&
                                  linkage_of("/proc/self/exe", linker) != WITH_LINKER))
        return allocate(1, 1);
    return output_of((char *[]){linker, "--list", file, NULL});
}

static char *read_to_end(int file)
{
    FILE *stream = fdopen(file, "r");
    if (!stream)
        die(EXIT_NOT_STARTED, "cannot read from a pipe: %s", strerror(errno));
    char *text = NULL;
    size_t room = 0;
    if (getdelim(&text, &room, '\0', stream) < 0) {
        free(text);
        text = allocate(1, 1);
    }
    fclose(stream);
    return text;
}

char *output_of(char *const *command)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        die(EXIT_NOT_STARTED, "cannot make a pipe: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    bool started = posix_spawn(&child, command[0], &actions, NULL, command, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char *output = read_to_end(ends[0]);
    while (started && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return output;
}
