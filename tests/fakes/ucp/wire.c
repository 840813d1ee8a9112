/*
 * Traffic in virtual time. An operation waits for its connection and for room, travels, is served
 * by the target's card or by its progress, and is acknowledged. The origin's progress completes it.
 */
#include <string.h>

#include "internal.h"
#include "unit.h"

enum { LARGEST_COPY = 8 << 10 /* that a card's bounce buffer takes */ };

static int64_t up_to(int64_t most)
{
    return random_between(&fake_ucp.seed, 0, most);
}

static int host_of(ucp_worker_h worker)
{
    return worker->process / fake_ucp.network->per_host;
}

void fake_network_start(const fake_network_t *network)
{
    fake_ucp.network = network;
    fake_forget_objects();
    fake_cards_start(1 + (network->processes - 1) / network->per_host);
    fake_pages_start(network->processes);
}

/* The descriptor fires once for each arming. */
static void signal_worker(ucp_worker_h worker)
{
    if (worker->armed)
        fake_ucp.network->set_event(worker->process, worker->event_fd, true);
    worker->armed = false;
    fake_ucp.network->stir(worker->process);
}

ucs_status_t ucp_worker_arm(ucp_worker_h worker)
{
    EXPECT(fake_ucp.network, "only the timed network has room for a helper thread");
    EXPECT(!worker->in_callback, "a worker is armed while it makes progress");
    /* It takes the old events off the descriptor even if it then fails. */
    fake_ucp.network->set_event(worker->process, worker->event_fd, false);
    worker->armed = fs_list_empty(&worker->stirred) && fs_list_empty(&worker->inbox);
    return worker->armed ? UCS_OK : UCS_ERR_BUSY;
}

static void stir(ucp_ep_h endpoint)
{
    if (!fs_list_linked(&endpoint->stirred_node))
        fs_list_append(&endpoint->worker->stirred, &endpoint->stirred_node);
    signal_worker(endpoint->worker);
}

static void on_broken(event_t *event)
{
    ucp_ep_h endpoint = FS_CONTAINER_OF(event, struct ucp_ep, failure);
    endpoint->broken = true;
    stir(endpoint);
}

/* A kernel resets its connections at once. A card has to give up retrying, which takes longer
 * than any write stays behind in another: by UCX's default, seconds. */
static void break_later(ucp_ep_h endpoint)
{
    const fake_network_t *network = fake_ucp.network;
    if (endpoint->on_error.cb && !endpoint->failed && !endpoint->failure.place)
        event_schedule(&endpoint->failure,
                       virtual_now + (endpoint->hardware ? network->retry_time + network->lag
                                                         : network->latency));
}

static void on_acknowledged(event_t *event)
{
    operation_t *operation = FS_CONTAINER_OF(event, operation_t, event);
    ucp_ep_h endpoint = operation->endpoint;
    /* The completion is a write too, which follows the card's others. */
    if (endpoint->hardware)
        fake_card_drain(host_of(endpoint->worker), operation->card);
    /* A card fills the buffer by itself, whether or not anybody makes progress. */
    if (operation->kind == GET && !operation->emulated)
        fake_pinned_write(operation->pin, (uintptr_t)operation->buffer, operation->in_transit,
                          operation->bytes);
    fs_list_append(&endpoint->acknowledged, &operation->stage_node);
    stir(endpoint);
}

static void acknowledge(operation_t *operation)
{
    int64_t time = virtual_now;
    if (operation->kind == GET)
        time = fake_card_send(operation->endpoint->remote_host, operation->card, operation->bytes,
                              time);
    operation->letter = NULL;
    operation->event.run = on_acknowledged;
    event_schedule(&operation->event, time + fake_ucp.network->latency);
}

/* From the acknowledgement until the processors see the data. */
static int64_t lag_of(ucp_ep_h endpoint)
{
    return endpoint->hardware && up_to(1) ? up_to(fake_ucp.network->lag) : 0;
}

static void write_remote(operation_t *operation, const fake_pin_t *pin)
{
    ucp_ep_h endpoint = operation->endpoint;
    int64_t lag = lag_of(endpoint);
    for (size_t at = 0, part; at < operation->bytes; at += part) {
        part = operation->bytes - at;
        char *to = fake_pinned_at(pin, operation->address + at, &part);
        letter_t *letter = fake_letter(operation->in_transit + at, part);
        letter->to = to;
        letter->may_pass = fake_ucp.network->relaxed && !operation->follows_fence;
        fake_card_post(endpoint->remote_host, operation->card, letter, lag);
    }
}

