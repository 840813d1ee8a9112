#include "pmpi/exchange.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/map.h"
#include "pmpi/errors.h"
#include "pmpi/request.h"

struct fs_served {
    fs_list_t node;
    MPI_Request hosts;
    fs_handover_t handover;
    MPI_Request run; /* ours, from a start until that is finished; otherwise null */
};

atomic_int fs_exchanges_served;

static fs_mutex_t lock;
static fs_map_t by_handle;
static fs_list_t all = {&all, &all};

static uint64_t key_of(MPI_Request request)
{
    return (uint64_t)(uintptr_t)request;
}

static fs_served_t *find(MPI_Request request)
{
    if (request == MPI_REQUEST_NULL || fs_is_our_request(request))
        return NULL;
    fs_runtime_lock(&lock);
    fs_served_t *served = fs_map_find(&by_handle, key_of(request));
    fs_runtime_unlock(&lock);
    return served;
}

fs_handover_t *fs_exchange_add(MPI_Request request)
{
    fs_served_t *served = malloc(sizeof *served);
    if (!served)
        return NULL;
    *served = (fs_served_t){.hosts = request, .run = MPI_REQUEST_NULL};
    fs_runtime_lock(&lock);
    bool listed = fs_map_put(&by_handle, key_of(request), served) == FARSIDE_OK;
    if (listed)
        fs_list_append(&all, &served->node);
    fs_runtime_unlock(&lock);
    if (!listed) {
        free(served);
        return NULL;
    }
    fs_exchanges_served++;
    return &served->handover;
}

static void drop(fs_served_t *served)
{
    fs_runtime_lock(&lock);
    fs_map_remove(&by_handle, key_of(served->hosts));
    fs_list_remove(&served->node);
    if (fs_list_empty(&all))
        fs_map_destroy(&by_handle);
    fs_runtime_unlock(&lock);
    fs_exchanges_served--;
    free(served);
}

static void retire(fs_served_t *served)
{
    if (served->run != MPI_REQUEST_NULL) {
        (void)fs_request_finish(served->run, "MPI_Request_free");
        fs_runtime.running_plans--;
    }
    fs_handover_destroy(&served->handover);
    drop(served);
}

void fs_exchange_forget(MPI_Request request)
{
    fs_served_t *served = find(request);
    if (served)
        retire(served);
}

void fs_exchanges_forget_all(void)
{
    FS_LIST_EACH (node, &all)
        retire(FS_CONTAINER_OF(node, fs_served_t, node));
}

void fs_exchanges_finish(const MPI_Comm *comm)
{
    fs_setups_finish(comm);
    fs_ballots_finish(comm);
}

/* MPICH waits here until no request holds the communicator. */
int fs_MPI_Comm_disconnect(MPI_Comm *comm)
{
    if (comm)
        fs_exchanges_finish(comm);
    return fs_host.Comm_disconnect(comm);
}

static int start(fs_served_t *served, MPI_Request *request, const char *call)
{
    if (served->run != MPI_REQUEST_NULL)
        return fs_raise_on_comm(served->handover.setup->comm, call,
                                FS_MPI_FAIL(MPI_ERR_REQUEST, "the request is active already"));
    if (fs_handover_is_needless(&served->handover)) {
        retire(served);
        return fs_host.Start(request);
    }
    int error = fs_request_start_run(&served->handover, call, &served->run);
    if (!error)
        fs_runtime.running_plans++;
    return error;
}

int fs_MPI_Start(MPI_Request *request)
{
    fs_served_t *served = FS_UNLIKELY(fs_exchanges_served) && request ? find(*request) : NULL;
    return served ? start(served, request, __func__) : fs_host.Start(request);
}

int fs_MPI_Startall(int count, MPI_Request requests[])
{
    if (FS_LIKELY(!fs_exchanges_served) || count <= 0 || !requests)
        return fs_host.Startall(count, requests);
    int error = MPI_SUCCESS;
    for (int i = 0; i < count && !error; i++)
        error = fs_MPI_Start(&requests[i]);
    return error;
}

MPI_Request fs_exchange_stand_in(MPI_Request request)
{
    const fs_served_t *served = find(request);
    return served ? served->run : request;
}

bool fs_exchanges_among(int count, const MPI_Request *requests)
{
    for (int i = 0; requests && i < count; i++)
        if (find(requests[i]))
            return true;
    return false;
}

fs_swap_t *fs_exchanges_swap_in(const char *call, int count, const MPI_Request *requests)
{
    fs_swap_t *swap = malloc(sizeof *swap + count * (sizeof(fs_served_t *) + sizeof(MPI_Request)));
    if (!swap) {
        fs_raise_on_comm(MPI_COMM_SELF, call,
                         FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for %d requests", count));
        return NULL;
    }
    swap->count = count;
    swap->originals = (MPI_Request *)requests;
    swap->requests = (MPI_Request *)&swap->served[count];
    for (int i = 0; i < count; i++) {
        swap->served[i] = find(requests[i]);
        swap->requests[i] = swap->served[i] ? swap->served[i]->run : requests[i];
    }
    return swap;
}

/* A call that only asks for statuses changes nothing, so its array may be constant. */
void fs_exchanges_swap_out(fs_swap_t *swap)
{
    for (int i = 0; i < swap->count; i++) {
        fs_served_t *served = swap->served[i];
        if (served && served->run != swap->requests[i]) {
            served->run = MPI_REQUEST_NULL;
            fs_runtime.running_plans--;
        } else if (!served && swap->originals[i] != swap->requests[i]) {
            swap->originals[i] = swap->requests[i];
        }
    }
    free(swap);
}
