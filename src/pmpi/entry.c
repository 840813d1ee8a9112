#include "pmpi/entry.h"

#include "base/log.h"
#include "pmpi/host.h"
#include "pmpi/lookup.h"
#include "pmpi/metered.h"
#include "pmpi/report.h"
#include "pmpi/tools.h"

static int unsupported(void)
{
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

static bool takes_part_in(const void *ours)
{
    if (fs_host_find() != FS_HOST_FITS)
        return false;
    const fs_settings_t *settings = fs_runtime_settings();
#define IS(name, count) ours == fs_MPI_##name ||
    if (FS_REPORT_CALLS(IS) false)
        return settings->report;
    return !(settings->disable || fs_report_is_on_component()) ||
           (settings->report && ours == fs_MPI_Finalize);
}

void *fs_entry_choose(const char *symbol, void *ours, void **target)
{
    bool takes_part = takes_part_in(ours);
    void *tool = fs_tool_for(symbol), *next = tool ? tool : fs_lookup(symbol);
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

#define ZERO(n) 0
#define ENTRIES(name, count) \
    _Static_assert(sizeof(fs_MPI_##name(FS_EACH_##count(ZERO, ))) > 0, "calls.h counts right"); \
    FS_ENTRY(MPI_##name, count, fs_MPI_##name) \
    FS_ENTRY(PMPI_##name, count, fs_MPI_##name)
FS_HOST_CALLS(ENTRIES)
