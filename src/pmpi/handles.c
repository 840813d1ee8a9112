/* Converting handles that are pointers to integers and back. Ours are integers already. */
#include "pmpi/request.h"

#define CONVERSIONS(Kind, to, from, is_ours) \
    int fs_MPI_##Kind##_##to(MPI_##Kind handle) \
    { \
        return is_ours(handle) ? (int)(intptr_t)handle : fs_host.Kind##_##to(handle); \
    } \
    MPI_##Kind fs_MPI_##Kind##_##from(int integer) \
    { \
        MPI_##Kind handle = (MPI_##Kind)(intptr_t)integer; \
        return is_ours(handle) ? handle : fs_host.Kind##_##from(integer); \
    }

#ifdef FS_STANDARD_ABI
CONVERSIONS(Win, toint, fromint, fs_is_our_window)
CONVERSIONS(Request, toint, fromint, fs_is_our_request)
#else
CONVERSIONS(Win, c2f, f2c, fs_is_our_window)
CONVERSIONS(Request, c2f, f2c, fs_is_our_request)
#endif
