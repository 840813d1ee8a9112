/*
 * The calls of <farside/mpix.h> as external procedures of Fortran. A handle of mpi_f08 is one
 * integer too, so they serve all three bindings.
 */
#include <dlfcn.h>
#include <farside/mpix.h>
#include <pthread.h>

#include "base/compiler.h"

#ifdef FS_STANDARD_ABI
#define FROM(Kind, handle) PMPI_##Kind##_fromint(*(handle))
#define REQUEST_TO_FORTRAN PMPI_Request_toint
#else
#define FROM(Kind, handle) PMPI_##Kind##_f2c(*(handle))
#define REQUEST_TO_FORTRAN PMPI_Request_c2f
#endif

/* Fortran's MPI_BOTTOM is a variable of the host's. For mpif.h, MPICH keeps a pointer to it. */
static const void *open_mpi_bottom, *mpich_f08_bottom, *const *mpich_bottom;

static void find_bottoms(void)
{
    open_mpi_bottom = dlsym(RTLD_DEFAULT, "mpi_fortran_bottom_");
    mpich_f08_bottom = dlsym(RTLD_DEFAULT, "MPIR_F08_MPI_BOTTOM");
    mpich_bottom = dlsym(RTLD_DEFAULT, "MPIR_F_MPI_BOTTOM");
    dlerror();
}

static void *buffer(void *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_bottoms);
    bool is_bottom = address == open_mpi_bottom || address == mpich_f08_bottom ||
                     (mpich_bottom && address == *mpich_bottom);
    return is_bottom ? MPI_BOTTOM : address;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */

/* `ierror` is optional under mpi_f08. */
#define PROCEDURE(name, work, ...) \
    FARSIDE_API void name##_(__VA_ARGS__, int *ierror); \
    void name##_(__VA_ARGS__, int *ierror) \
    { \
        int code; \
        work; \
        if (ierror) \
            *ierror = code; \
    }

#define LOCAL(side, count_t) void *side, const count_t *side##_count, const int *side##_type
#define LOCAL_ARGS(side) buffer(side), *side##_count, FROM(Type, side##_type)
#define TARGET(count_t) const int *rank, const MPI_Aint *disp, const count_t *count, const int *type
#define TARGET_ARGS *rank, *disp, *count, FROM(Type, type)
#define LIST(...) __VA_ARGS__

#define OPERATION(name, Name, arguments, ...) \
    PROCEDURE(mpi_##name, code = MPI_##Name(LIST arguments, *counter, FROM(Win, win)), \
              __VA_ARGS__, const int *counter, const int *win) \
    PROCEDURE(mpi_r##name, MPI_Request made = MPI_REQUEST_NULL; \
              code = MPI_R##name(LIST arguments, *counter, FROM(Win, win), &made); \
              *request = REQUEST_TO_FORTRAN(made), __VA_ARGS__, const int *counter, \
              const int *win, int *request)

#define OPERATIONS(suffix, count_t) \
    OPERATION(put_##suffix, Put_##suffix, (LOCAL_ARGS(origin), TARGET_ARGS), \
              LOCAL(origin, count_t), TARGET(count_t)) \
    OPERATION(get_##suffix, Get_##suffix, (LOCAL_ARGS(origin), TARGET_ARGS), \
              LOCAL(origin, count_t), TARGET(count_t)) \
    OPERATION(accumulate_##suffix, Accumulate_##suffix, \
              (LOCAL_ARGS(origin), TARGET_ARGS, FROM(Op, op)), LOCAL(origin, count_t), \
              TARGET(count_t), const int *op) \
    OPERATION(get_accumulate_##suffix, Get_accumulate_##suffix, \
              (LOCAL_ARGS(origin), LOCAL_ARGS(result), TARGET_ARGS, FROM(Op, op)), \
              LOCAL(origin, count_t), LOCAL(result, count_t), TARGET(count_t), const int *op)

/* NOLINTEND(bugprone-macro-parentheses) */

OPERATIONS(notify, int)
OPERATIONS(notify_c, MPI_Count)

PROCEDURE(mpi_win_set_num_notify,
          code = MPI_Win_set_num_notify(FROM(Win, win), FROM(Info, info), *counters),
          const int *win, const int *info, const int *counters)
PROCEDURE(mpi_win_get_num_notify, code = MPI_Win_get_num_notify(FROM(Win, win), *rank, counters),
          const int *win, const int *rank, int *counters)
PROCEDURE(mpi_win_get_notify_value,
          code = MPI_Win_get_notify_value(FROM(Win, win), *counter, value), const int *win,
          const int *counter, MPI_Count *value)
PROCEDURE(mpi_win_reset_notify_value,
          code = MPI_Win_reset_notify_value(FROM(Win, win), *counter, value), const int *win,
          const int *counter, MPI_Count *value)
PROCEDURE(mpix_win_wait_notify, code = MPIX_Win_wait_notify(FROM(Win, win), *counter, *at_least),
          const int *win, const int *counter, const MPI_Count *at_least)
