/* The calls that start a report, or end it early. */
#include "pmpi/report.h"

#include <string.h>

#include "base/log.h"
#include "pmpi/host.h"
#include "pmpi/imports.h"
#include "pmpi/lookup.h"
#include "pmpi/window.h"

static const fs_report_source_t *component;

bool fs_report_is_on_component(void)
{
#ifdef OPEN_MPI
    const char *chosen = fs_environment("OMPI_MCA_osc");
    return fs_runtime_settings()->report && chosen && strcmp(chosen, "farside") == 0;
#else
    return false;
#endif
}

bool fs_report_is_served(MPI_Win win)
{
    return component ? component->serves(win) : fs_is_our_window(win);
}

static void find_component(void)
{
    const fs_report_source_t *found = fs_lookup("farside_report_source");
    if (found && strcmp(found->version(), farside_version()) == 0)
        component = found;
    else
        farside_log("the report will lack windows and routes: install the component of farside %s",
                    farside_version());
}

static int start(int error)
{
    if (error)
        return error;
    if (fs_report_is_on_component())
        find_component();
    fs_report_start(fs_import_libraries() == MPI_SUCCESS, fs_runtime_settings()->disable,
                    component ? component->read_figures : fs_report_read_figures);
    return MPI_SUCCESS;
}

int fs_MPI_Init(int *argc, char ***argv)
{
    return start(fs_host.Init(argc, argv));
}

int fs_MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return start(fs_host.Init_thread(argc, argv, required, provided));
}

int fs_MPI_Abort(MPI_Comm comm, int errorcode)
{
    fs_report_abort();
    return fs_host.Abort(comm, errorcode);
}
