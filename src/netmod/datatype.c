/* MPICH's datatypes: reading them for the translation, and keeping the result in them. */
#include "netmod/glue.h"

#include "mpi/datatype.h"
#include "mpi/host.h"

_Static_assert(sizeof(MPI_Count) == sizeof(MPI_Aint), "MPICH keeps large counts as MPI_Aint");

static MPIR_Datatype *object_of(MPI_Datatype datatype)
{
    MPIR_Datatype *object;
    MPIR_Datatype_get_ptr(datatype, object);
    return object;
}

int fs_mpi_host_contents(MPI_Datatype datatype, fs_mpi_contents_t *contents)
{
    static MPIR_Datatype_contents named = {.combiner = MPI_COMBINER_NAMED};
    MPIR_Datatype_contents *stored = &named;
    if (!HANDLE_IS_BUILTIN(datatype) && object_of(datatype)->contents)
        stored = object_of(datatype)->contents;

    int *integers = NULL;
    MPI_Aint *addresses = NULL;
    MPI_Aint *larges = NULL;
    MPI_Datatype *types = NULL;
    if (stored != &named)
        MPIR_Datatype_access_contents(stored, &integers, &addresses, &larges, &types);
    contents->combiner = stored->combiner;
    contents->integer_count = stored->nr_ints;
    contents->address_count = stored->nr_aints;
    contents->large_count = stored->nr_counts;
    contents->type_count = stored->nr_types;
    contents->integers = integers;
    contents->addresses = addresses;
    contents->larges = (const MPI_Count *)larges;
    contents->types = types;
    return MPI_SUCCESS;
}

void fs_mpi_host_release_contents(fs_mpi_contents_t *contents)
{
    (void)contents;
}

int fs_mpi_host_measures(MPI_Datatype datatype, int64_t *size, int64_t *lower_bound,
                         int64_t *extent)
{
    if (HANDLE_IS_BUILTIN(datatype)) {
        *size = *extent = MPIR_Datatype_get_basic_size(datatype);
        *lower_bound = 0;
        return MPI_SUCCESS;
    }
    const MPIR_Datatype *object = object_of(datatype);
    if (!object)
        return FS_MPI_FAIL(MPI_ERR_TYPE, "0x%x is not a datatype", (unsigned)datatype);
    *size = object->size;
    *lower_bound = object->lb;
    *extent = object->extent;
    return MPI_SUCCESS;
}

int fs_mpi_host_type(MPI_Datatype datatype, const farside_type_t **type)
{
    const farside_type_t **kept = &object_of(datatype)->dev.farside_type;
    *type = __atomic_load_n(kept, __ATOMIC_ACQUIRE);
    if (*type)
        return MPI_SUCCESS;
    farside_type_t *owned = NULL;
    int error_class = fs_mpi_type_translate(datatype, type, &owned);
    const farside_type_t *other = NULL;
    /* Another thread may have been first, and be using its type: that one stays. */
    if (owned && !__atomic_compare_exchange_n(kept, &other, owned, false, __ATOMIC_ACQ_REL,
                                              __ATOMIC_ACQUIRE)) {
        farside_type_free(owned);
        *type = other;
    }
    return error_class;
}

MPI_Datatype fs_mpich_builtin_for_f90(MPI_Datatype datatype)
{
    const MPIR_Datatype *object =
        HANDLE_GET_MPI_KIND(datatype) == MPIR_DATATYPE ? object_of(datatype) : NULL;
    int combiner = object && object->contents ? object->contents->combiner : MPI_COMBINER_NAMED;
    int type_class = combiner == MPI_COMBINER_F90_REAL      ? MPI_TYPECLASS_REAL
                     : combiner == MPI_COMBINER_F90_INTEGER ? MPI_TYPECLASS_INTEGER
                                                            : 0;
    if (combiner == MPI_COMBINER_F90_COMPLEX)
        type_class = MPI_TYPECLASS_COMPLEX;
    if (!type_class)
        return datatype;
    /* From 5.0 on its basic type is an internal one, which the bindings refuse. */
    MPI_Datatype builtin = FS_MPICH_AS_GIVEN(object->basic_type);
    if (builtin == MPI_DATATYPE_NULL)
        MPIR_Type_match_size_impl(type_class, (int)object->size, &builtin);
    return builtin;
}

/* MPICH does not clear a new object, so the cache has a meaning from the commit on. */
void fs_mpich_on_type_commit(MPIR_Datatype *object)
{
    object->dev.farside_type = NULL;
}

void fs_mpich_on_type_free(MPIR_Datatype *object)
{
    if (object->is_committed && object->dev.farside_type)
        farside_type_free((farside_type_t *)object->dev.farside_type);
}
