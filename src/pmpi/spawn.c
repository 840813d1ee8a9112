/*
 * Ranks that MPI_Comm_spawn starts need this library and its settings, or no window could span
 * them. Launchers pass on their own environment, not the caller's, so they are started through env.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmpi/host.h"
#include "pmpi/lookup.h"

#define ENV "/usr/bin/env"

/* One command, as the host gets it. */
typedef struct launch {
    char *command;
    char **arguments;
    char **room; /* for the arguments, if they are ours */
    char *preload;
    char program[PATH_MAX];
} launch_t;

static char *own_path;

/* LD_PRELOAD may name this library from a folder that the program then leaves. */
__attribute__((constructor)) static void note_own_path(void)
{
    own_path = realpath(fs_own_file(), NULL);
}

static void read_key(MPI_Info info, const char *key, char value[MPI_MAX_INFO_VAL + 1])
{
    int found = 0;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get(info, key, MPI_MAX_INFO_VAL - 1, value, &found);
    if (!found)
        *value = '\0';
}

static bool runs_from(const char *wdir, const char *program)
{
    char path[PATH_MAX + MPI_MAX_INFO_VAL + 2];
    snprintf(path, sizeof path, "%s/%s", *program == '/' ? "" : *wdir ? wdir : ".", program);
    return access(path, X_OK) == 0;
}

static bool search(const char *folders, const char *wdir, const char *command,
                   char program[PATH_MAX])
{
    for (const char *at = folders; at && *at; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        if (snprintf(program, PATH_MAX, "%.*s/%s", length, at, command) < PATH_MAX &&
            runs_from(wdir, program))
            return true;
        at += length;
    }
    return false;
}

/* Where the launchers look, since env knows only PATH. */
static bool find_program(const char *command, MPI_Info info, char program[PATH_MAX])
{
    char wdir[MPI_MAX_INFO_VAL + 1], folders[MPI_MAX_INFO_VAL + 1];
    read_key(info, "wdir", wdir);
    read_key(info, "path", folders);
    if (strchr(command, '/'))
        return snprintf(program, PATH_MAX, "%s", command) < PATH_MAX && runs_from(wdir, program);
    return search(folders, wdir, command, program) ||
           search(getenv("PATH"), wdir, command, program) || search(".", wdir, command, program);
}

/* Null if there is no memory. A library that is named twice is loaded once. */
static char *preload_assignment(void)
{
    const char *list = getenv("LD_PRELOAD");
    char *text;
    int length = list && strstr(list, own_path)
                     ? asprintf(&text, "LD_PRELOAD=%s", list)
                     : asprintf(&text, "LD_PRELOAD=%s:%s", list ? list : "", own_path);
    return length < 0 ? NULL : text;
}

static size_t length_of(char *const *list)
{
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

/* What the program sets for its children, with the info key env, stays as it is. */
static size_t add_variable(char **arguments, size_t count, char *assignment, const char *chosen)
{
    if (!memmem(chosen, strlen(chosen), assignment, strcspn(assignment, "=") + 1))
        arguments[count++] = assignment;
    return count;
}

/* farside-run has told AddressSanitizer to accept the preload. */
static bool is_passed_on(const char *assignment)
{
    return strncmp(assignment, "FARSIDE_", strlen("FARSIDE_")) == 0 ||
           strncmp(assignment, "ASAN_OPTIONS=", strlen("ASAN_OPTIONS=")) == 0;
}

/* A command that is not found here stays as it is, so that the host runs or refuses it. */
static void prepare(launch_t *launch, const char *command, char **arguments, MPI_Info info)
{
    *launch = (launch_t){.command = (char *)command, .arguments = arguments};
    if (!command || !own_path || !find_program(command, info, launch->program) ||
        strchr(launch->program, '='))
        return;
    size_t given = length_of(arguments);
    launch->preload = preload_assignment();
    launch->room = calloc(length_of(environ) + given + 3, sizeof *launch->room);
    if (!launch->preload || !launch->room)
        return;
    char chosen[MPI_MAX_INFO_VAL + 1];
    read_key(info, "env", chosen);
    size_t count = add_variable(launch->room, 0, launch->preload, chosen);
    for (char **entry = environ; entry && *entry; entry++)
        if (is_passed_on(*entry))
            count = add_variable(launch->room, count, *entry, chosen);
    launch->room[count++] = launch->program;
    for (size_t i = 0; i < given; i++)
        launch->room[count++] = arguments[i];
    launch->command = ENV;
    launch->arguments = launch->room;
}

static void release(launch_t *launch)
{
    free(launch->room);
    free(launch->preload);
}

/* The commands count only there. */
static bool is_root(int root, MPI_Comm comm)
{
    int rank;
    return comm != MPI_COMM_NULL && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS && rank == root;
}

int fs_MPI_Comm_spawn(const char *command, char *argv[], int maxprocs, MPI_Info info, int root,
                      MPI_Comm comm, MPI_Comm *intercomm, int errcodes[])
{
    if (!is_root(root, comm))
        return fs_host.Comm_spawn(command, argv, maxprocs, info, root, comm, intercomm, errcodes);
    launch_t launch;
    prepare(&launch, command, argv, info);
    int error = fs_host.Comm_spawn(launch.command, launch.arguments, maxprocs, info, root, comm,
                                   intercomm, errcodes);
    release(&launch);
    return error;
}

int fs_MPI_Comm_spawn_multiple(int count, char *commands[], char **argvs[], const int maxprocs[],
                               const MPI_Info infos[], int root, MPI_Comm comm, MPI_Comm *intercomm,
                               int errcodes[])
{
    bool usable = is_root(root, comm) && count > 0 && commands && infos;
    launch_t *launches = usable ? calloc(count, sizeof *launches) : NULL;
    char **new_commands = launches ? calloc(count, sizeof *new_commands) : NULL;
    char ***new_argvs = new_commands ? calloc(count, sizeof *new_argvs) : NULL;
    for (int i = 0; new_argvs && i < count; i++) {
        static char *none[] = {NULL};
        prepare(&launches[i], commands[i], argvs ? argvs[i] : none, infos[i]);
        new_commands[i] = launches[i].command;
        new_argvs[i] = launches[i].arguments;
    }
    int error = fs_host.Comm_spawn_multiple(count, new_argvs ? new_commands : commands,
                                            new_argvs ? new_argvs : argvs, maxprocs, infos, root,
                                            comm, intercomm, errcodes);
    for (int i = 0; new_argvs && i < count; i++)
        release(&launches[i]);
    free(new_argvs);
    free(new_commands);
    free(launches);
    return error;
}
