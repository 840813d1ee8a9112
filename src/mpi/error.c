#include "mpi/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char error_text[512];

const char *fs_mpi_error_text(void)
{
    return error_text;
}

void fs_mpi_set_error_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error_text, sizeof error_text, format, arguments);
    va_end(arguments);
}

void fs_mpi_name_window(const char *name)
{
    char cause[sizeof error_text];
    if (*name)
        fs_mpi_set_error_text("window \"%s\": %s", name,
                              (char *)memcpy(cause, error_text, sizeof cause));
}

int fs_mpi_error_class(farside_status_t status)
{
    fs_mpi_set_error_text("%s", farside_last_error());
    switch (status) {
    case FARSIDE_ERR_ARG:
        return MPI_ERR_ARG;
    case FARSIDE_ERR_RANK:
        return MPI_ERR_RANK;
    case FARSIDE_ERR_RANGE:
    case FARSIDE_ERR_OVERFLOW:
        return MPI_ERR_RMA_RANGE;
    case FARSIDE_ERR_SYNC:
        return MPI_ERR_RMA_SYNC;
    case FARSIDE_ERR_SIZE:
        return MPI_ERR_TRUNCATE;
    case FARSIDE_ERR_NO_MEMORY:
        return MPI_ERR_NO_MEM;
    case FARSIDE_ERR_TYPE:
        return MPI_ERR_TYPE;
    case FARSIDE_ERR_OP:
        return MPI_ERR_OP;
    case FARSIDE_ERR_FLAVOR:
        return MPI_ERR_RMA_FLAVOR;
    case FARSIDE_ERR_ATTACH:
        return MPI_ERR_RMA_ATTACH;
    case FARSIDE_ERR_UNSUPPORTED:
        return MPI_ERR_UNSUPPORTED_OPERATION;
#if MPI_VERSION >= 4
    case FARSIDE_ERR_PEER_FAILED:
        return MPI_ERR_PROC_ABORTED;
#endif
    default:
        return MPI_ERR_OTHER;
    }
}
