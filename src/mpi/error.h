/*
 * Errors in MPI's terms. A function of this folder that returns `int` returns MPI_SUCCESS or an
 * error class, and leaves the cause in fs_mpi_error_text().
 */
#ifndef FS_MPI_ERROR_H
#define FS_MPI_ERROR_H

#include <farside/status.h>
#include <mpi.h>

#include "base/compiler.h"

/* Why this thread's latest failure happened. */
const char *fs_mpi_error_text(void);

FS_COLD void fs_mpi_set_error_text(const char *format, ...) FS_PRINTF(1, 2);

/* Puts the name of the window before the text, if it has one. */
FS_COLD void fs_mpi_name_window(const char *name);

/* Sets the text and yields the class; a macro, so that analysers see the value. */
#define FS_MPI_FAIL(error_class, ...) (fs_mpi_set_error_text(__VA_ARGS__), (error_class))

/* The class of a failed farside call. Its message becomes the text. */
FS_COLD int fs_mpi_error_class(farside_status_t status);

static inline int fs_mpi_result(farside_status_t status)
{
    if (FS_LIKELY(status == FARSIDE_OK))
        return MPI_SUCCESS;
    int error_class = fs_mpi_error_class(status);
    if (error_class == MPI_SUCCESS)
        __builtin_unreachable();
    return error_class;
}

#endif
