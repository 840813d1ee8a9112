/* Converting Open MPI's handles to Fortran's and back. Ours are integers already. */
#include "pmpi/request.h"

#define CONVERSIONS(Kind, is_ours) \
    MPI_Fint fs_MPI_##Kind##_c2f(MPI_##Kind handle) \
    { \
        return is_ours(handle) ? (MPI_Fint)(intptr_t)handle : fs_host.Kind##_c2f(handle); \
    } \
    MPI_##Kind fs_MPI_##Kind##_f2c(MPI_Fint integer) \
    { \
        MPI_##Kind handle = (MPI_##Kind)(intptr_t)integer; \
        return is_ours(handle) ? handle : fs_host.Kind##_f2c(integer); \
    }

CONVERSIONS(Win, fs_is_our_window)
CONVERSIONS(Request, fs_is_our_request)
