#include "net/progress/net.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/memcheck.h"
#include "base/thread.h"
#include "net/frame.h"
#include "net/progress/membership.h"
#include "net/progress/poll.h"
#include "net/shm/local.h"
#include "net/shm/mailbox.h"
#include "net/shm/xpmem.h"
#include "net/ucx/arrival.h"
#include "net/ucx/endpoint.h"
#include "net/ucx/message.h"
#include "net/ucx/rdma.h"
#include "net/ucx/ucx.h"
#include "net/wakeup.h"

/* How long the end of a context waits for peers to take its last frames. */
#define LINGER (2 * FS_SECOND)

void fs_net_init(fs_net_t *net, const fs_settings_t *settings, const fs_net_client_t *client)
{
    net->settings = settings;
    net->client = client;
    net->helper.application_polled_at = &net->helper.privately_polled_at;
    fs_list_t *lists[] = {&net->open_frames,     &net->holding,           &net->failing,
                          &net->peers,           &net->free_bounces,      &net->idle_mappings,
                          &net->mailbox.watched, &net->mailbox.backlogged};
    for (size_t i = 0; i < FS_COUNT_OF(lists); i++)
        fs_list_init(lists[i]);
    fs_heap_init(&net->heap);
}

static uint64_t new_identity(const fs_net_t *net)
{
    uint64_t facts[] = {0, (uint64_t)getpid(), (uint64_t)fs_now(), (uintptr_t)net};
    if (getrandom(facts, sizeof facts[0], GRND_NONBLOCK) < 0)
        facts[0] = (uint64_t)time(NULL);
    return fs_hash(net->topology.host, facts, sizeof facts);
}

static farside_status_t make_address(fs_net_t *net, bool with_helper)
{
    fs_address_t *address = net->address = malloc(sizeof *address);
    if (!address)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for this context's address");
    *address = (fs_address_t){
        .protocol = FS_PROTOCOL,
        .bytes = sizeof *address,
        .id = new_identity(net),
        .machine = net->topology.machine,
        .flags = (net->ucx.has_shared_memory ? FS_ADDRESS_SHM : 0) |
                 (net->ucx.has_only_dma ? FS_ADDRESS_DMA : 0) |
                 (with_helper ? FS_ADDRESS_HELPER : 0) |
                 (fs_memcheck_is_running() ? FS_ADDRESS_MEMCHECK : 0),
    };
    fs_mailbox_open(net, address);
    fs_local_start(net, address);
    fs_peer_t *self;
    return fs_peer_learn(net, address, address->bytes, &self);
}

static void free_peers(fs_net_t *net)
{
    for (fs_list_t *node; (node = fs_list_pop(&net->peers));)
        fs_peer_destroy(FS_CONTAINER_OF(node, fs_peer_t, node));
    fs_map_destroy(&net->peers_by_id);
    net->self = NULL;
    net->on_this_machine = 0;
}

static void stop(fs_net_t *net)
{
    /* The worker goes first, as it may still call back about peers and use bounce buffers. */
    fs_ucx_stop_worker(&net->ucx);
    free_peers(net);
    fs_rdma_stop(net);
    fs_pool_drain(&net->small_messages);
    fs_pool_drain(&net->large_messages);
    fs_ucx_stop(&net->ucx);
    fs_xpmem_stop(net);
    fs_local_stop(net);
    fs_mailbox_close(net);
    fs_wakeup_close(&net->helper);
    free(net->address);
    net->address = NULL;
}

static farside_status_t start_worker(fs_net_t *net)
{
    fs_address_t *address = NULL;
    fs_peer_t *self;
    farside_status_t status = fs_ucx_start_worker(&net->ucx);
    if (status == FARSIDE_OK)
        status = fs_messages_listen(net);
    if (status == FARSIDE_OK)
        status = fs_ucx_extend_address(&net->ucx, net->address, &address);
    if (status == FARSIDE_OK)
        status = fs_peer_learn(net, address, address->bytes, &self);
    if (status != FARSIDE_OK) {
        free(address);
        fs_ucx_stop_worker(&net->ucx);
        return status;
    }
    free(net->address);
    net->address = address;
    fs_helper_wake(&net->helper);
    return FARSIDE_OK;
}

