/* From a derived MPI datatype to a farside type. */
#ifndef FS_MPI_DATATYPE_H
#define FS_MPI_DATATYPE_H

#include "mpi/predefined.h"

/*
 * Translates a datatype that fs_mpi_predefined() does not know, from any thread.
 *
 * If `*owned` is not null it is `*type`, and the caller keeps it with the datatype and gives it to
 * farside_type_free() when the datatype ends. If it is null, `*type` belongs to this thread's memo
 * of small types, which serves programs that make a datatype for each operation. It then outlasts
 * the thread's next three translations, so it is good for one call of farside. A small datatype
 * that keeps coming back is soon given as owned.
 */
int fs_mpi_type_translate(MPI_Datatype datatype, const farside_type_t **type,
                          farside_type_t **owned);

/* Empties the calling thread's memo, at finalisation. Other threads' go when they end. */
void fs_mpi_type_forget(void);

#endif
