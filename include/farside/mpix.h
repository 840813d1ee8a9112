/**
 * @file
 * @brief Notified access for MPI programs, under the netmod and the preload libraries.
 *
 * The `MPI_` names are those of the MPI Forum's draft, which may still change. Each has a `PMPI_`
 * name too. Fortran programs call them as external procedures, or through `mpix.f90`.
 *
 * Each rank of a window has numbered counters that start at zero: 16, or as many as the info key
 * `mpi_assert_max_num_notify` says when the window is made. A notified operation acts as the MPI
 * call that it is named after, and then adds one to a counter at the target. It needs an epoch but
 * no flush; one of zero elements just notifies. Errors go to the window's error handler.
 *
 * Link the program with the preload library, or with an MPI that has farside inside. To decide at
 * run time instead, define `FARSIDE_MPIX_WEAK` first: without farside the functions are then null.
 */
#ifndef FARSIDE_MPIX_H
#define FARSIDE_MPIX_H

#include <mpi.h>

#include <farside/version.h>

/** Marks the functions of this header. */
#ifdef FARSIDE_MPIX_WEAK
#define FARSIDE_MPIX FARSIDE_API __attribute__((weak))
#else
#define FARSIDE_MPIX FARSIDE_API
#endif

#ifndef MPI_ERR_RMA_NOTIFICATION
/** The class of error for a counter that the rank does not have. */
#define MPI_ERR_RMA_NOTIFICATION MPI_ERR_ARG
#endif

/** `MPI_Put`, then raises @p counter at the target. */
FARSIDE_MPIX int MPI_Put_notify(const void *origin_addr, int origin_count,
                                MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                                int target_count, MPI_Datatype target_datatype, int counter,
                                MPI_Win win);

/** MPI_Put_notify() with large counts. */
FARSIDE_MPIX int MPI_Put_notify_c(const void *origin_addr, MPI_Count origin_count,
                                  MPI_Datatype origin_datatype, int target_rank,
                                  MPI_Aint target_disp, MPI_Count target_count,
                                  MPI_Datatype target_datatype, int counter, MPI_Win win);

/** `MPI_Rput`, then raises @p counter at the target. */
FARSIDE_MPIX int MPI_Rput_notify(const void *origin_addr, int origin_count,
                                 MPI_Datatype origin_datatype, int target_rank,
                                 MPI_Aint target_disp, int target_count,
                                 MPI_Datatype target_datatype, int counter, MPI_Win win,
                                 MPI_Request *request);

/** MPI_Rput_notify() with large counts. */
FARSIDE_MPIX int MPI_Rput_notify_c(const void *origin_addr, MPI_Count origin_count,
                                   MPI_Datatype origin_datatype, int target_rank,
                                   MPI_Aint target_disp, MPI_Count target_count,
                                   MPI_Datatype target_datatype, int counter, MPI_Win win,
                                   MPI_Request *request);

/** `MPI_Get`, then raises @p counter at the target, which may then overwrite the data. */
FARSIDE_MPIX int MPI_Get_notify(void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                                int target_rank, MPI_Aint target_disp, int target_count,
                                MPI_Datatype target_datatype, int counter, MPI_Win win);

/** MPI_Get_notify() with large counts. */
FARSIDE_MPIX int MPI_Get_notify_c(void *origin_addr, MPI_Count origin_count,
                                  MPI_Datatype origin_datatype, int target_rank,
                                  MPI_Aint target_disp, MPI_Count target_count,
                                  MPI_Datatype target_datatype, int counter, MPI_Win win);

/** `MPI_Rget`, then raises @p counter at the target. */
FARSIDE_MPIX int MPI_Rget_notify(void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                                 int target_rank, MPI_Aint target_disp, int target_count,
                                 MPI_Datatype target_datatype, int counter, MPI_Win win,
                                 MPI_Request *request);

