/**
 * @file
 * @brief Notified access for MPI programs, under the netmod and the preload libraries.
 *
 * Each rank of a window has numbered counters that start at zero: 16, or as many as the info key
 * `farside_notify_counters` asks for when the window is made. A notified operation acts as the MPI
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

/** `MPI_Put`, then raises @p counter at the target. */
FARSIDE_MPIX int MPIX_Put_notify(const void *origin_addr, MPI_Count origin_count,
                                 MPI_Datatype origin_datatype, int target_rank,
                                 MPI_Aint target_disp, MPI_Count target_count,
                                 MPI_Datatype target_datatype, int counter, MPI_Win win);

/** `MPI_Get`, then raises @p counter at the target, which may then overwrite the data. */
FARSIDE_MPIX int MPIX_Get_notify(void *origin_addr, MPI_Count origin_count,
                                 MPI_Datatype origin_datatype, int target_rank,
                                 MPI_Aint target_disp, MPI_Count target_count,
                                 MPI_Datatype target_datatype, int counter, MPI_Win win);

/** `MPI_Accumulate`, then raises @p counter at the target. */
FARSIDE_MPIX int MPIX_Accumulate_notify(const void *origin_addr, MPI_Count origin_count,
                                        MPI_Datatype origin_datatype, int target_rank,
                                        MPI_Aint target_disp, MPI_Count target_count,
                                        MPI_Datatype target_datatype, MPI_Op op, int counter,
                                        MPI_Win win);

/** MPIX_Put_notify(), with a request as from `MPI_Rput`. */
FARSIDE_MPIX int MPIX_Rput_notify(const void *origin_addr, MPI_Count origin_count,
                                  MPI_Datatype origin_datatype, int target_rank,
                                  MPI_Aint target_disp, MPI_Count target_count,
                                  MPI_Datatype target_datatype, int counter, MPI_Win win,
                                  MPI_Request *request);

/** MPIX_Get_notify(), with a request as from `MPI_Rget`. */
FARSIDE_MPIX int MPIX_Rget_notify(void *origin_addr, MPI_Count origin_count,
                                  MPI_Datatype origin_datatype, int target_rank,
                                  MPI_Aint target_disp, MPI_Count target_count,
                                  MPI_Datatype target_datatype, int counter, MPI_Win win,
                                  MPI_Request *request);

/** MPIX_Accumulate_notify(), with a request as from `MPI_Raccumulate`. */
FARSIDE_MPIX int MPIX_Raccumulate_notify(const void *origin_addr, MPI_Count origin_count,
                                         MPI_Datatype origin_datatype, int target_rank,
                                         MPI_Aint target_disp, MPI_Count target_count,
                                         MPI_Datatype target_datatype, MPI_Op op, int counter,
                                         MPI_Win win, MPI_Request *request);

/** How many counters this rank has. */
FARSIDE_MPIX int MPIX_Win_get_num_notify(MPI_Win win, int *counters);

/** Reads one of this rank's counters. The data that it counts is then visible. */
FARSIDE_MPIX int MPIX_Win_get_notify_value(MPI_Win win, int counter, MPI_Count *value);

/** Sets a counter to zero and, if @p value is not null, gives what it held, in one atomic step. */
FARSIDE_MPIX int MPIX_Win_reset_notify_value(MPI_Win win, int counter, MPI_Count *value);

/** Waits until one of this rank's counters is @p at_least, which every counter is if that is
 * negative. */
FARSIDE_MPIX int MPIX_Win_wait_notify(MPI_Win win, int counter, MPI_Count at_least);

#endif
