#include "mpi/decode.h"

#include <float.h>
#include <stdlib.h>

/* A constituent type: predefined, or built here and so to be freed. */
typedef struct part {
    const farside_type_t *type;
    farside_type_t *built;
} part_t;

static int no_memory(void)
{
    return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory to translate a datatype");
}

static int decode_part(MPI_Datatype datatype, part_t *part)
{
    const fs_mpi_predefined_t *predefined = fs_mpi_predefined(datatype);
    *part = (part_t){predefined ? predefined->type : NULL, NULL};
    if (predefined)
        return MPI_SUCCESS;
    fs_mpi_contents_t contents;
    int error = fs_mpi_host_contents(datatype, &contents);
    if (error)
        return error;
    error = fs_mpi_decode(datatype, &contents, &part->built);
    part->type = part->built;
    fs_mpi_host_release_contents(&contents);
    return error;
}

static void scale_to_bytes(int64_t *offsets, int64_t count, const farside_type_t *inner)
{
    int64_t extent = fs_mpi_type_info(inner).extent;
    for (int64_t i = 0; i < count; i++)
        offsets[i] = fs_mpi_times(offsets[i], extent);
}

static farside_status_t subarray(const int64_t *numbers, bool large, const farside_type_t *inner,
                                 farside_type_t **type)
{
    int64_t n = numbers[0], order = numbers[large ? 1 : 1 + 3 * n];
    const int64_t *sizes = &numbers[large ? 2 : 1];
    return farside_type_subarray((int)n, sizes, sizes + n, sizes + 2 * n,
                                 order == MPI_ORDER_C ? FARSIDE_ORDER_C : FARSIDE_ORDER_FORTRAN,
                                 inner, type);
}

static farside_status_t darray(const int64_t *numbers, bool large, const farside_type_t *inner,
                               farside_type_t **type)
{
    int64_t n = numbers[2];
    const int64_t *distributions = &numbers[large ? 3 : 3 + n];
    fs_mpi_darray_t array = {.rank = numbers[1],
                             .dimensions = n,
                             .sizes = &numbers[large ? 4 + 3 * n : 3],
                             .distributions = distributions,
                             .block_sizes = distributions + n,
                             .grid = distributions + 2 * n,
                             .c_order = distributions[3 * n] == MPI_ORDER_C};
    return fs_mpi_darray(&array, inner, type);
}

/* The constructors that take one datatype. */
static int construct(const fs_mpi_contents_t *contents, int64_t *numbers,
                     const farside_type_t *inner, farside_type_t **type)
{
    int64_t count = numbers[0], *rest = &numbers[1];
    switch (contents->combiner) {
    case MPI_COMBINER_DUP:
        return fs_mpi_result(farside_type_contiguous(1, inner, type));
    case MPI_COMBINER_CONTIGUOUS:
        return fs_mpi_result(farside_type_contiguous(count, inner, type));
    case MPI_COMBINER_VECTOR:
        scale_to_bytes(&rest[1], 1, inner);
        /* fall through */
    case MPI_COMBINER_HVECTOR:
        return fs_mpi_result(farside_type_vector(count, rest[0], rest[1], inner, type));
    case MPI_COMBINER_INDEXED:
        scale_to_bytes(&rest[count], count, inner);
        /* fall through */
    case MPI_COMBINER_HINDEXED:
        return fs_mpi_result(farside_type_indexed(count, rest, &rest[count], inner, type));
    case MPI_COMBINER_INDEXED_BLOCK:
        scale_to_bytes(&rest[1], count, inner);
        /* fall through */
    case MPI_COMBINER_HINDEXED_BLOCK:
        return fs_mpi_result(farside_type_indexed_block(count, rest[0], &rest[1], inner, type));
    case MPI_COMBINER_SUBARRAY:
        return fs_mpi_result(subarray(numbers, contents->large_count > 0, inner, type));
    case MPI_COMBINER_DARRAY:
        return fs_mpi_result(darray(numbers, contents->large_count > 0, inner, type));
    case MPI_COMBINER_RESIZED:
        return fs_mpi_result(farside_type_resized(inner, numbers[0], numbers[1], type));
    default:
        return FS_MPI_FAIL(MPI_ERR_TYPE, "the datatype has the unknown combiner %d",
                           contents->combiner);
    }
}

static int decode_one_type(const fs_mpi_contents_t *contents, int64_t *numbers,
                           farside_type_t **type)
{
    part_t inner;
    int error = decode_part(contents->types[0], &inner);
    if (!error)
        error = construct(contents, numbers, inner.type, type);
    farside_type_free(inner.built);
    return error;
}

