#include "detect.h"

#include <stdlib.h>
#include <string.h>

#include "../tool.h"
#include "program.h"

/* Prints the path of mpi4py's extension module, if it has a plain one, without loading it. */
static char find_mpi4py[] =
    "import importlib.machinery, importlib.util, os\n"
    "package = importlib.util.find_spec('mpi4py')\n"
    "folder = package.submodule_search_locations[0]\n"
    "names = ['MPI' + suffix for suffix in importlib.machinery.EXTENSION_SUFFIXES]\n"
    "paths = [os.path.join(folder, name) for name in names]\n"
    "print(next(path for path in paths if os.path.exists(path)), end='')\n";

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const preload_t *preload_for_soname(const char *soname)
{
    for (const preload_t *preload = preloads; preload->name; preload++)
        for (const char *const *known = preload->sonames; *known; known++)
            if (strcmp(*known, soname) == 0)
                return preload;
    return NULL;
}

/* Vendors put their own names in, as in libmpi_cray.so.12, and keep the version of MPICH's ABI. */
static const char *plain_soname(const char *soname)
{
    const char *version = strstr(soname, ".so.");
    return starts_with(soname, "libmpi_") && version && strcmp(version, ".so.12") == 0
               ? "libmpi.so.12"
               : soname;
}

static bool is_mpi_library(const char *soname)
{
    return starts_with(soname, "libmpi.so") || starts_with(soname, "libmpich.so") ||
           starts_with(soname, "libmpi_abi.so");
}

/* The MPI among the libraries that `file` loads, or null. It frees the list. */
static const preload_t *mpi_among(char *libraries, const char *file)
{
    const preload_t *found = NULL;
    for (char *rest = libraries, *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " \t");
        const char *soname = basename(strsep(&line, " "));
        const preload_t *preload = preload_for_soname(plain_soname(soname));
        if (!preload && is_mpi_library(soname))
            die(EXIT_NOT_STARTED, "%s uses %s, an MPI for which farside has no preload library",
                file, soname);
        if (preload && found && preload != found)
            die(EXIT_NOT_STARTED, "%s loads both %s and %s; choose with --mpi", file, found->name,
                preload->name);
        if (preload)
            found = preload;
    }
    free(libraries);
    return found;
}

static const preload_t *linked_mpi(const char *file)
{
    return mpi_among(program_libraries(file), file);
}

static bool is_python(const char *path)
{
    return starts_with(basename(path), "python") || starts_with(basename(path), "pypy");
}

static const preload_t *mpi_of_mpi4py(char *python)
{
    char *module = output_of((char *[]){python, "-c", find_mpi4py, NULL});
    const preload_t *preload = *module ? linked_mpi(module) : NULL;
    free(module);
    return preload;
}

static const preload_t *mpi_of_launcher(void)
{
    for (const preload_t *preload = preloads; preload->name; preload++)
        if (preload->launcher_variable && getenv(preload->launcher_variable))
            return preload;
    return NULL;
}

static const preload_t *mpi_of_program(char *path)
{
    const preload_t *preload = NULL;
    char *interpreter = program_interpreter(path);
    if (interpreter && is_python(interpreter))
        preload = mpi_of_mpi4py(interpreter);
    else if (is_python(path))
        preload = mpi_of_mpi4py(path);
    else if (!interpreter)
        preload = linked_mpi(path);
    free(interpreter);
    return preload;
}

const preload_t *detect_mpi(char *const *words)
{
    const char *command = *words;
    char *path = program_find(command);
    if (!path)
        die(EXIT_NOT_FOUND, "cannot run %s: there is no such program", command);
    bool is_linker = program_is_linker(path);
    if (!is_linker && program_is_static(path))
        die(EXIT_NOT_STARTED, "%s is linked statically, so nothing can be preloaded into it", path);
    const preload_t *preload = is_linker
                                   ? mpi_among(linker_libraries(path, words + 1), "the program")
                                   : mpi_of_program(path);
    free(path);
    if (!preload)
        preload = mpi_of_launcher();
    if (!preload)
        die(EXIT_NOT_STARTED, "cannot tell which MPI %s uses; say --mpi mpich, openmpi or abi",
            command);
    return preload;
}