static void access_remote(operation_t *operation)
{
    ucp_mem_h memory = fake_find_memory(operation->remote_memory);
    EXPECT(memory, "a key is used after its memory has been unmapped");
    const fake_pin_t *pin = operation->emulated ? NULL : memory->pin;
    if (operation->kind == PUT) {
        write_remote(operation, pin);
        return;
    }
    fake_card_drain(operation->endpoint->remote_host, operation->card);
    size_t bytes = operation->bytes;
    operation->in_transit = fake_new(bytes);
    fake_pinned_read(pin, operation->in_transit, operation->address, bytes);
}

/* The processor's copy takes time. A byte that changes meanwhile is taken for an odd one of
 * neither. */
static void on_copied(event_t *event)
{
    operation_t *operation = FS_CONTAINER_OF(event, operation_t, event);
    if (fake_worker_lost(operation->endpoint->remote_id)) {
        break_later(operation->endpoint);
        return;
    }
    char *before = operation->in_transit;
    access_remote(operation);
    for (size_t i = 0; i < operation->bytes; i++) {
        char after = operation->in_transit[i], other = (char)((after ^ 0x40) | 1);
        if (after != before[i])
            operation->in_transit[i] = (char)(other != before[i] ? other : other ^ 0x20);
    }
    fake_delete(before);
    acknowledge(operation);
}

/* Zero for a card that reads by DMA. */
static int64_t copying_time(const operation_t *operation)
{
    bool copies =
        operation->kind == GET && !operation->emulated && !strstr(fake_ucp.resource, "_mlx5/");
    return copies ? fake_ucp.network->latency : 0;
}

static void read_source(operation_t *operation)
{
    if (operation->kind == MESSAGE) {
        operation->in_transit = fake_gather(operation, &operation->length);
    } else if (operation->kind == PUT) {
        operation->in_transit = fake_new(operation->bytes);
        fake_pinned_read(operation->pin, operation->in_transit, (uintptr_t)operation->buffer,
                         operation->bytes);
    }
}

void fake_wire_receive(letter_t *letter)
{
    ucp_worker_h worker = fake_find_worker(letter->worker_id);
    if (worker && !worker->cut) {
        fake_inbox_add(worker, letter);
        signal_worker(worker);
        return;
    }
    if (letter->operation)
        letter->operation->letter = NULL;
    fake_delete(letter);
}

/* The operation stays unacknowledged if the target has to serve it, or has no room for it. */
static void hand_to_worker(operation_t *operation, ucp_worker_h remote)
{
    ucp_ep_h endpoint = operation->endpoint;
    bool is_message = operation->kind == MESSAGE;
    letter_t *letter = fake_letter(operation->in_transit, is_message ? operation->length : 0);
    letter->worker_id = remote->id;
    letter->is_message = is_message;
    if (is_message && remote->inbox_bytes < FAKE_INBOX_BYTES) {
        acknowledge(operation);
    } else {
        letter->operation = operation;
        operation->letter = letter;
    }
    fake_card_post(endpoint->remote_host, operation->card, letter, lag_of(endpoint));
}

static void on_arrival(event_t *event)
{
    operation_t *operation = FS_CONTAINER_OF(event, operation_t, event);
    if (fake_worker_lost(operation->endpoint->remote_id)) {
        break_later(operation->endpoint);
        return;
    }
    if (!operation->in_transit)
        read_source(operation);
    if (operation->kind == MESSAGE || operation->emulated) {
        hand_to_worker(operation, fake_find_worker(operation->endpoint->remote_id));
        return;
    }
    access_remote(operation);
    operation->event.run = on_copied;
    if (copying_time(operation))
        event_schedule(&operation->event, virtual_now + copying_time(operation));
    else
        acknowledge(operation);
}

/* What follows a fence is served after all before it on the lane. */
static int64_t keep_order(operation_t *operation, int64_t arrival)
{
    ucp_ep_h endpoint = operation->endpoint;
    lane_t lane = operation->lane;
    operation->follows_fence = operation->fences > endpoint->fences[lane];
    endpoint->fences[lane] = operation->fences;
    if (operation->follows_fence || !fake_ucp.network->reorders)
        endpoint->not_before[lane] = endpoint->latest_arrival[lane] + 1;
    arrival = fs_max(arrival, endpoint->not_before[lane]);
    endpoint->latest_arrival[lane] =
        fs_max(endpoint->latest_arrival[lane], arrival + copying_time(operation));
    return arrival;
}