farside_status_t fs_net_start_worker(fs_net_t *net)
{
    if (net->ucx.worker)
        return FARSIDE_OK;
    sigset_t saved;
    fs_threads_prepare(&saved);
    farside_status_t status = start_worker(net);
    fs_threads_restore(&saved);
    return status;
}

static farside_status_t start(fs_net_t *net, bool with_helper, int64_t job_size)
{
    farside_status_t status = fs_wakeup_open(&net->helper);
    if (status != FARSIDE_OK)
        return status;
    fs_topology_load(&net->topology);
    fs_xpmem_start(net, fs_net_serve);
    fs_rdma_start(net);
    fs_messages_start(net);
    net->now = fs_now();
    status = fs_ucx_start(&net->ucx, &net->topology, job_size);
    if (status == FARSIDE_OK)
        status = make_address(net, with_helper);
    if (status == FARSIDE_OK && with_helper)
        status = fs_helper_start(net);
    if (status != FARSIDE_OK)
        stop(net);
    return status;
}

farside_status_t fs_net_start(fs_net_t *net, bool with_helper, int64_t job_size)
{
    if (net->address)
        return FARSIDE_OK;
    sigset_t saved;
    fs_threads_prepare(&saved);
    farside_status_t status = start(net, with_helper, job_size);
    fs_threads_restore(&saved);
    return status;
}

static bool all_drained(fs_net_t *net)
{
    bool drained = true;
    FS_LIST_EACH (node, &net->peers) {
        fs_peer_t *peer = FS_CONTAINER_OF(node, fs_peer_t, node);
        if (!peer->failed && (peer->frame || (peer->carrier && !peer->carrier->drained(peer)))) {
            fs_peer_watch(peer);
            drained = false;
        }
    }
    return drained;
}

void fs_net_destroy(fs_net_t *net)
{
    if (net->address) {
        fs_helper_stop(&net->helper);
        int64_t deadline = fs_now() + LINGER;
        while (!all_drained(net) && fs_now() < deadline)
            if (!fs_net_serve(net))
                sched_yield();
        if (net->ucx.worker)
            fs_endpoints_close(net, deadline);
        /* Peers may not have read our last frames yet. */
        fs_heap_keep_pages(&net->heap, net->mailbox.head);
        stop(net);
    }
    fs_heap_destroy(&net->heap);
    fs_topology_unload(&net->topology);
}

static void describe_number(fs_describe_t visit, void *arg, const char *section, const char *key,
                            int64_t number)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRId64, number);
    visit(arg, section, key, text);
}

void fs_net_describe(fs_net_t *net, fs_describe_t visit, void *arg)
{
    describe_number(visit, arg, "versions", "protocol", FS_PROTOCOL);
    visit(arg, "versions", "UCX", ucp_get_version_string());
    visit(arg, "progress", "helper thread", net->helper.running ? "yes" : "no");
    visit(arg, "ucx", "transports", net->ucx.transports);
    visit(arg, "ucx", "hardware RDMA", net->ucx.has_hardware ? "yes" : "no");
    visit(arg, "ucx", "same-host shortcuts", net->ucx.has_shared_memory ? "yes" : "no");
    visit(arg, "topology", "XPMEM", fs_xpmem_open(net) ? "yes" : "no");
    describe_number(visit, arg, "topology", "processors", net->topology.processors);
    describe_number(visit, arg, "topology", "NUMA nodes", net->topology.numa_nodes);
    describe_number(visit, arg, "topology", "L2 cache bytes", net->topology.l2_bytes);
    describe_number(visit, arg, "sizes", "frame bytes", (int64_t)net->message_bytes);
    describe_number(visit, arg, "sizes", "ring bytes", net->address->ring_bytes);
    describe_number(visit, arg, "sizes", "bounce buffer bytes", (int64_t)net->bounce_bytes);
}
