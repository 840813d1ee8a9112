/* Converting handles to integers and back. Ours are integers already. */
#include "pmpi/request.h"

#if defined(OPEN_MPI) || MPI_VERSION >= 5

static bool is_our_window(MPI_Win handle)
{
    return FS_HANDLE_INDEX(handle, FS_FIRST_WINDOW) < FS_MOST_WINDOWS;
}

#define CONVERSIONS(Kind, is_ours, to_integer, from_integer) \
    int PMPI_##Kind##_##to_integer(MPI_##Kind handle) \
    { \
        return is_ours(handle) ? (int)(intptr_t)handle : fs_host.Kind##_##to_integer(handle); \
    } \
    MPI_##Kind PMPI_##Kind##_##from_integer(int integer) \
    { \
        MPI_##Kind handle = (MPI_##Kind)(intptr_t)integer; \
        return is_ours(handle) ? handle : fs_host.Kind##_##from_integer(integer); \
    } \
    FS_ALIAS(Kind##_##to_integer); \
    FS_ALIAS(Kind##_##from_integer)

#endif

#ifdef OPEN_MPI
CONVERSIONS(Win, is_our_window, c2f, f2c);
CONVERSIONS(Request, fs_is_our_request, c2f, f2c);
#endif

#if MPI_VERSION >= 5
CONVERSIONS(Win, is_our_window, toint, fromint);
CONVERSIONS(Request, fs_is_our_request, toint, fromint);
#endif
