/*
 * A translated type is kept in an attribute of its datatype. The host deletes that before it can
 * reuse the handle, whoever frees the datatype and in whatever language. A table in front of the
 * attribute makes the look-up a few loads.
 */
#include "mpi/portable/types.h"

#include <pthread.h>
#include <stdlib.h>

#include "mpi/datatype.h"
#include "mpi/host.h"

enum { SLOT_BITS = 12 };

/*
 * Readers take no lock. A slot is filled only when empty and emptied only when its datatype ends,
 * so a thread that finds its own handle there can trust the type.
 */
typedef struct slot {
    _Atomic(MPI_Datatype) handle;
    atomic_int overflow; /* datatypes of this slot that have the attribute alone */
    const farside_type_t *type;
} slot_t;

typedef struct kept {
    MPI_Datatype handle;
    farside_type_t *type;
    bool in_slot;
} kept_t;

static slot_t slots[1 << SLOT_BITS];
static pthread_mutex_t keeping = PTHREAD_MUTEX_INITIALIZER;
static int keyval = MPI_KEYVAL_INVALID;

static slot_t *slot_of(MPI_Datatype datatype)
{
    return &slots[FS_MPI_HASH(datatype, SLOT_BITS)];
}

/* The host may hold its own locks here, so this takes none. */
static int on_datatype_end(MPI_Datatype datatype, int key, void *value, void *state)
{
    (void)datatype, (void)key, (void)state;
    kept_t *kept = value;
    if (kept->in_slot)
        atomic_store_explicit(&slot_of(kept->handle)->handle, 0, memory_order_release);
    else
        slot_of(kept->handle)->overflow--;
    farside_type_free(kept->type);
    free(kept);
    return MPI_SUCCESS;
}

int fs_types_start(void)
{
    if (PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, on_datatype_end, &keyval, NULL))
        return FS_MPI_FAIL(MPI_ERR_OTHER, "the MPI library could not make a datatype key");
    return fs_mpi_predefined_init();
}

void fs_types_stop(void)
{
    if (keyval != MPI_KEYVAL_INVALID)
        PMPI_Type_free_keyval(&keyval);
    fs_mpi_type_forget();
}

static inline const farside_type_t *find_kept(MPI_Datatype datatype)
{
    slot_t *slot = slot_of(datatype);
    if (atomic_load_explicit(&slot->handle, memory_order_acquire) == datatype)
        return slot->type;
    kept_t *kept;
    int found = 0;
    if (slot->overflow > 0)
        PMPI_Type_get_attr(datatype, keyval, &kept, &found);
    return found ? kept->type : NULL;
}

static bool attach(MPI_Datatype datatype, farside_type_t *type)
{
    slot_t *slot = slot_of(datatype);
    kept_t *kept = malloc(sizeof *kept);
    if (!kept)
        return false;
    *kept = (kept_t){.handle = datatype, .type = type, .in_slot = !slot->handle};
    if (PMPI_Type_set_attr(datatype, keyval, kept) != MPI_SUCCESS) {
        free(kept);
        return false;
    }
    if (kept->in_slot) {
        slot->type = type;
        atomic_store_explicit(&slot->handle, datatype, memory_order_release);
    } else {
        slot->overflow++;
    }
    return true;
}

/* Another thread may have been first, and be using its type: that one stays. */
static int keep(MPI_Datatype datatype, farside_type_t *owned, const farside_type_t **type)
{
    pthread_mutex_lock(&keeping);
    *type = find_kept(datatype);
    if (!*type && attach(datatype, owned))
        *type = owned;
    pthread_mutex_unlock(&keeping);
    if (*type != owned)
        farside_type_free(owned);
    return *type ? MPI_SUCCESS : FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory to keep a datatype");
}

int fs_mpi_host_type(MPI_Datatype datatype, const farside_type_t **type)
{
    if (FS_UNLIKELY(!datatype || datatype == MPI_DATATYPE_NULL))
        return FS_MPI_FAIL(MPI_ERR_TYPE, "the datatype is MPI_DATATYPE_NULL");
    *type = find_kept(datatype);
    if (*type)
        return MPI_SUCCESS;
    farside_type_t *owned;
    int error = fs_mpi_type_translate(datatype, type, &owned);
    return error || !owned ? error : keep(datatype, owned, type);
}
