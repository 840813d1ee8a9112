#include "mpi/decode.h"

#include <float.h>
#include <stdlib.h>

/* A constituent type: predefined, or built here and so to be freed. */
typedef struct part {
    const farside_type_t *type;
    farside_type_t *built;
} part_t;

/* A datatype whose parts are being decoded. Programs nest them deeper than a stack would hold. */
typedef struct level {
    struct level *outer;
    MPI_Datatype datatype;
    const fs_mpi_contents_t *contents;
    int64_t size;
    int64_t lower_bound;
    int64_t extent;
    int64_t part_count;
    int64_t decoded;
    part_t *parts;
    part_t few[4];
} level_t;

typedef struct inner_level {
    level_t level;
    fs_mpi_contents_t contents;
} inner_level_t;

static int no_memory(void)
{
    return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory to translate a datatype");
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

/* Blocks without data are dropped: they would only make the type one of mixed elements. */
static int construct_struct(const level_t *level, int64_t *numbers, farside_type_t **type)
{
    int64_t count = level->part_count, kept = 0;
    int64_t *lengths = &numbers[1], *offsets = &numbers[1 + count];
    const farside_type_t **inners = calloc(count, sizeof *inners);
    if (!inners)
        return no_memory();
    bool empty = false;
    for (int64_t i = 0; i < count; i++) {
        const part_t *part = &level->parts[i];
        if (i == 0 || part->type != part[-1].type)
            empty = part->built && fs_mpi_type_info(part->type).size == 0;
        if (lengths[i] == 0 || empty)
            continue;
        lengths[kept] = lengths[i];
        offsets[kept] = offsets[i];
        inners[kept++] = part->type;
    }
    int error = fs_mpi_result(farside_type_struct(kept, lengths, offsets, inners, type));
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

static int construct_derived(const level_t *level, farside_type_t **type)
{
    const fs_mpi_contents_t *contents = level->contents;
    int64_t few[32] = {0};
    size_t count = contents->integer_count + contents->address_count + contents->large_count;
    int64_t *numbers = count <= FS_COUNT_OF(few) ? few : reallocarray(NULL, count, sizeof *numbers);
    if (!numbers)
        return no_memory();
    fs_mpi_flatten(contents, numbers);
    int error = contents->combiner == MPI_COMBINER_STRUCT
                    ? construct_struct(level, numbers, type)
                    : construct(contents, numbers, level->parts[0].type, type);
    if (numbers != few)
        free(numbers);
    return error;
}

/* Hosts differ in how they pad for alignment and carry bounds over, so theirs are taken. */
static int take_hosts_bounds(const level_t *level, farside_type_t *built, farside_type_t **type)
{
    farside_type_info_t info = fs_mpi_type_info(built);
    if (info.size == level->size && info.lower_bound == level->lower_bound &&
        info.extent == level->extent) {
        *type = built;
        return MPI_SUCCESS;
    }
    int error;
    if (info.size == level->size)
        error = fs_mpi_result(farside_type_resized(built, level->lower_bound, level->extent, type));
    else
        error = FS_MPI_FAIL(MPI_ERR_TYPE, "a datatype of %lld bytes describes %lld",
                            (long long)level->size, (long long)info.size);
    farside_type_free(built);
    return error;
}

/* All its parts are decoded. */
static int build(const level_t *level, farside_type_t **type)
{
    farside_type_t *built = NULL;
    int error;
    if (level->size == 0)
        error = fs_mpi_result(farside_type_contiguous(0, FARSIDE_TYPE(BYTE), &built));
    else if (level->part_count == 0)
        error = decode_leaf(level->datatype, level->contents, level->size, &built);
    else
        error = construct_derived(level, &built);
    return error ? error : take_hosts_bounds(level, built, type);
}

/* It is to be closed even after a failure. */
static int open_level(level_t *level, level_t *outer, MPI_Datatype datatype,
                      const fs_mpi_contents_t *contents)
{
    level->outer = outer;
    level->datatype = datatype;
    level->contents = contents;
    level->part_count = level->decoded = 0;
    level->parts = level->few;
    int error = fs_mpi_host_measures(datatype, &level->size, &level->lower_bound, &level->extent);
    /* Hosts record the arguments of an empty type loosely, and none of them matters. */
    if (error || level->size == 0)
        return error;
    level->part_count = contents->type_count;
    if (level->part_count > (int64_t)FS_COUNT_OF(level->few))
        level->parts = calloc(level->part_count, sizeof *level->parts);
    return level->parts ? MPI_SUCCESS : no_memory();
}

static void close_level(level_t *level)
{
    for (int64_t i = 0; i < level->decoded; i++)
        farside_type_free(level->parts[i].built);
    if (level->parts != level->few)
        free(level->parts);
}

static int descend(level_t **level, MPI_Datatype datatype)
{
    inner_level_t *inner = malloc(sizeof *inner);
    int error = inner ? fs_mpi_host_contents(datatype, &inner->contents) : no_memory();
    if (error) {
        free(inner);
        return error;
    }
    level_t *outer = *level;
    *level = &inner->level;
    return open_level(*level, outer, datatype, &inner->contents);
}

/* Unless there is an `error` already, the level becomes the next part of its outer one. */
static int ascend(level_t **level, int error)
{
    inner_level_t *inner = (inner_level_t *)*level;
    level_t *outer = *level = inner->level.outer;
    farside_type_t *built = NULL;
    if (!error)
        error = build(&inner->level, &built);
    outer->parts[outer->decoded++] = (part_t){built, built};
    close_level(&inner->level);
    fs_mpi_host_release_contents(&inner->contents);
    free(inner);
    return error;
}

static int decode_next_part(level_t **level)
{
    int64_t index = (*level)->decoded;
    const MPI_Datatype *types = (*level)->contents->types;
    part_t *parts = (*level)->parts;
    const fs_mpi_predefined_t *predefined = fs_mpi_predefined(types[index]);
    if (!predefined && (index == 0 || types[index] != types[index - 1]))
        return descend(level, types[index]);
    parts[index] = (part_t){predefined ? predefined->type : parts[index - 1].type, NULL};
    (*level)->decoded++;
    return MPI_SUCCESS;
}

int fs_mpi_decode(MPI_Datatype datatype, const fs_mpi_contents_t *contents, farside_type_t **type)
{
    level_t top, *level = &top;
    int error = open_level(&top, NULL, datatype, contents);
    for (;;) {
        if (!error && level->decoded < level->part_count)
            error = decode_next_part(&level);
        else if (level != &top)
            error = ascend(&level, error);
        else
            break;
    }
    if (!error)
        error = build(&top, type);
    close_level(&top);
    return error;
}
