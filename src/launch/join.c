#include "launch/join.h"

#include <dlfcn.h>
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "launch/member.h"
#include "launch/relay.h"

/*
 * libpmix is loaded at run time, so that an MPI which embeds farside keeps its own PMI. PMIx's
 * convenience macros expand to calls into that library in some versions, so none is used here.
 */
#define PMIX_SONAME "libpmix.so.2"
#define PMIX_CALLS(X) \
    X(Init) X(Finalize) X(Put) X(Commit) X(Fence_nb) X(Get) X(Get_version) X(Error_string)

#define NAP (50 * FS_MICROSECOND)

/* A program that only sets up its windows never needs the relay. */
enum { GATHERS_BEFORE_RELAY = 64 };

typedef struct library {
#define MEMBER(name) __typeof__(&PMIx_##name) name; /* NOLINT(bugprone-macro-parentheses) */
    PMIX_CALLS(MEMBER)
#undef MEMBER
} library_t;

typedef struct job_member {
    fs_member_t base;
    library_t pmix;
    pmix_proc_t everyone;
    unsigned long long gathers;
    fs_relay_t relay;
} job_member_t;

/* Filled in by PMIx's own thread. */
typedef struct fence {
    pmix_status_t result;
    atomic_bool done;
} fence_t;

/* It stays loaded: PMIx leaves thread-exit handlers behind. */
static farside_status_t load(library_t *pmix)
{
    void *handle = dlopen(PMIX_SONAME, RTLD_NOW | RTLD_GLOBAL);
    if (!handle)
        handle = dlopen(FS_PMIX_LIBDIR "/" PMIX_SONAME, RTLD_NOW | RTLD_GLOBAL);
    if (!handle)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "cannot load PMIx: %s", dlerror());
#define LOAD(name) \
    if (!(*(void **)&pmix->name = dlsym(handle, "PMIx_" #name))) \
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, PMIX_SONAME " has no PMIx_" #name);
    PMIX_CALLS(LOAD)
#undef LOAD
    return FARSIDE_OK;
}

farside_status_t fs_pmix_version(const char **version)
{
    library_t pmix;
    farside_status_t status = load(&pmix);
    if (status == FARSIDE_OK)
        *version = pmix.Get_version();
    return status;
}

static farside_status_t translate(const job_member_t *member, pmix_status_t result,
                                  const char *call)
{
    if (result == PMIX_SUCCESS)
        return FARSIDE_OK;
    return FS_FAIL(FARSIDE_ERR_HOST, "%s failed: %s", call, member->pmix.Error_string(result));
}

static void on_fence(pmix_status_t result, void *arg)
{
    fence_t *fence = arg;
    fence->result = result;
    atomic_store(&fence->done, true);
}

/* Not the blocking fence: this rank may have windows to serve meanwhile. */
static farside_status_t meet(job_member_t *member, bool with_data)
{
    pmix_info_t collect = {.key = PMIX_COLLECT_DATA,
                           .value = {.type = PMIX_BOOL, .data.flag = with_data}};
    fence_t fence = {0};
    pmix_status_t result =
        member->pmix.Fence_nb(&member->everyone, 1, &collect, 1, on_fence, &fence);
    if (result == PMIX_OPERATION_SUCCEEDED)
        return FARSIDE_OK;
    if (result == PMIX_SUCCESS) {
        for (fs_patience_t patience = {0}; !atomic_load(&fence.done);)
            if (!fs_member_poll(&member->base, &patience))
                nanosleep(&(struct timespec){.tv_nsec = NAP}, NULL);
        result = fence.result;
    }
    return translate(member, result, "PMIx_Fence_nb");
}

static farside_status_t fetch(const job_member_t *member, int rank, const char *key, void *data,
                              size_t bytes)
{
    pmix_proc_t peer = member->everyone;
    peer.rank = (pmix_rank_t)rank;
    pmix_value_t *value = NULL;
    farside_status_t status =
        translate(member, member->pmix.Get(&peer, key, NULL, 0, &value), "PMIx_Get");
    if (status != FARSIDE_OK)
        return status;
    pmix_byte_object_t found = {0};
    if (value->type == PMIX_BYTE_OBJECT)
        found = value->data.bo;
    if (found.bytes && found.size == bytes)
        memcpy(data, found.bytes, bytes);
    else
        status = FS_FAIL(FARSIDE_ERR_SIZE, "rank %d gathers %zu bytes, but rank %d gathers %zu",
                         member->base.group.rank, bytes, rank, found.size);
    free(found.bytes);
    free(value);
    return status;
}

static farside_status_t gather_by_keys(job_member_t *member, const void *mine, void *all,
                                       size_t bytes)
{
    /* Each round has a key of its own, also across launches, because peers cache what they get. */
    static unsigned long long rounds;
    pmix_key_t key;
    snprintf(key, sizeof key, "farside.%llu", rounds++);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)mine, bytes}};
    farside_status_t status =
        translate(member, member->pmix.Put(PMIX_GLOBAL, key, &value), "PMIx_Put");
    if (status == FARSIDE_OK)
        status = translate(member, member->pmix.Commit(), "PMIx_Commit");
    if (status == FARSIDE_OK)
        status = meet(member, true);
    for (int rank = 0; status == FARSIDE_OK && rank < member->base.group.size; rank++)
        status = fetch(member, rank, key, (char *)all + (size_t)rank * bytes, bytes);
    return status;
}

