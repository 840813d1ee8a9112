#include "host.h"

#include "allocations.h"
#include "check.h"
#include "fake_ucp.h"

typedef struct waiter {
    fs_list_t node;
    process_t *process;
} waiter_t;

typedef struct gather {
    struct gather *next;
    latch_t complete;
    size_t bytes;
    char all[];
} gather_t;

void latch_init(latch_t *latch, int count)
{
    latch->missing = count;
    fs_list_init(&latch->waiters);
}

void latch_arrive(latch_t *latch)
{
    if (--latch->missing > 0)
        return;
    for (fs_list_t *node; (node = fs_list_pop(&latch->waiters));) {
        process_t *process = FS_CONTAINER_OF(node, waiter_t, node)->process;
        process_wake(process, latch, 1);
        process_stir(process);
    }
}

/* The library looks at its clock and its peers only once in many polls. */
void host_poll(const host_t *host)
{
    enum { IDLE_POLLS = 8 };
    bool busy = false;
    for (int i = 0; i < IDLE_POLLS && !busy; i++)
        OK(farside_progress(host->context, &busy));
    if (!busy)
        thread_doze();
}

void latch_await(latch_t *latch, const host_t *host, const char *what)
{
    waiter_t waiter = {.process = this_thread->process};
    thread_begin(what);
    if (latch->missing > 0)
        fs_list_append(&latch->waiters, &waiter.node);
    while (latch->missing > 0) {
        if (host->polls) {
            host_poll(host);
        } else {
            this_thread->awaited[0] = latch;
            thread_block(INT64_MAX);
        }
    }
    /* The news has come as a message through the first card. */
    fake_card_drain(waiter.process->host, 0);
}

void host_barrier(latch_t *latch, const host_t *host)
{
    latch_arrive(latch);
    latch_await(latch, host, "the host's barrier");
}

static void idle(void *arg)
{
    (void)arg;
    thread_doze();
}

void host_start(host_t *host, uint64_t flags, bool publishes_address)
{
    farside_context_options_t options = {sizeof options, flags, idle, NULL, machine.processes};
    OK(farside_context_create(&options, &host->context));
    if (!publishes_address)
        return;
    const void *address;
    OK(farside_context_address(host->context, &address, &host->address_bytes));
    host->address = memcpy(untracked_alloc(host->address_bytes), address, host->address_bytes);
}

static int allgather(void *arg, const void *mine, void *all, size_t bytes)
{
    seat_t *seat = arg;
    gather_t *gather = *seat->next_gather;
    if (!gather) {
        gather = *seat->next_gather = untracked_alloc(sizeof *gather + seat->size * bytes);
        latch_init(&gather->complete, seat->size);
        gather->bytes = bytes;
    }
    seat->next_gather = &gather->next;
    CHECK_EQ(bytes, gather->bytes);
    memcpy(gather->all + seat->rank * bytes, mine, bytes);
    const char *caller = this_thread->doing;
    latch_arrive(&gather->complete);
    latch_await(&gather->complete, seat->host, "the host's allgather");
    thread_begin(caller);
    memcpy(all, gather->all, seat->size * bytes);
    return 0;
}

static int look_up(void *arg, int rank, void *address, size_t *bytes)
{
    const host_t *other = ((seat_t *)arg)->hosts[rank];
    memcpy(address, other->address, *bytes = other->address_bytes);
    return 0;
}

farside_group_t host_group(seat_t *seat, bool looks_up)
{
    return (farside_group_t){sizeof(farside_group_t),  seat->rank, seat->size, allgather, seat,
                             looks_up ? look_up : NULL};
}
