#include "mpi/predefined.h"

fs_mpi_predefined_t fs_mpi_predefined_table[1 << FS_MPI_PREDEFINED_BITS];

typedef struct named {
    MPI_Datatype handle;
    fs_mpi_kind_t kind;
} named_t;

farside_element_t fs_mpi_element(fs_mpi_kind_t kind, int64_t size)
{
    /* The size is the host's: for Fortran's types it depends on how the host was built. */
    static const struct {
        fs_mpi_kind_t kind;
        int size;
        farside_element_t element;
    } elements[] = {
        {FS_MPI_BYTE, 1, FARSIDE_ELEMENT_BYTE},
        {FS_MPI_BOOL, sizeof(bool), FARSIDE_ELEMENT_BOOL},
        {FS_MPI_SIGNED, 1, FARSIDE_ELEMENT_INT8},
        {FS_MPI_SIGNED, 2, FARSIDE_ELEMENT_INT16},
        {FS_MPI_SIGNED, 4, FARSIDE_ELEMENT_INT32},
        {FS_MPI_SIGNED, 8, FARSIDE_ELEMENT_INT64},
        {FS_MPI_SIGNED, 16, FARSIDE_ELEMENT_INT128},
        {FS_MPI_UNSIGNED, 1, FARSIDE_ELEMENT_UINT8},
        {FS_MPI_UNSIGNED, 2, FARSIDE_ELEMENT_UINT16},
        {FS_MPI_UNSIGNED, 4, FARSIDE_ELEMENT_UINT32},
        {FS_MPI_UNSIGNED, 8, FARSIDE_ELEMENT_UINT64},
        {FS_MPI_UNSIGNED, 16, FARSIDE_ELEMENT_UINT128},
        {FS_MPI_BRAIN_REAL, 2, FARSIDE_ELEMENT_BFLOAT16},
        {FS_MPI_REAL, 2, FARSIDE_ELEMENT_FLOAT16},
        {FS_MPI_REAL, 4, FARSIDE_ELEMENT_FLOAT},
        {FS_MPI_REAL, 8, FARSIDE_ELEMENT_DOUBLE},
        {FS_MPI_REAL, 16, FARSIDE_ELEMENT_FLOAT128},
        {FS_MPI_COMPLEX, 4, FARSIDE_ELEMENT_FLOAT16_COMPLEX},
        {FS_MPI_COMPLEX, 8, FARSIDE_ELEMENT_FLOAT_COMPLEX},
        {FS_MPI_COMPLEX, 16, FARSIDE_ELEMENT_DOUBLE_COMPLEX},
        {FS_MPI_COMPLEX, 32, FARSIDE_ELEMENT_FLOAT128_COMPLEX},
        {FS_MPI_EXTENDED, sizeof(long double), FARSIDE_ELEMENT_LONG_DOUBLE},
        {FS_MPI_EXTENDED_COMPLEX, 2 * sizeof(long double), FARSIDE_ELEMENT_LONG_DOUBLE_COMPLEX},
        {FS_MPI_INTEGER_AND_INT, sizeof(short) + sizeof(int), FARSIDE_ELEMENT_SHORT_INT},
        {FS_MPI_INTEGER_AND_INT, 2 * sizeof(int), FARSIDE_ELEMENT_INT_INT},
        {FS_MPI_INTEGER_AND_INT, sizeof(long) + sizeof(int), FARSIDE_ELEMENT_LONG_INT},
        {FS_MPI_REAL_AND_INT, sizeof(float) + sizeof(int), FARSIDE_ELEMENT_FLOAT_INT},
        {FS_MPI_REAL_AND_INT, sizeof(double) + sizeof(int), FARSIDE_ELEMENT_DOUBLE_INT},
        {FS_MPI_REAL_AND_INT, sizeof(long double) + sizeof(int), FARSIDE_ELEMENT_LONG_DOUBLE_INT},
        {FS_MPI_TWO_REALS, 2 * sizeof(float), FARSIDE_ELEMENT_FLOAT_FLOAT},
        {FS_MPI_TWO_REALS, 2 * sizeof(double), FARSIDE_ELEMENT_DOUBLE_DOUBLE},
    };
    for (size_t i = 0; i < FS_COUNT_OF(elements); i++)
        if (elements[i].kind == kind && elements[i].size == size)
            return elements[i].element;
    return FARSIDE_ELEMENT_MIXED;
}