static void launch(operation_t *operation)
{
    const fake_network_t *network = fake_ucp.network;
    ucp_ep_h endpoint = operation->endpoint;
    endpoint->in_flight++;
    if (operation->kind == FLUSH && !operation->emulated) {
        fs_list_append(&endpoint->acknowledged, &operation->stage_node);
        stir(endpoint);
        return;
    }
    operation->card = endpoint->cards[operation->lane];
    size_t bytes = operation->kind == PUT || operation->kind == MESSAGE ? operation->length : 0;
    int64_t time = fake_card_send(host_of(endpoint->worker), operation->card, bytes, virtual_now);
    time += network->latency + (up_to(2) ? 0 : up_to(network->jitter));
    operation->event.run = on_arrival;
    event_schedule(&operation->event, keep_order(operation, time));
}

static void enlist(operation_t *operation)
{
    fs_list_init(&operation->stage_node);
    fs_list_append(&operation->endpoint->operations, &operation->node);
}

/* Nothing leaves before the target's progress has answered this. */
static void shake_hands(ucp_ep_h endpoint)
{
    operation_t *operation = fake_new(sizeof *operation);
    *operation = (operation_t){.kind = FLUSH, .endpoint = endpoint, .emulated = true};
    enlist(operation);
    launch(operation);
}

void fake_wire_connect(ucp_ep_h endpoint)
{
    ucp_worker_h remote = fake_find_worker(endpoint->remote_id);
    endpoint->failure.run = on_broken;
    for (int lane = 0; lane < LANES && fake_ucp.second_resource; lane++)
        endpoint->cards[lane] = (int)up_to(1);
    if (remote) {
        endpoint->remote_host = host_of(remote);
        fs_list_append(&remote->incoming, &endpoint->incoming_node);
    }
    endpoint->shared_memory = fake_ucp.network->has_shared_memory && !endpoint->on_error.cb &&
                              remote && host_of(remote) == host_of(endpoint->worker);
    endpoint->hardware = fake_ucp.network->hardware && !endpoint->shared_memory;
    endpoint->connected = endpoint->shared_memory;
    if (!endpoint->connected)
        shake_hands(endpoint);
}

static bool has_room(ucp_ep_h endpoint)
{
    return endpoint->connected && endpoint->in_flight < fake_ucp.network->queue_depth;
}

static bool is_emulated(const operation_t *operation)
{
    ucp_ep_h endpoint = operation->endpoint;
    if (operation->kind == FLUSH)
        return !endpoint->hardware && !endpoint->shared_memory && endpoint->unconfirmed;
    return !endpoint->hardware;
}

static bool is_copied(const operation_t *operation)
{
    return (operation->kind == PUT || operation->kind == MESSAGE) && up_to(3) &&
           (operation->length <= LARGEST_COPY || !operation->endpoint->hardware);
}

ucs_status_ptr_t fake_wire_submit(operation_t *operation, bool with_request)
{
    ucp_ep_h endpoint = operation->endpoint;
    operation->emulated = is_emulated(operation);
    operation->length = fake_length(operation);
    endpoint->unconfirmed = operation->kind != FLUSH;
    if (operation->kind == FLUSH && !operation->emulated && fs_list_empty(&endpoint->operations)) {
        fake_delete(operation);
        return NULL;
    }
    enlist(operation);
    bool leaves = has_room(endpoint) && fs_list_empty(&endpoint->waiting);
    if (leaves)
        launch(operation);
    else
        fs_list_append(&endpoint->waiting, &operation->stage_node);
    if (leaves && is_copied(operation)) {
        read_source(operation);
        fake_complete(operation);
        return NULL;
    }
    if (operation->kind <= GET && !operation->emulated)
        operation->pin = fake_pin(operation->buffer, operation->bytes);
    operation->owned = with_request;
    return operation;
}

