#include "pmpi/tools.h"

#include <stdio.h>
#include <string.h>

#include "pmpi/host.h"
#include "pmpi/lookup.h"

enum { LONGEST_SYMBOL = 64 };

/* A tool defines MPI_X, or Fortran's mpi_x, and leaves the name with a P to another library. */
static void *tool_by(void *(*lookup)(const char *name), const char *symbol)
{
    if (strncasecmp(symbol, "MPI", strlen("MPI")) != 0)
        return NULL;
    char twin[LONGEST_SYMBOL];
    snprintf(twin, sizeof twin, "%c%s", symbol[0] == 'M' ? 'P' : 'p', symbol);
    void *plain = lookup(symbol), *profiled = lookup(twin);
    return profiled && plain != profiled && strcmp(fs_file_of(plain), fs_file_of(profiled)) != 0
               ? plain
               : NULL;
}

/* Open MPI makes itself global when it starts, which would hide the tool of a Python module. */
void *fs_tool_for(const char *symbol)
{
    void *tool = tool_by(fs_lookup, symbol);
    return tool ? tool : tool_by(fs_lookup_private, symbol);
}

/* One that does not link to PMPI_X asks for the next definition, and we come before it. */
const char *fs_bypassing_tool(void)
{
#define SYMBOL(name, count) "PMPI_" #name,
    static const char *const symbols[] = {FS_OBJECT_CALLS(SYMBOL)};
    for (size_t i = 0; i < FS_COUNT_OF(symbols); i++) {
        const void *tool = fs_tool_for(symbols[i] + 1);
        if (tool && !fs_library_mentions(tool, symbols[i]))
            return fs_file_of(tool);
    }
    return NULL;
}
