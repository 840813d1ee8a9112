#include "pmpi/entry.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "pmpi/host.h"
#include "pmpi/lookup.h"
#include "pmpi/metered.h"
#include "pmpi/runtime.h"

enum { LONGEST_SYMBOL = 64 };

static int unsupported(void)
{
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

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
static void *tool_for(const char *symbol)
{
    void *tool = tool_by(fs_lookup, symbol);
    return tool ? tool : tool_by(fs_lookup_private, symbol);
}

static bool takes_part_in(const void *ours)
{
    if (fs_host_find() != FS_HOST_FITS)
        return false;
    const fs_settings_t *settings = fs_runtime_settings();
#define IS(name, count) ours == fs_MPI_##name ||
    if (FS_REPORT_CALLS(IS) false)
        return settings->report;
    return !settings->disable || (settings->report && ours == fs_MPI_Finalize);
}

void *fs_entry_choose(const char *symbol, void *ours, void **target)
{
    bool takes_part = takes_part_in(ours);
    void *tool = tool_for(symbol), *next = tool ? tool : fs_lookup(symbol);
    if (!next) {
        farside_log("%s was called, but no MPI library in this process has it", symbol);
        return unsupported;
    }
    void *chosen = takes_part && !tool ? ours : next;
    if (!tool && fs_host_find() == FS_HOST_FITS && fs_runtime_settings()->report)
        chosen = fs_metered(ours, chosen);
    __atomic_store_n(target, chosen, __ATOMIC_RELEASE);
    return chosen;
}

/* One that does not link to PMPI_X asks for the next definition, and we come before it. */
const char *fs_entry_bypassing_tool(void)
{
#define SYMBOL(name, count) "PMPI_" #name,
    static const char *const symbols[] = {FS_OBJECT_CALLS(SYMBOL)};
    for (size_t i = 0; i < FS_COUNT_OF(symbols); i++) {
        const void *tool = tool_for(symbols[i] + 1);
        if (tool && !fs_library_mentions(tool, symbols[i]))
            return fs_file_of(tool);
    }
    return NULL;
}

#define ZERO(n) 0
#define ENTRIES(name, count) \
    _Static_assert(sizeof(fs_MPI_##name(FS_EACH_##count(ZERO, ))) > 0, "calls.h counts right"); \
    FS_ENTRY(MPI_##name, count, fs_MPI_##name) \
    FS_ENTRY(PMPI_##name, count, fs_MPI_##name)
FS_HOST_CALLS(ENTRIES)