static void finish(operation_t *operation)
{
    event_cancel(&operation->event);
    fs_list_remove(&operation->stage_node);
    if (operation->letter)
        operation->letter->operation = NULL;
    if (operation->kind == GET && operation->emulated && operation->status == UCS_OK)
        memcpy(operation->buffer, operation->in_transit, operation->bytes);
    fake_unpin(operation->pin);
    if (operation->in_transit)
        fake_delete(operation->in_transit);
    operation->in_transit = NULL;
    fs_list_remove(&operation->node);
    if (operation->complete)
        fake_delete(operation);
    else
        fake_complete(operation);
}

static operation_t *first_operation(ucp_ep_h endpoint)
{
    fs_list_t *first = endpoint->operations.next;
    return first == &endpoint->operations ? NULL : FS_CONTAINER_OF(first, operation_t, node);
}

void fake_wire_cancel(ucp_ep_h endpoint, ucs_status_t status)
{
    endpoint->failed = true;
    event_cancel(&endpoint->failure);
    for (operation_t *operation; (operation = first_operation(endpoint));) {
        operation->status = status;
        finish(operation);
    }
    fs_list_remove(&endpoint->stirred_node);
    fs_list_remove(&endpoint->incoming_node);
}

/* Operations on a dead peer will not look at it again, though they may never end. */
void fake_wire_drop_key(ucp_rkey_h key)
{
    FS_LIST_EACH (node, &key->endpoint->operations) {
        operation_t *operation = FS_CONTAINER_OF(node, operation_t, node);
        if (operation->key == key && !operation->complete) {
            operation->key = NULL;
            key->users--;
        }
    }
}

static void settle(ucp_ep_h endpoint)
{
    for (fs_list_t *node; (node = fs_list_pop(&endpoint->acknowledged));) {
        operation_t *operation = FS_CONTAINER_OF(node, operation_t, stage_node);
        endpoint->in_flight--;
        endpoint->connected = true;
        operation->flushed = operation->kind == FLUSH;
        if (!operation->flushed)
            finish(operation);
    }
    for (operation_t *first; (first = first_operation(endpoint)) && first->flushed;)
        finish(first);
    if (endpoint->broken) {
        fake_wire_cancel(endpoint, UCS_ERR_CONNECTION_RESET);
        endpoint->on_error.cb(endpoint->on_error.arg, endpoint, UCS_ERR_CONNECTION_RESET);
    }
    for (fs_list_t *node; has_room(endpoint) && (node = fs_list_pop(&endpoint->waiting));)
        launch(FS_CONTAINER_OF(node, operation_t, stage_node));
}

static void serve(ucp_worker_h worker, letter_t *letter)
{
    operation_t *operation = letter->operation;
    if (operation && operation->kind <= GET)
        access_remote(operation);
    if (operation)
        acknowledge(operation);
    fake_inbox_take(worker, letter);
}

unsigned fake_wire_progress(ucp_worker_h worker)
{
    enum { MOST_AT_ONCE = 16 };
    unsigned events = 0;
    for (fs_list_t *node; (node = fs_list_pop(&worker->stirred)); events++)
        settle(FS_CONTAINER_OF(node, struct ucp_ep, stirred_node));
    if (fs_list_empty(&worker->inbox))
        return events;
    for (int64_t left = 1 + up_to(MOST_AT_ONCE); left-- && !fs_list_empty(&worker->inbox); events++)
        serve(worker, FS_CONTAINER_OF(worker->inbox.next, letter_t, node));
    return events;
}

void fake_wire_disconnect(ucp_worker_h worker)
{
    worker->cut = true;
    FS_LIST_EACH (node, &worker->inbox) {
        letter_t *letter = FS_CONTAINER_OF(node, letter_t, node);
        if (letter->operation)
            letter->operation->letter = NULL;
        letter->operation = NULL;
    }
    for (fs_list_t *node; (node = fs_list_pop(&worker->incoming));) {
        ucp_ep_h endpoint = FS_CONTAINER_OF(node, struct ucp_ep, incoming_node);
        if (!endpoint->hardware || endpoint->in_flight)
            break_later(endpoint);
    }
}

void fake_wire_kill(ucp_worker_h worker)
{
    worker->armed = false;
    FS_LIST_EACH (node, &worker->endpoints) {
        ucp_ep_h endpoint = FS_CONTAINER_OF(node, struct ucp_ep, node);
        FS_LIST_EACH (each, &endpoint->operations)
            FS_CONTAINER_OF(each, operation_t, node)->callback = NULL;
        fake_wire_cancel(endpoint, UCS_ERR_CANCELED);
    }
    fake_wire_disconnect(worker);
}