/** MPI_Rget_notify() with large counts. */
FARSIDE_MPIX int MPI_Rget_notify_c(void *origin_addr, MPI_Count origin_count,
                                   MPI_Datatype origin_datatype, int target_rank,
                                   MPI_Aint target_disp, MPI_Count target_count,
                                   MPI_Datatype target_datatype, int counter, MPI_Win win,
                                   MPI_Request *request);

/** `MPI_Accumulate`, then raises @p counter at the target. */
FARSIDE_MPIX int MPI_Accumulate_notify(const void *origin_addr, int origin_count,
                                       MPI_Datatype origin_datatype, int target_rank,
                                       MPI_Aint target_disp, int target_count,
                                       MPI_Datatype target_datatype, MPI_Op op, int counter,
                                       MPI_Win win);

/** MPI_Accumulate_notify() with large counts. */
FARSIDE_MPIX int MPI_Accumulate_notify_c(const void *origin_addr, MPI_Count origin_count,
                                         MPI_Datatype origin_datatype, int target_rank,
                                         MPI_Aint target_disp, MPI_Count target_count,
                                         MPI_Datatype target_datatype, MPI_Op op, int counter,
                                         MPI_Win win);

/** `MPI_Raccumulate`, then raises @p counter at the target. */
FARSIDE_MPIX int MPI_Raccumulate_notify(const void *origin_addr, int origin_count,
                                        MPI_Datatype origin_datatype, int target_rank,
                                        MPI_Aint target_disp, int target_count,
                                        MPI_Datatype target_datatype, MPI_Op op, int counter,
                                        MPI_Win win, MPI_Request *request);

/** MPI_Raccumulate_notify() with large counts. */
FARSIDE_MPIX int MPI_Raccumulate_notify_c(const void *origin_addr, MPI_Count origin_count,
                                          MPI_Datatype origin_datatype, int target_rank,
                                          MPI_Aint target_disp, MPI_Count target_count,
                                          MPI_Datatype target_datatype, MPI_Op op, int counter,
                                          MPI_Win win, MPI_Request *request);

/** `MPI_Get_accumulate`, then raises @p counter at the target. */
FARSIDE_MPIX int MPI_Get_accumulate_notify(const void *origin_addr, int origin_count,
                                           MPI_Datatype origin_datatype, void *result_addr,
                                           int result_count, MPI_Datatype result_datatype,
                                           int target_rank, MPI_Aint target_disp, int target_count,
                                           MPI_Datatype target_datatype, MPI_Op op, int counter,
                                           MPI_Win win);

/** MPI_Get_accumulate_notify() with large counts. */
FARSIDE_MPIX int MPI_Get_accumulate_notify_c(const void *origin_addr, MPI_Count origin_count,
                                             MPI_Datatype origin_datatype, void *result_addr,
                                             MPI_Count result_count, MPI_Datatype result_datatype,
                                             int target_rank, MPI_Aint target_disp,
                                             MPI_Count target_count, MPI_Datatype target_datatype,
                                             MPI_Op op, int counter, MPI_Win win);

/** `MPI_Rget_accumulate`, then raises @p counter at the target. */
FARSIDE_MPIX int MPI_Rget_accumulate_notify(const void *origin_addr, int origin_count,
                                            MPI_Datatype origin_datatype, void *result_addr,
                                            int result_count, MPI_Datatype result_datatype,
                                            int target_rank, MPI_Aint target_disp, int target_count,
                                            MPI_Datatype target_datatype, MPI_Op op, int counter,
                                            MPI_Win win, MPI_Request *request);

/** MPI_Rget_accumulate_notify() with large counts. */
FARSIDE_MPIX int MPI_Rget_accumulate_notify_c(const void *origin_addr, MPI_Count origin_count,
                                              MPI_Datatype origin_datatype, void *result_addr,
                                              MPI_Count result_count, MPI_Datatype result_datatype,
                                              int target_rank, MPI_Aint target_disp,
                                              MPI_Count target_count, MPI_Datatype target_datatype,
                                              MPI_Op op, int counter, MPI_Win win,
                                              MPI_Request *request);

