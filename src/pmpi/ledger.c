#include "pmpi/ledger.h"

#include "base/map.h"
#include "base/mutex.h"
#include "pmpi/request.h"

static fs_mutex_t lock;
static fs_map_t ranks;    /* plus one */
static fs_map_t requests; /* how often: a host gives all that are complete at once one handle */
static atomic_uint windows_made;

static intptr_t get(const fs_map_t *map, intptr_t key)
{
    return (intptr_t)fs_map_find(map, (uint64_t)key);
}

/* Without the memory for an entry, the report is merely less exact. */
static void set(fs_map_t *map, intptr_t key, intptr_t value)
{
    if (value)
        (void)fs_map_put(map, (uint64_t)key, (void *)value);
    else
        fs_map_remove(map, (uint64_t)key);
}

static void set_rank(MPI_Win win, int rank)
{
    fs_mutex_lock(&lock);
    set(&ranks, (intptr_t)win, rank + 1);
    fs_mutex_unlock(&lock);
}

void fs_ledger_add_window(MPI_Win win, MPI_Comm comm)
{
    int rank = -1;
    PMPI_Comm_rank(comm, &rank);
    set_rank(win, rank);
    windows_made++;
}

void fs_ledger_drop_window(MPI_Win win)
{
    set_rank(win, -1);
}

int fs_ledger_rank_in(MPI_Win win)
{
    /* It spares most operations the lock. A new window may have an old one's handle. */
    static _Thread_local struct {
        MPI_Win win;
        unsigned made;
        int rank;
    } last;
    unsigned made = windows_made;
    if (last.win != win || last.made != made) {
        fs_mutex_lock(&lock);
        int rank = (int)get(&ranks, (intptr_t)win) - 1;
        fs_mutex_unlock(&lock);
        last.win = win;
        last.made = made;
        last.rank = rank < 0 ? MPI_UNDEFINED : rank;
    }
    return last.rank;
}

void fs_ledger_add_request(MPI_Request request)
{
    if (request == MPI_REQUEST_NULL || fs_is_our_request(request))
        return;
    fs_mutex_lock(&lock);
    set(&requests, (intptr_t)request, get(&requests, (intptr_t)request) + 1);
    fs_mutex_unlock(&lock);
}

bool fs_ledger_take_request(MPI_Request request)
{
    if (fs_is_our_request(request))
        return true;
    fs_mutex_lock(&lock);
    intptr_t count = get(&requests, (intptr_t)request);
    if (count)
        set(&requests, (intptr_t)request, count - 1);
    fs_mutex_unlock(&lock);
    return count != 0;
}
