/* What the parts of the component share. Open MPI has checked the arguments of every call. */
#ifndef FS_OSC_OSC_H
#define FS_OSC_OSC_H

#include <ompi_config.h>

#ifdef MCA_threads_mutex_base_include_HEADER
#if !__has_include(MCA_threads_mutex_base_include_HEADER)
#include "osc/opal_pthreads.h"
#endif
#endif

#include <farside/farside.h>
#include <ompi/mca/osc/osc.h>
#include <ompi/win/win.h>

#include "mpi/context.h"
#include "mpi/hints.h"

typedef struct fs_osc_window {
    ompi_osc_base_module_t module; /* its functions */
    farside_win_t *core;
    atomic_long requests; /* that Open MPI has not yet been told are complete */
    fs_mpi_hints_t hints;
    char values[FS_MPI_MOST_HINTS][FS_MPI_HINT_VALUE_BYTES]; /* as last given to Open MPI */
} fs_osc_window_t;

static inline fs_osc_window_t *fs_osc_window(const ompi_win_t *win)
{
    return (fs_osc_window_t *)win->w_osc_module;
}

static inline farside_win_t *fs_osc_core(const ompi_win_t *win)
{
    return fs_osc_window(win)->core;
}

/* Returns the class. Open MPI's codes carry no cause, so that is logged if the error is fatal. */
FS_COLD int fs_osc_fail(const ompi_win_t *win, int error_class);

static inline int fs_osc_result(const ompi_win_t *win, int error_class)
{
    return FS_LIKELY(!error_class) ? OMPI_SUCCESS : fs_osc_fail(win, error_class);
}

static inline int fs_osc_finish(const ompi_win_t *win, farside_status_t status)
{
    return FS_LIKELY(status == FARSIDE_OK) ? OMPI_SUCCESS
                                           : fs_osc_fail(win, fs_mpi_error_class(status));
}

extern FS_HIDDEN bool fs_osc_threaded;

/* Collective. On success the module is set; otherwise it returns a class or FS_MPI_DECLINED. */
int fs_osc_open(ompi_win_t *win, void **base, size_t bytes, int disp_unit, MPI_Comm comm,
                int flavor, bool has_no_fallback);

bool fs_osc_serves(MPI_Win win);

/* Has one of Open MPI's own components make the window, though the user has chosen none of them. */
int fs_osc_fall_back(ompi_win_t *win, void **base, size_t bytes, int disp_unit, MPI_Comm comm,
                     opal_info_t *info, int flavor, int *model);
void fs_osc_end_fallback(void);

void fs_osc_set_operations(ompi_osc_base_module_t *module);
void fs_osc_set_synchronisation(ompi_osc_base_module_t *module);

/* Open MPI's request for one of farside's, which may be null. */
int fs_osc_request(ompi_win_t *win, farside_request_t *pending, struct ompi_request_t **request);

#endif