/* Blocks without data are dropped: they would only make the type one of mixed elements. */
static int decode_struct(const fs_mpi_contents_t *contents, int64_t *numbers, farside_type_t **type)
{
    int64_t count = contents->type_count, kept = 0;
    int64_t *lengths = &numbers[1], *offsets = &numbers[1 + count];
    const farside_type_t **inners = calloc(count + 1, sizeof *inners);
    farside_type_t **built = calloc(count + 1, sizeof *built);
    int error = inners && built ? MPI_SUCCESS : no_memory();
    part_t part = {0};
    for (int64_t i = 0; i < count && !error; i++) {
        if (i == 0 || contents->types[i] != contents->types[i - 1]) {
            error = decode_part(contents->types[i], &part);
            built[i] = part.built;
        }
        if (error || lengths[i] == 0 || (part.built && fs_mpi_type_info(part.type).size == 0))
            continue;
        lengths[kept] = lengths[i];
        offsets[kept] = offsets[i];
        inners[kept++] = part.type;
    }
    if (!error)
        error = fs_mpi_result(farside_type_struct(kept, lengths, offsets, inners, type));
    for (int64_t i = 0; built && i < count; i++)
        farside_type_free(built[i]);
    free(built);
    free(inners);
    return error;
}

static fs_mpi_kind_t f90_kind(const fs_mpi_contents_t *contents, int64_t size)
{
    if (contents->combiner == MPI_COMBINER_F90_INTEGER)
        return FS_MPI_SIGNED;
    bool is_complex = contents->combiner == MPI_COMBINER_F90_COMPLEX;
    bool is_wide = size > (is_complex ? 2 : 1) * (int64_t)sizeof(double);
    if (is_wide && contents->integers[0] <= LDBL_DIG && contents->integers[1] <= -LDBL_MIN_10_EXP)
        return is_complex ? FS_MPI_EXTENDED_COMPLEX : FS_MPI_EXTENDED;
    return is_complex ? FS_MPI_COMPLEX : FS_MPI_REAL;
}

/* A predefined type outside the table. What is no element of farside's still moves, as bytes. */
static int decode_leaf(MPI_Datatype datatype, const fs_mpi_contents_t *contents, int64_t size,
                       farside_type_t **type)
{
    fs_mpi_kind_t kind = contents->combiner == MPI_COMBINER_NAMED ? fs_mpi_optional_kind(datatype)
                                                                  : f90_kind(contents, size);
    farside_element_t element = fs_mpi_element(kind, size);
    if (element == FARSIDE_ELEMENT_MIXED)
        return fs_mpi_result(farside_type_contiguous(size, FARSIDE_TYPE(BYTE), type));
    return fs_mpi_result(farside_type_contiguous(1, farside_type_of(element), type));
}

static int decode_derived(const fs_mpi_contents_t *contents, farside_type_t **type)
{
    int64_t few[32] = {0};
    size_t count = contents->integer_count + contents->address_count + contents->large_count;
    int64_t *numbers = count <= FS_COUNT_OF(few) ? few : calloc(count, sizeof *numbers);
    if (!numbers)
        return no_memory();
    fs_mpi_flatten(contents, numbers);
    int error = contents->combiner == MPI_COMBINER_STRUCT
                    ? decode_struct(contents, numbers, type)
                    : decode_one_type(contents, numbers, type);
    if (numbers != few)
        free(numbers);
    return error;
}

int fs_mpi_decode(MPI_Datatype datatype, const fs_mpi_contents_t *contents, farside_type_t **type)
{
    int64_t size, lower_bound, extent;
    farside_type_t *built = NULL;
    int error = fs_mpi_host_measures(datatype, &size, &lower_bound, &extent);
    if (error)
        return error;
    /* Hosts record the arguments of an empty type loosely, and none of them matters. */
    if (size == 0)
        error = fs_mpi_result(farside_type_contiguous(0, FARSIDE_TYPE(BYTE), &built));
    else if (contents->type_count == 0)
        error = decode_leaf(datatype, contents, size, &built);
    else
        error = decode_derived(contents, &built);
    if (error)
        return error;

    /* Hosts differ in how they pad for alignment and carry bounds over, so theirs are taken. */
    farside_type_info_t info = fs_mpi_type_info(built);
    if (info.size == size && info.lower_bound == lower_bound && info.extent == extent) {
        *type = built;
        return MPI_SUCCESS;
    }
    if (info.size == size)
        error = fs_mpi_result(farside_type_resized(built, lower_bound, extent, type));
    else
        error = FS_MPI_FAIL(MPI_ERR_TYPE, "a datatype of %lld bytes describes %lld",
                            (long long)size, (long long)info.size);
    farside_type_free(built);
    return error;
}
