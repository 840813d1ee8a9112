/* farside-run: becomes a program, with the preload library for that program's MPI. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../tool.h"
#include "detect.h"
#include "program.h"

static const char help[] =
    "Usage: mpiexec -n 2 farside-run [OPTION]... PROGRAM [ARGUMENT]...\n"
    "Runs an MPI program with its one-sided calls served by farside.\n"
    "\n"
    "It preloads the library for the MPI that PROGRAM is linked with; for Python, the MPI of\n"
    "mpi4py; for other scripts, that of the mpiexec in use.\n"
    "\n"
    "      --mpi NAME   mpich, openmpi or abi, in place of finding out\n"
    "  -r, --report     end the job with a summary of its one-sided calls, over all ranks\n"
    "  -p, --print      print the preload library's path, and run nothing\n"
    "  -h, --help, -V, --version\n";

typedef struct request {
    const preload_t *preload;
    bool only_print;
    char **command;
} request_t;

static const preload_t *preload_called(const char *name)
{
    for (const preload_t *preload = preloads; preload->name; preload++)
        if (strcasecmp(preload->name, name) == 0)
            return preload;
    die_of_usage("--mpi takes mpich, openmpi or abi, not \"%s\"", name);
}

static request_t parse_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"mpi", required_argument, NULL, 'm'}, {"report", no_argument, NULL, 'r'},
        {"print", no_argument, NULL, 'p'},     {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},   {NULL, 0, NULL, 0}};
    request_t request = {0};
    for (int option; (option = getopt_long(argc, argv, "+:rphV", options, NULL)) != -1;) {
        switch (option) {
        case 'm':
            request.preload = preload_called(optarg);
            break;
        case 'r':
            if (setenv("FARSIDE_REPORT", "on", 1) != 0)
                die(EXIT_NOT_STARTED, "cannot set FARSIDE_REPORT: %s", strerror(errno));
            break;
        case 'p':
            request.only_print = true;
            break;
        case 'h':
            fputs(help, stdout);
            exit_after_output();
        case 'V':
            exit_with_version();
        default:
            die_of_option(option, argv);
        }
    }
    request.command = argv + optind;
    if (!*request.command && !(request.only_print && request.preload))
        die_of_usage("no program to run");
    return request;
}

/* After the user's own preloads, which may need to be first. */
static void add_to_preloads(const char *library)
{
    if (strpbrk(library, " :"))
        die(EXIT_NOT_STARTED, "LD_PRELOAD cannot hold a path with a space or a colon: %s", library);
    const char *earlier = getenv("LD_PRELOAD");
    char *list = earlier && *earlier ? format("%s:%s", earlier, library) : format("%s", library);
    if (setenv("LD_PRELOAD", list, 1) != 0)
        die(EXIT_NOT_STARTED, "cannot set LD_PRELOAD: %s", strerror(errno));
    free(list);
}

/*
 * AddressSanitizer's shared runtime refuses to start behind a preload, which might hide the C
 * library's functions from it. Ours defines none of them. The user's own options come later and
 * win.
 */
static void admit_address_sanitizer(void)
{
    const char *given = getenv("ASAN_OPTIONS");
    char *options = format("verify_asan_link_order=0:%s", given ? given : "");
    if (setenv("ASAN_OPTIONS", options, 1) != 0)
        die(EXIT_NOT_STARTED, "cannot set ASAN_OPTIONS: %s", strerror(errno));
    free(options);
}

int main(int argc, char **argv)
{
    request_t request = parse_options(argc, argv);
    const preload_t *preload = request.preload ? request.preload : detect_mpi(request.command);
    char library[PATH_MAX];
    if (!preload_find(preload, library))
        die(EXIT_NOT_STARTED,
            "%s is neither beside farside-run nor in %s from there; build farside again with that "
            "MPI's development files installed",
            preload->file, FS_LIBDIR_FROM_BINDIR);
    if (request.only_print) {
        puts(library);
        exit_after_output();
    }
    add_to_preloads(library);
    admit_address_sanitizer();
    execvp(*request.command, request.command);
    die(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", *request.command,
        strerror(errno));
}