farside_element_t fs_mpi_compared_as(farside_element_t element)
{
#ifdef OPEN_MPI
    farside_type_info_t info = fs_mpi_type_info(farside_type_of(element));
    if (info.size == info.extent)
        return fs_mpi_element(FS_MPI_UNSIGNED, info.size);
#endif
    return element;
}

static int add(named_t named)
{
    /* Hosts leave out what their compilers lack, and give some types two names. */
    if (named.handle == MPI_DATATYPE_NULL || fs_mpi_predefined(named.handle))
        return MPI_SUCCESS;
#ifdef MPI_ABI_VERSION
    /* Its mpi.h names every type, and asking a host about one that it lacks is fatal. */
    if (fs_mpi_optional_kind(named.handle) != FS_MPI_BYTE)
        return MPI_SUCCESS;
#endif
    int64_t size, lower_bound, extent;
    int error = fs_mpi_host_measures(named.handle, &size, &lower_bound, &extent);
    if (error)
        return error;
    farside_element_t element = fs_mpi_element(named.kind, size);
    if (element == FARSIDE_ELEMENT_MIXED)
        return MPI_SUCCESS;

    size_t slot = FS_MPI_HASH(named.handle, FS_MPI_PREDEFINED_BITS);
    while (fs_mpi_predefined_table[slot].type)
        slot = (slot + 1) % FS_COUNT_OF(fs_mpi_predefined_table);
    fs_mpi_predefined_table[slot] =
        (fs_mpi_predefined_t){.type = farside_type_of(element),
                              .bytes = size == extent ? size : 0,
                              .handle = named.handle,
                              .element = element,
                              .compared_as = fs_mpi_compared_as(element)};
    return MPI_SUCCESS;
}

