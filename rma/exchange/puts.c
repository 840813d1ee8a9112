/*
 * The default back end of a plan: notified puts, straight into the receive buffers.
 *
 * On starting a run, a rank tells each of its senders that it is ready, and a sender puts only once
 * it has heard that. Both signals are counters that reach the number of the run, one of each for
 * every peer. So nothing is reset, there is no barrier, and a fast rank cannot overwrite data that
 * a slow one is still reading.
 */
#include "rma/exchange/plan.h"

#include <stdlib.h>

#include "net/frame.h"

typedef struct putter {
    uint64_t run;
    int next_arrival; /* the blocks of all lower ranks are in */
    int unsent_count;
    int *unsent; /* the ranks that have not been ready so far */
    int request_count;
    farside_request_t **requests; /* of the puts that may still be reading the send buffer */
} putter_t;

static int ready_counter(int receiver)
{
    return FS_EXCHANGE_OWN_COUNTERS + 2 * receiver;
}

static int arrival_counter(int sender)
{
    return ready_counter(sender) + 1;
}

int64_t fs_exchange_put_counters(int ranks)
{
    return 2 * (int64_t)ranks;
}

static bool has_reached_run(const farside_exchange_t *plan, int counter)
{
    const putter_t *putter = plan->state;
    return fs_exchange_counter(plan, counter) >= putter->run;
}

static farside_status_t put_block(farside_exchange_t *plan, int rank)
{
    putter_t *putter = plan->state;
    const fs_exchange_peer_t *peer = &plan->peers[rank];
    farside_request_t *request = NULL;
    farside_status_t status = farside_put_notify(plan->win, plan->send, 1, peer->send, rank,
                                                 plan->attaches ? peer->disp : 0, 1, peer->target,
                                                 arrival_counter(plan->rank), &request);
    if (request)
        putter->requests[putter->request_count++] = request;
    return status;
}

static farside_status_t put_to_the_ready(farside_exchange_t *plan)
{
    putter_t *putter = plan->state;
    int count = putter->unsent_count;
    putter->unsent_count = 0;
    for (int i = 0; i < count; i++) {
        int rank = putter->unsent[i];
        if (!has_reached_run(plan, ready_counter(rank))) {
            putter->unsent[putter->unsent_count++] = rank;
            continue;
        }
        farside_status_t status = put_block(plan, rank);
        if (status != FARSIDE_OK)
            return status;
    }
    return FARSIDE_OK;
}

/* Each rank begins with its neighbour, so that they do not all turn to the same one at once. */
static farside_status_t announce(farside_exchange_t *plan)
{
    putter_t *putter = plan->state;
    for (int distance = 1; distance < plan->size; distance++) {
        int sender = (plan->rank + plan->size - distance) % plan->size;
        int receiver = (plan->rank + distance) % plan->size;
        if (plan->peers[receiver].send)
            putter->unsent[putter->unsent_count++] = receiver;
        if (plan->peers[sender].receive) {
            farside_status_t status = fs_exchange_signal(plan, sender, ready_counter(plan->rank));
            if (status != FARSIDE_OK)
                return status;
        }
    }
    return FARSIDE_OK;
}

static farside_status_t listen_and_put(farside_exchange_t *plan)
{
    const putter_t *putter = plan->state;
    farside_status_t status =
        putter->unsent_count ? farside_progress(plan->context, NULL) : FARSIDE_OK;
    return status == FARSIDE_OK ? put_to_the_ready(plan) : status;
}

static farside_status_t start(farside_exchange_t *plan)
{
    putter_t *putter = plan->state;
    putter->run++;
    putter->next_arrival = 0;
    farside_status_t status = farside_win_sync(plan->win);
    if (status == FARSIDE_OK)
        status = announce(plan);
    if (status == FARSIDE_OK)
        status = listen_and_put(plan);
    /* Copying its own block gives the others time to get ready. */
    if (status == FARSIDE_OK && plan->peers[plan->rank].send)
        status = put_block(plan, plan->rank);
    return status == FARSIDE_OK ? listen_and_put(plan) : status;
}

static farside_status_t catch_up(farside_exchange_t *plan, bool *behind)
{
    const putter_t *putter = plan->state;
    farside_status_t status = put_to_the_ready(plan);
    *behind = putter->unsent_count > 0;
    return status;
}

static farside_status_t test_requests(putter_t *putter, bool *done)
{
    farside_status_t status = FARSIDE_OK;
    *done = true;
    while (putter->request_count > 0 && *done && status == FARSIDE_OK) {
        *done = false;
        status = farside_request_test(putter->requests[putter->request_count - 1], done);
        putter->request_count -= *done;
    }
    return status;
}

static bool all_have_arrived(farside_exchange_t *plan)
{
    putter_t *putter = plan->state;
    for (; putter->next_arrival < plan->size; putter->next_arrival++)
        if (plan->peers[putter->next_arrival].receive &&
            !has_reached_run(plan, arrival_counter(putter->next_arrival)))
            return false;
    return true;
}

/* Whether what was sent needs no more help from this process, which may have no helper thread. */
static bool all_have_left(farside_exchange_t *plan)
{
    bool left = true;
    fs_context_lock(plan->context);
    for (int rank = 0; rank < plan->size && left; rank++) {
        fs_peer_t *peer = plan->peers[rank].send ? fs_link_at(plan->win, rank)->peer : NULL;
        left = !peer || peer->failed || !peer->carrier || peer->carrier->drained(peer);
    }
    fs_context_unlock(plan->context);
    return left;
}

static farside_status_t advance(farside_exchange_t *plan, bool *done)
{
    putter_t *putter = plan->state;
    farside_status_t status = put_to_the_ready(plan);
    *done = putter->unsent_count == 0 && all_have_arrived(plan);
    if (status == FARSIDE_OK && *done)
        status = test_requests(putter, done);
    *done = *done && all_have_left(plan);
    return status == FARSIDE_OK && *done ? farside_win_sync(plan->win) : status;
}

static void cancel(farside_exchange_t *plan)
{
    putter_t *putter = plan->state;
    while (putter->request_count > 0)
        farside_request_on_completion(putter->requests[--putter->request_count], NULL, NULL);
}

static void free_putter(putter_t *putter)
{
    if (!putter)
        return;
    free(putter->unsent);
    free(putter->requests);
    free(putter);
}

static void destroy(farside_exchange_t *plan)
{
    free_putter(plan->state);
}

farside_status_t fs_exchange_use_puts(farside_exchange_t *plan)
{
    static const fs_exchange_ops_t ops = {start, advance, catch_up, cancel, destroy};
    putter_t *putter = calloc(1, sizeof(*putter));
    if (putter) {
        putter->unsent = calloc(plan->size, sizeof(*putter->unsent));
        putter->requests = calloc(plan->size, sizeof(*putter->requests));
    }
    if (!putter || !putter->unsent || !putter->requests) {
        free_putter(putter);
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a plan of %d ranks", plan->size);
    }
    plan->ops = &ops;
    plan->state = putter;
    return FARSIDE_OK;
}