static farside_status_t gather(fs_member_t *base, const void *mine, void *all, size_t bytes)
{
    job_member_t *member = FS_CONTAINER_OF(base, job_member_t, base);
    if (bytes && ++member->gathers == GATHERS_BEFORE_RELAY)
        fs_relay_open(&member->relay, &base->group);
    if (bytes && !member->relay.slots)
        return gather_by_keys(member, mine, all, bytes);
    /* The waiting is done here, where the idle callback has its turn at every step. */
    farside_status_t status = meet(member, false);
    return status == FARSIDE_OK ? fs_relay_gather(&member->relay, mine, all, bytes) : status;
}

static farside_status_t job_size(const job_member_t *member, int *size)
{
    pmix_value_t *value = NULL;
    farside_status_t status =
        translate(member, member->pmix.Get(&member->everyone, PMIX_JOB_SIZE, NULL, 0, &value),
                  "PMIx_Get of the job's size");
    if (status == FARSIDE_OK)
        *size = (int)value->data.uint32;
    free(value);
    return status;
}

static farside_status_t take_part(job_member_t *member, const pmix_proc_t *me, int64_t ranks,
                                  farside_rank_main_t rank_main, void *arg)
{
    member->everyone = *me;
    member->everyone.rank = PMIX_RANK_WILDCARD;
    int size;
    farside_status_t status = job_size(member, &size);
    if (status != FARSIDE_OK)
        return status;
    if (ranks && ranks != size)
        return FS_FAIL(FARSIDE_ERR_ARG, "%lld ranks were asked for, but the launcher started %d",
                       (long long)ranks, size);
    fs_member_init(&member->base, (int)me->rank, size, gather);
    int result = rank_main(&member->base.group, arg);
    if (result != 0)
        return FS_FAIL(FARSIDE_ERR_HOST, "rank %d returned %d", member->base.group.rank, result);
    fs_relay_close(&member->relay);
    return FARSIDE_OK;
}

farside_status_t fs_join_job(int64_t ranks, farside_rank_main_t rank_main, void *arg)
{
    job_member_t member = {0};
    pmix_proc_t me;
    farside_status_t status = load(&member.pmix);
    if (status == FARSIDE_OK)
        status = translate(&member, member.pmix.Init(&me, NULL, 0), "PMIx_Init");
    if (status == FARSIDE_OK)
        status = take_part(&member, &me, ranks, rank_main, arg);
    /* A process that ends without finalising is how a launcher learns that its job has failed. */
    if (status == FARSIDE_OK)
        status = translate(&member, member.pmix.Finalize(NULL, 0), "PMIx_Finalize");
    return status;
}
