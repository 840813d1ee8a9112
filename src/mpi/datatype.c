/*
 * The memo of small types. It is keyed by a type's contents, never by its handle, so it needs no
 * word from the host when a type is freed. Each thread has its own, so it needs no lock.
 */
#include "mpi/datatype.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/decode.h"
#include "mpi/thresholds.h"

enum {
    SET_BITS = 6,
    WAYS = 4,        /* least recently used goes first, so the types of one call all stay */
    KEY_NUMBERS = 14 /* enough for a subarray of four dimensions */
};

typedef struct memo_key {
    const farside_type_t *inner;
    int combiner;
    int count;
    int64_t numbers[KEY_NUMBERS];
} memo_key_t;

typedef struct entry {
    uint64_t hash;
    uint64_t last_use;
    farside_type_t *type;
    unsigned lookups;
    memo_key_t key;
} entry_t;

typedef struct memo {
    uint64_t uses;
    entry_t sets[1 << SET_BITS][WAYS];
} memo_t;

static _Thread_local memo_t *thread_memo;
static pthread_key_t memo_owner;
static bool has_memo_owner;

static void free_memo(void *memory)
{
    memo_t *memo = memory;
    for (size_t set = 0; memo && set < FS_COUNT_OF(memo->sets); set++)
        for (int way = 0; way < WAYS; way++)
            farside_type_free(memo->sets[set][way].type);
    free(memo);
    thread_memo = NULL;
}

static void create_memo_owner(void)
{
    has_memo_owner = pthread_key_create(&memo_owner, free_memo) == 0;
}

/* Null if there is no room for one; every type is then owned. */
static FS_COLD memo_t *create_memo(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_memo_owner);
    memo_t *memo = has_memo_owner ? calloc(1, sizeof *memo) : NULL;
    if (memo && pthread_setspecific(memo_owner, memo) != 0) {
        free(memo);
        return NULL;
    }
    return thread_memo = memo;
}

void fs_mpi_type_forget(void)
{
    if (!thread_memo)
        return;
    pthread_setspecific(memo_owner, NULL);
    free_memo(thread_memo);
}

/* Whether the type is small: few numbers, on one predefined type. */
static bool make_key(const fs_mpi_contents_t *contents, memo_key_t *key, uint64_t *hash)
{
    int64_t count = contents->integer_count + contents->address_count + contents->large_count;
    if (contents->type_count != 1 || count > KEY_NUMBERS)
        return false;
    const fs_mpi_predefined_t *inner = fs_mpi_predefined(contents->types[0]);
    if (!inner)
        return false;
    key->inner = inner->type;
    key->combiner = contents->combiner * 2 + (contents->large_count > 0);
    key->count = (int)fs_mpi_flatten(contents, key->numbers);
    uint64_t sum = inner->element;
    for (int i = 0; i < key->count; i++)
        sum = (sum + (uint64_t)key->numbers[i]) * 0x9e3779b97f4a7c15U;
    *hash = sum;
    return true;
}

static bool same_key(const memo_key_t *a, const memo_key_t *b)
{
    if (a->inner != b->inner || a->combiner != b->combiner || a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++)
        if (a->numbers[i] != b->numbers[i])
            return false;
    return true;
}

/* The key's entry, which has no type yet if it is new. */
static entry_t *claim_entry(memo_t *memo, const memo_key_t *key, uint64_t hash)
{
    entry_t *set = memo->sets[hash >> (64 - SET_BITS)], *oldest = set;
    for (entry_t *entry = set; entry < set + WAYS; entry++) {
        if (entry->hash == hash && same_key(&entry->key, key)) {
            entry->last_use = ++memo->uses;
            return entry;
        }
        if (entry->last_use < oldest->last_use)
            oldest = entry;
    }
    farside_type_free(oldest->type);
    *oldest = (entry_t){.hash = hash, .last_use = ++memo->uses, .key = *key};
    return oldest;
}

/* Where the memo has the type, or is to have it; null if the caller is to own it. */
static farside_type_t **place_in_memo(const fs_mpi_contents_t *contents)
{
    memo_key_t key;
    uint64_t hash;
    if (!make_key(contents, &key, &hash))
        return NULL;
    memo_t *memo = thread_memo ? thread_memo : create_memo();
    if (!memo)
        return NULL;
    entry_t *entry = claim_entry(memo, &key, hash);
    return ++entry->lookups % FS_MPI_MEMO_LOOKUPS_PER_KEEP ? &entry->type : NULL;
}

int fs_mpi_type_translate(MPI_Datatype datatype, const farside_type_t **type,
                          farside_type_t **owned)
{
    fs_mpi_contents_t contents;
    *owned = NULL;
    int error = fs_mpi_host_contents(datatype, &contents);
    if (error)
        return error;
    farside_type_t **home = place_in_memo(&contents);
    if (!home)
        home = owned;
    if (!*home)
        error = fs_mpi_decode(datatype, &contents, home);
    *type = *home;
    fs_mpi_host_release_contents(&contents);
    return error;
}