/**
 * Collective. Gives this rank @p counters that are zero, once earlier notifications have arrived.
 * Those beyond the number that the window was made with are slower between ranks of one host.
 * The key `mpi_assert_same_num_notifications` is accepted, and changes nothing.
 */
FARSIDE_MPIX int MPI_Win_set_num_notify(MPI_Win win, MPI_Info info, int counters);

/** How many counters @p rank has. */
FARSIDE_MPIX int MPI_Win_get_num_notify(MPI_Win win, int rank, int *counters);

/** Reads one of this rank's counters. The data that it counts is then visible. */
FARSIDE_MPIX int MPI_Win_get_notify_value(MPI_Win win, int counter, MPI_Count *value);

/** Sets a counter to zero and, if @p value is not null, gives what it held, in one atomic step. */
FARSIDE_MPIX int MPI_Win_reset_notify_value(MPI_Win win, int counter, MPI_Count *value);

/** Waits until one of this rank's counters is @p at_least. It is not in the draft. */
FARSIDE_MPIX int MPIX_Win_wait_notify(MPI_Win win, int counter, MPI_Count at_least);

/** How many counters this rank has. It is not in the draft. */
FARSIDE_MPIX int MPIX_Win_get_num_notify(MPI_Win win, int *counters);

/**
 * @name Names that do not change with the draft
 * @{
 */
/** MPI_Put_notify_c(). */
FARSIDE_MPIX __typeof__(MPI_Put_notify_c) MPIX_Put_notify;
/** MPI_Get_notify_c(). */
FARSIDE_MPIX __typeof__(MPI_Get_notify_c) MPIX_Get_notify;
/** MPI_Accumulate_notify_c(). */
FARSIDE_MPIX __typeof__(MPI_Accumulate_notify_c) MPIX_Accumulate_notify;
/** MPI_Rput_notify_c(). */
FARSIDE_MPIX __typeof__(MPI_Rput_notify_c) MPIX_Rput_notify;
/** MPI_Rget_notify_c(). */
FARSIDE_MPIX __typeof__(MPI_Rget_notify_c) MPIX_Rget_notify;
/** MPI_Raccumulate_notify_c(). */
FARSIDE_MPIX __typeof__(MPI_Raccumulate_notify_c) MPIX_Raccumulate_notify;
/** MPI_Win_get_notify_value(). */
FARSIDE_MPIX __typeof__(MPI_Win_get_notify_value) MPIX_Win_get_notify_value;
/** MPI_Win_reset_notify_value(). */
FARSIDE_MPIX __typeof__(MPI_Win_reset_notify_value) MPIX_Win_reset_notify_value;
/** @} */

/** @cond */
#define FARSIDE_PMPI(name) FARSIDE_MPIX __typeof__(MPI_##name) PMPI_##name
#define FARSIDE_PMPI_COUNTED(name) \
    FARSIDE_PMPI(name##_notify); \
    FARSIDE_PMPI(name##_notify_c)
FARSIDE_PMPI_COUNTED(Put);
FARSIDE_PMPI_COUNTED(Rput);
FARSIDE_PMPI_COUNTED(Get);
FARSIDE_PMPI_COUNTED(Rget);
FARSIDE_PMPI_COUNTED(Accumulate);
FARSIDE_PMPI_COUNTED(Raccumulate);
FARSIDE_PMPI_COUNTED(Get_accumulate);
FARSIDE_PMPI_COUNTED(Rget_accumulate);
FARSIDE_PMPI(Win_set_num_notify);
FARSIDE_PMPI(Win_get_num_notify);
FARSIDE_PMPI(Win_get_notify_value);
FARSIDE_PMPI(Win_reset_notify_value);
/** @endcond */

#endif