int fs_mpi_predefined_init(void)
{
    /* The commonest come first, so that they get the slots that fast paths look in. */
    const named_t names[] = {
        {MPI_DOUBLE, FS_MPI_REAL},
        {MPI_BYTE, FS_MPI_UNSIGNED}, /* Open MPI does arithmetic on it */
        {MPI_INT, FS_MPI_SIGNED},
        {MPI_LONG, FS_MPI_SIGNED},
        {MPI_INT64_T, FS_MPI_SIGNED},
        {MPI_UINT64_T, FS_MPI_UNSIGNED},
        {MPI_CHAR, (char)-1 < 0 ? FS_MPI_SIGNED : FS_MPI_UNSIGNED},
        {MPI_FLOAT, FS_MPI_REAL},
        {MPI_DOUBLE_PRECISION, FS_MPI_REAL},
        {MPI_INTEGER, FS_MPI_SIGNED},
        {MPI_LONG_LONG, FS_MPI_SIGNED},
        {MPI_UNSIGNED_LONG, FS_MPI_UNSIGNED},
        {MPI_UNSIGNED, FS_MPI_UNSIGNED},
        {MPI_INT32_T, FS_MPI_SIGNED},
        {MPI_UINT32_T, FS_MPI_UNSIGNED},
        {MPI_UNSIGNED_LONG_LONG, FS_MPI_UNSIGNED},
        {MPI_REAL, FS_MPI_REAL},
        {MPI_DOUBLE_COMPLEX, FS_MPI_COMPLEX},
        {MPI_C_DOUBLE_COMPLEX, FS_MPI_COMPLEX},
        {MPI_SIGNED_CHAR, FS_MPI_SIGNED},
        {MPI_UNSIGNED_CHAR, FS_MPI_UNSIGNED},
        {MPI_SHORT, FS_MPI_SIGNED},
        {MPI_UNSIGNED_SHORT, FS_MPI_UNSIGNED},
        {MPI_INT8_T, FS_MPI_SIGNED},
        {MPI_INT16_T, FS_MPI_SIGNED},
        {MPI_UINT8_T, FS_MPI_UNSIGNED},
        {MPI_UINT16_T, FS_MPI_UNSIGNED},
        {MPI_AINT, FS_MPI_SIGNED},
        {MPI_OFFSET, FS_MPI_SIGNED},
        {MPI_COUNT, FS_MPI_SIGNED},
        {MPI_WCHAR, FS_MPI_SIGNED},
        {MPI_PACKED, FS_MPI_UNSIGNED},
        {MPI_C_BOOL, FS_MPI_BOOL},
        {MPI_CXX_BOOL, FS_MPI_BOOL},
        {MPI_LONG_DOUBLE, FS_MPI_EXTENDED},
        {MPI_C_COMPLEX, FS_MPI_COMPLEX},
        {MPI_C_FLOAT_COMPLEX, FS_MPI_COMPLEX},
        {MPI_C_LONG_DOUBLE_COMPLEX, FS_MPI_EXTENDED_COMPLEX},
        {MPI_CXX_FLOAT_COMPLEX, FS_MPI_COMPLEX},
        {MPI_CXX_DOUBLE_COMPLEX, FS_MPI_COMPLEX},
        {MPI_CXX_LONG_DOUBLE_COMPLEX, FS_MPI_EXTENDED_COMPLEX},
        {MPI_SHORT_INT, FS_MPI_INTEGER_AND_INT},
        {MPI_2INT, FS_MPI_INTEGER_AND_INT},
        {MPI_LONG_INT, FS_MPI_INTEGER_AND_INT},
        {MPI_FLOAT_INT, FS_MPI_REAL_AND_INT},
        {MPI_DOUBLE_INT, FS_MPI_REAL_AND_INT},
        {MPI_LONG_DOUBLE_INT, FS_MPI_REAL_AND_INT},
        {MPI_CHARACTER, FS_MPI_UNSIGNED},
        {MPI_LOGICAL, FS_MPI_SIGNED},
        {MPI_COMPLEX, FS_MPI_COMPLEX},
        {MPI_2INTEGER, FS_MPI_INTEGER_AND_INT},
        {MPI_2REAL, FS_MPI_TWO_REALS},
        {MPI_2DOUBLE_PRECISION, FS_MPI_TWO_REALS},
#ifdef MPI_INTEGER8
        {MPI_INTEGER1, FS_MPI_SIGNED},
        {MPI_INTEGER2, FS_MPI_SIGNED},
        {MPI_INTEGER4, FS_MPI_SIGNED},
        {MPI_INTEGER8, FS_MPI_SIGNED},
#endif
#ifdef MPI_LOGICAL8
        {MPI_LOGICAL1, FS_MPI_SIGNED},
        {MPI_LOGICAL2, FS_MPI_SIGNED},
        {MPI_LOGICAL4, FS_MPI_SIGNED},
        {MPI_LOGICAL8, FS_MPI_SIGNED},
#endif
#ifdef MPI_REAL8
        {MPI_REAL4, FS_MPI_REAL},
        {MPI_REAL8, FS_MPI_REAL},
        {MPI_COMPLEX8, FS_MPI_COMPLEX},
        {MPI_COMPLEX16, FS_MPI_COMPLEX},
#endif
#ifdef MPI_REAL16
        {MPI_REAL16, FS_MPI_REAL},
#endif
#ifdef MPI_COMPLEX32
        {MPI_COMPLEX32, FS_MPI_COMPLEX},
#endif
    };
    int error = MPI_SUCCESS;
    for (size_t i = 0; i < FS_COUNT_OF(names) && !error; i++)
        error = add(names[i]);
    return error;
}

farside_op_t fs_mpi_rare_op(MPI_Op op)
{
    const MPI_Op ops[] = {
        [FARSIDE_OP_SUM] = MPI_SUM,         [FARSIDE_OP_PROD] = MPI_PROD,
        [FARSIDE_OP_MIN] = MPI_MIN,         [FARSIDE_OP_MAX] = MPI_MAX,
        [FARSIDE_OP_LAND] = MPI_LAND,       [FARSIDE_OP_LOR] = MPI_LOR,
        [FARSIDE_OP_LXOR] = MPI_LXOR,       [FARSIDE_OP_BAND] = MPI_BAND,
        [FARSIDE_OP_BOR] = MPI_BOR,         [FARSIDE_OP_BXOR] = MPI_BXOR,
        [FARSIDE_OP_MINLOC] = MPI_MINLOC,   [FARSIDE_OP_MAXLOC] = MPI_MAXLOC,
        [FARSIDE_OP_REPLACE] = MPI_REPLACE, [FARSIDE_OP_NO_OP] = MPI_NO_OP,
    };
    for (size_t i = 0; i < FS_COUNT_OF(ops); i++)
        if (ops[i] == op)
            return (farside_op_t)i;
    return FS_MPI_OP_INVALID;
}
