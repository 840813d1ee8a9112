/* The component: being chosen, and each side driving the other's progress. */
#include "osc/osc.h"

#include <ompi/mca/osc/base/base.h>
#include <opal/runtime/opal_progress.h>

#include "mpi/admission.h"
#include "mpi/datatype.h"
#include "mpi/polling.h"
#include "mpi/portable/libraries.h"
#include "mpi/portable/types.h"
#include "mpi/report/figures.h"
#include "mpi/settings.h"

/* Above those of Open MPI's own components, apart from its monitor. */
enum { PRIORITY = 1000, NOT_AVAILABLE = -1 };

bool fs_osc_threaded;

int fs_mpi_host_prepare(fs_mpi_host_traits_t *traits)
{
    *traits = (fs_mpi_host_traits_t){.threaded = fs_osc_threaded, .announces_end = true};
    int has_world = 0;
    PMPI_Initialized(&has_world);
    if (has_world)
        PMPI_Comm_size(MPI_COMM_WORLD, &traits->world_size);
    int error = fs_libraries_load(FS_UCX_SONAME);
    return error ? error : fs_types_start();
}

static int on_host_progress(void)
{
    return fs_mpi_poll();
}

int fs_mpi_host_start_polling(void *comm)
{
    (void)comm;
    opal_progress_register(on_host_progress);
    return MPI_SUCCESS;
}

void fs_mpi_host_stop_polling(void)
{
    opal_progress_unregister(on_host_progress);
}

void fs_mpi_host_progress(void *unused)
{
    (void)unused;
    opal_progress();
}

int fs_osc_fail(const ompi_win_t *win, int error_class)
{
    fs_mpi_name_window(win->w_name);
    if (win->error_handler == MPI_ERRORS_ARE_FATAL)
        farside_log("%s", fs_mpi_error_text());
    return error_class;
}

static int init(bool progress_threads, bool mpi_threads)
{
    fs_osc_threaded = progress_threads || mpi_threads;
    return OMPI_SUCCESS;
}

static int finalize(void)
{
    fs_osc_end_fallback();
    fs_mpi_host_stop_polling(); /* for windows that the program never freed */
    fs_mpi_context_end();
    fs_mpi_type_forget(); /* Open MPI 5 takes no more calls, so the datatypes' key stays */
    return OMPI_SUCCESS;
}

/* The outcome of the thread's latest query, for the selection that follows it. */
static _Thread_local int latest_error;

/*
 * Only a query can leave a window to another component, so the window is made here. Open MPI asks
 * all ranks alike. Its monitor asks once more.
 */
static int query(ompi_win_t *win, void **base, size_t bytes, int disp_unit, MPI_Comm comm,
                 opal_info_t *info, int flavor)
{
    (void)info;
    if (win->w_osc_module)
        return PRIORITY;
    bool alone = opal_list_get_size(&ompi_osc_base_framework.framework_components) == 1;
    latest_error = fs_mpi_settings()->disable
                       ? FS_MPI_DECLINED
                       : fs_osc_open(win, base, bytes, disp_unit, comm, flavor, alone);
    int rank = -1;
    PMPI_Comm_rank(comm, &rank);
    if (rank == 0 && latest_error <= MPI_SUCCESS)
        fs_report_count_window(latest_error == MPI_SUCCESS);
    return latest_error == FS_MPI_DECLINED && !alone ? NOT_AVAILABLE : PRIORITY;
}

/* The layout of a communicator depends on how Open MPI was configured, so we do not look inside. */
static bool errors_are_fatal(MPI_Comm comm)
{
    MPI_Errhandler handler;
    if (PMPI_Comm_get_errhandler(comm, &handler))
        return true;
    bool is_fatal = handler == MPI_ERRORS_ARE_FATAL;
    PMPI_Errhandler_free(&handler);
    return is_fatal;
}

static int select_window(ompi_win_t *win, void **base, size_t bytes, int disp_unit, MPI_Comm comm,
                         opal_info_t *info, int flavor, int *model)
{
    if (latest_error == FS_MPI_DECLINED)
        return fs_osc_fall_back(win, base, bytes, disp_unit, comm, info, flavor, model);
    *model = MPI_WIN_UNIFIED;
    if (win->w_osc_module)
        return OMPI_SUCCESS;
    if (errors_are_fatal(comm))
        farside_log("%s", fs_mpi_error_text());
    return latest_error;
}

__attribute__((visibility("default"))) ompi_osc_base_component_t mca_osc_farside_component = {
    .osc_version = {OMPI_OSC_BASE_VERSION_3_0_0, .mca_component_name = "farside",
                    MCA_BASE_MAKE_VERSION(component, FARSIDE_VERSION_MAJOR, FARSIDE_VERSION_MINOR,
                                          FARSIDE_VERSION_PATCH)},
    .osc_init = init,
    .osc_query = query,
    .osc_select = select_window,
    .osc_finalize = finalize,
};

__attribute__((visibility("default"))) const fs_report_source_t farside_report_source = {
    farside_version, fs_report_read_figures, fs_osc_serves};
