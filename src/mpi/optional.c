/*
 * The predefined types that only some releases of a host have. The mpi.h at hand need not name
 * them, and asking a host about one that it lacks is fatal, so they are recognised when first used.
 */
#include "mpi/predefined.h"

#if defined(MPI_ABI_VERSION)

/* The standard gives these a handle with their kind in its lowest three bits. */
static fs_mpi_kind_t fixed_size_kind(MPI_Datatype datatype)
{
    static const fs_mpi_kind_t kinds[8] = {FS_MPI_SIGNED, FS_MPI_SIGNED, FS_MPI_REAL,
                                           FS_MPI_COMPLEX};
    uintptr_t value = (uintptr_t)datatype;
    return value >= (uintptr_t)MPI_LOGICAL1 && value <= (uintptr_t)MPI_LOGICAL1 + 0x3f
               ? kinds[value % 8]
               : FS_MPI_BYTE;
}

/* One mpi.h serves hosts with and without Fortran and C++. */
fs_mpi_kind_t fs_mpi_optional_kind(MPI_Datatype datatype)
{
    const struct {
        MPI_Datatype handle;
        fs_mpi_kind_t kind;
    } types[] = {
        {MPI_DOUBLE_PRECISION, FS_MPI_REAL},
        {MPI_REAL, FS_MPI_REAL},
        {MPI_INTEGER, FS_MPI_SIGNED},
        {MPI_LOGICAL, FS_MPI_SIGNED},
        {MPI_CHARACTER, FS_MPI_UNSIGNED},
        {MPI_COMPLEX, FS_MPI_COMPLEX},
        {MPI_DOUBLE_COMPLEX, FS_MPI_COMPLEX},
        {MPI_2INTEGER, FS_MPI_INTEGER_AND_INT},
        {MPI_2REAL, FS_MPI_TWO_REALS},
        {MPI_2DOUBLE_PRECISION, FS_MPI_TWO_REALS},
        {MPI_CXX_BOOL, FS_MPI_BOOL},
        {MPI_CXX_FLOAT_COMPLEX, FS_MPI_COMPLEX},
        {MPI_CXX_DOUBLE_COMPLEX, FS_MPI_COMPLEX},
        {MPI_CXX_LONG_DOUBLE_COMPLEX, FS_MPI_EXTENDED_COMPLEX},
    };
    for (size_t i = 0; i < FS_COUNT_OF(types); i++)
        if (types[i].handle == datatype)
            return types[i].kind;
    return fixed_size_kind(datatype);
}

#elif defined(OPEN_MPI)

#include <dlfcn.h>
#include <string.h>

/* A handle is the address of an exported object. */
fs_mpi_kind_t fs_mpi_optional_kind(MPI_Datatype datatype)
{
    static const struct {
        const char *symbol;
        fs_mpi_kind_t kind;
    } types[] = {
        {"ompi_mpi_short_float", FS_MPI_REAL},
        {"ompi_mpi_real2", FS_MPI_REAL},
        {"ompi_mpi_c_short_float_complex", FS_MPI_COMPLEX},
        {"ompi_mpi_cxx_sfltcplex", FS_MPI_COMPLEX},
        {"ompi_mpi_complex4", FS_MPI_COMPLEX},
        {"ompi_mpi_integer16", FS_MPI_SIGNED},
        {"ompi_mpi_logical16", FS_MPI_SIGNED},
    };
    Dl_info found;
    if (!dladdr(datatype, &found) || !found.dli_sname)
        return FS_MPI_BYTE;
    for (size_t i = 0; i < FS_COUNT_OF(types); i++)
        if (strcmp(types[i].symbol, found.dli_sname) == 0)
            return types[i].kind;
    return FS_MPI_BYTE;
}

#else

/* The handles are part of MPICH's ABI. */
fs_mpi_kind_t fs_mpi_optional_kind(MPI_Datatype datatype)
{
    switch (datatype) {
    case 0x4c000246: /* MPIX_C_FLOAT16 */
    case 0x4c000226: /* MPI_REAL2 */
        return FS_MPI_REAL;
    case 0x4c00024c: /* MPIX_BFLOAT16 */
        return FS_MPI_BRAIN_REAL;
    case 0x4c00042e: /* MPI_COMPLEX4 */
        return FS_MPI_COMPLEX;
    case 0x4c001032: /* MPI_INTEGER16 */
    case 0x4c000147: /* MPI_LOGICAL1, 2, 4, 8 and 16 */
    case 0x4c000248:
    case 0x4c000449:
    case 0x4c00084a:
    case 0x4c00104b:
        return FS_MPI_SIGNED;
    default:
        return FS_MPI_BYTE;
    }
}

#endif
