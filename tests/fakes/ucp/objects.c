/* Contexts, workers, endpoints, registrations and keys. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocations.h"
#include "internal.h"
#include "unit.h"

/* Workers and registrations, by an id that is never used again. */
typedef struct entry {
    ucp_worker_h worker;
    ucp_mem_h memory;
} entry_t;

static entry_t *entries;
static uint64_t last_id, entry_room;

static uint64_t add_entry(entry_t entry)
{
    if (++last_id >= entry_room) {
        entry_t *grown = untracked_alloc(2 * (last_id + 1) * sizeof *entries);
        if (entries)
            memcpy(grown, entries, entry_room * sizeof *entries);
        untracked_free(entries);
        entries = grown;
        entry_room = 2 * (last_id + 1);
    }
    entries[last_id] = entry;
    return last_id;
}

void fake_forget_objects(void)
{
    entries = NULL;
    last_id = entry_room = 0;
}

#define MAY_FAIL(call) \
    do { \
        if (fake_call_fails(call, __func__)) \
            return UCS_ERR_IO_ERROR; \
    } while (0)

const char *ucs_status_string(ucs_status_t status)
{
    return status == UCS_ERR_IO_ERROR ? "Injected failure" : "Connection lost";
}

void ucp_get_version(unsigned *major_version, unsigned *minor_version, unsigned *release_number)
{
    *major_version = 1;
    *minor_version = fake_ucp.minor_version;
    *release_number = 0;
}

const char *ucp_get_version_string(void)
{
    return "fake";
}

struct ucp_config {
    int card;
    bool new_protocols;
    bool weak_fence;
};

ucs_status_t ucp_config_read(const char *env_prefix, const char *filename, ucp_config_t **config_p)
{
    (void)env_prefix;
    (void)filename;
    MAY_FAIL(FAKE_SETUP);
    const char *engine = getenv("UCX_PROTO_ENABLE");
    *config_p = fake_new(sizeof **config_p);
    (*config_p)->card = -1;
    (*config_p)->new_protocols = engine ? *engine == 'y' : fake_ucp.minor_version >= 16;
    return UCS_OK;
}

ucs_status_t ucp_config_modify(ucp_config_t *config, const char *name, const char *value)
{
    if (strcmp(name, "PROTO_ENABLE") == 0)
        config->new_protocols = *value == 'y';
    if (strcmp(name, "FENCE_MODE") == 0)
        config->weak_fence = strcmp(value, "weak") == 0;
    if (strcmp(name, "NET_DEVICES") == 0) {
        config->card = strcmp(strchr(fake_ucp.resource, '/') + 1, value) != 0;
        EXPECT(!config->card || strstr(fake_ucp.second_resource, value), "there is no such card");
    }
    EXPECT((strncmp(name, "TCP_", 4) == 0) == (fake_ucp.minor_version >= 16) ||
               !strstr(name, "SEG_SIZE"),
           "this version spells the setting differently");
    return UCS_OK;
}

void ucp_config_print(const ucp_config_t *config, FILE *stream, const char *title,
                      ucs_config_print_flags_t print_flags)
{
    (void)title;
    if (print_flags & UCS_CONFIG_PRINT_CONFIG)
        fprintf(stream, "UCX_NET_DEVICES=all\nUCX_TLS=%.*s\nUCX_PROTO_ENABLE=%c\n",
                (int)strcspn(fake_ucp.resource, "/"), fake_ucp.resource,
                config->new_protocols ? 'y' : 'n');
}

void ucp_config_release(ucp_config_t *config)
{
    fake_delete(config);
}

ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                              const ucp_params_t *params, const ucp_config_t *config,
                              ucp_context_h *context_p)
{
    (void)api_major_version;
    (void)api_minor_version;
    fake_ucp.new_protocols = config->new_protocols;
    EXPECT(params->field_mask & UCP_PARAM_FIELD_FEATURES, "a context needs features");
    MAY_FAIL(FAKE_SETUP);
    *context_p = fake_new(sizeof **context_p);
    **context_p = (struct ucp_context){.card = config->card,
                                       .new_protocols = config->new_protocols,
                                       .weak_fence = config->weak_fence || !config->new_protocols};
    fake_ucp.contexts++;
    fake_ucp.estimated_endpoints =
        params->field_mask & UCP_PARAM_FIELD_ESTIMATED_NUM_EPS ? params->estimated_num_eps : 1;
    return UCS_OK;
}

void ucp_cleanup(ucp_context_h context_p)
{
    EXPECT(!context_p->workers && !context_p->registrations, "a context ends while in use");
    fake_delete(context_p);
}

ucs_status_t ucp_context_query(ucp_context_h context_p, ucp_context_attr_t *attr)
{
    (void)context_p;
    MAY_FAIL(FAKE_SETUP);
    attr->memory_types = UCS_BIT(UCS_MEMORY_TYPE_HOST) | UCS_BIT(fake_ucp.device_type);
    return UCS_OK;
}

void ucp_context_print_info(ucp_context_h context, FILE *stream)
{
    (void)context;
    fprintf(stream, "#      resource 0  :  md 0  dev 0  flags -- %s\n", fake_ucp.resource);
    if (fake_ucp.second_resource)
        fprintf(stream, "#      resource 1  :  md 1  dev 1  flags -- %s\n",
                fake_ucp.second_resource);
    if (fake_ucp.network && fake_ucp.network->has_shared_memory)
        fputs("#      resource 2  :  md 2  dev 2  flags -- posix/memory\n", stream);
    if (fake_ucp.network && fake_ucp.network->has_cma)
        fputs("#      resource 3  :  md 3  dev 2  flags -- cma/memory\n", stream);
}

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                               ucp_worker_h *worker_p)
{
    (void)params;
    MAY_FAIL(FAKE_SETUP);
    ucp_worker_h worker = *worker_p = fake_new(sizeof *worker);
    worker->context = context;
    worker->id = add_entry((entry_t){.worker = worker});
    worker->process = fake_ucp.network ? fake_ucp.network->this_process() : 0;
    worker->event_fd = fake_ucp.network ? fake_ucp.network->open_event() : -1;
    fs_list_init(&worker->stirred);
    fs_list_init(&worker->incoming);
    fs_list_init(&worker->endpoints);
    fs_list_init(&worker->operations);
    fs_list_init(&worker->inbox);
    context->workers++;
    return UCS_OK;
}

void ucp_worker_destroy(ucp_worker_h worker)
{
    EXPECT(!worker->in_callback, "a worker is destroyed in a callback");
    EXPECT(worker->keys == 0, "a key outlives its worker");
    fake_cancel(worker, NULL, UCS_ERR_CANCELED);
    if (fake_ucp.network) {
        FS_LIST_EACH (node, &worker->endpoints)
            fake_wire_cancel(FS_CONTAINER_OF(node, struct ucp_ep, node), UCS_ERR_CANCELED);
        fake_wire_disconnect(worker);
        fake_ucp.network->close_event(worker->event_fd);
    }
    for (fs_list_t *node; (node = fs_list_pop(&worker->endpoints));)
        fake_delete(node);
    for (fs_list_t *node; (node = fs_list_pop(&worker->inbox));)
        fake_delete(node);
    entries[worker->id].worker = NULL;
    worker->context->workers--;
    fake_delete(worker);
}

ucp_worker_h fake_find_worker(uint64_t id)
{
    return id && id <= last_id ? entries[id].worker : NULL;
}

void fake_process_kill(int process)
{
    for (uint64_t id = 1; id <= last_id; id++)
        if (entries[id].worker && entries[id].worker->process == process)
            fake_wire_kill(entries[id].worker);
}

bool fake_worker_lost(uint64_t id)
{
    ucp_worker_h worker = fake_find_worker(id);
    return worker ? worker->cut : id <= last_id;
}

ucs_status_t ucp_worker_get_efd(ucp_worker_h worker, int *fd)
{
    MAY_FAIL(FAKE_SETUP);
    *fd = worker->event_fd;
    return UCS_OK;
}

ucs_status_t ucp_worker_get_address(ucp_worker_h worker, ucp_address_t **address_p,
                                    size_t *address_length_p)
{
    MAY_FAIL(FAKE_SETUP);
    *address_length_p = sizeof worker->id;
    *address_p = memcpy(fake_new(sizeof worker->id), &worker->id, sizeof worker->id);
    return UCS_OK;
}

void ucp_worker_release_address(ucp_worker_h worker, ucp_address_t *address)
{
    (void)worker;
    fake_delete(address);
}

ucs_status_t ucp_worker_set_am_recv_handler(ucp_worker_h worker,
                                            const ucp_am_handler_param_t *param)
{
    MAY_FAIL(FAKE_SETUP);
    worker->handler_id = param->id;
    worker->handler = param->cb;
    worker->handler_arg = param->arg;
    return UCS_OK;
}

ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *ep_p)
{
    EXPECT(!worker->in_callback, "an endpoint is made in a callback");
    MAY_FAIL(FAKE_EP_CREATE);
    ucp_ep_h endpoint = *ep_p = fake_new(sizeof *endpoint);
    endpoint->worker = worker;
    memcpy(&endpoint->remote_id, params->address, sizeof endpoint->remote_id);
    if (params->field_mask & UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE &&
        params->err_mode == UCP_ERR_HANDLING_MODE_PEER)
        endpoint->on_error = params->err_handler;
    fs_list_append(&worker->endpoints, &endpoint->node);
    fs_list_t *lists[] = {&endpoint->operations, &endpoint->waiting, &endpoint->acknowledged,
                          &endpoint->stirred_node, &endpoint->incoming_node};
    for (size_t i = 0; i < FS_COUNT_OF(lists); i++)
        fs_list_init(lists[i]);
    if (fake_ucp.network)
        fake_wire_connect(endpoint);
    return UCS_OK;
}

void ucp_ep_print_info(ucp_ep_h ep, FILE *stream)
{
    const char *resource = ep->shared_memory ? "posix/memory" : fake_ucp.resource;
    bool splits = fake_splits_lanes(ep->worker->context);
    fprintf(stream, "#                 lane[0]:  0:%s.0 md[0] -> md[0]%s am\n", resource,
            splits ? "" : " rma_bw#0");
    if (splits || fake_ucp.second_resource)
        fprintf(stream, "#                 lane[1]:  0:%s.1 md[0] -> md[0] rma_bw#0\n", resource);
}

ucs_status_t ucp_worker_fence(ucp_worker_h worker)
{
    EXPECT(worker->context->weak_fence, "a fence waits for all peers, inside its call");
    worker->fences++;
    return UCS_OK;
}

ucs_status_ptr_t ucp_ep_close_nbx(ucp_ep_h ep, const ucp_request_param_t *param)
{
    EXPECT(!ep->closed && !ep->worker->in_callback, "an endpoint is closed twice or in a callback");
    bool force =
        param->op_attr_mask & UCP_OP_ATTR_FIELD_FLAGS && param->flags & UCP_EP_CLOSE_FLAG_FORCE;
    EXPECT(force, "the fake closes endpoints only by force");
    if (!ep->on_error.cb)
        return UCS_STATUS_PTR(UCS_ERR_INVALID_PARAM);
    ep->failed = true;
    fake_cancel(ep->worker, ep, UCS_ERR_CANCELED);
    ep->closed = true;
    return NULL;
}

static bool card_refuses(void)
{
    const fake_network_t *network = fake_ucp.network;
    return network && network->refusal_odds &&
           random_bits(&fake_ucp.seed) % (uint64_t)network->refusal_odds == 0;
}

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *params,
                         ucp_mem_h *memh_p)
{
    MAY_FAIL(FAKE_MEM_MAP);
    bool on_device = fake_is_on_device(params->address);
    EXPECT(params->field_mask & UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE &&
               (int)params->memory_type ==
                   (on_device ? fake_ucp.device_type : UCS_MEMORY_TYPE_HOST),
           "memory is registered as another type than it is");
    if ((on_device && params->address == fake_ucp.refused_memory) ||
        fake_exceeds_limit(params->length) || card_refuses())
        return UCS_ERR_IO_ERROR;
    ucp_mem_h memory = *memh_p = fake_new(sizeof *memory);
    memory->emulated =
        on_device && (!fake_ucp.cards_reach_devices || params->address == fake_ucp.skipped_memory ||
                      (fake_ucp.second_card_is_blind && context->card == 1));
    memory->id = add_entry((entry_t){.memory = memory});
    memory->bytes = params->length;
    memory->address = params->address;
    fake_ucp.registered_bytes += (int64_t)params->length;
    if (fake_ucp.network && fake_ucp.network->hardware)
        memory->pin = fake_pin(memory->address, memory->bytes);
    context->registrations++;
    return UCS_OK;
}

ucs_status_t ucp_mem_unmap(ucp_context_h context, ucp_mem_h memh)
{
    EXPECT(memh->users == 0, "memory is unmapped while an operation uses it");
    fake_ucp.registered_bytes -= (int64_t)memh->bytes;
    fake_unpin(memh->pin);
    entries[memh->id].memory = NULL;
    context->registrations--;
    fake_delete(memh);
    return UCS_OK;
}

ucp_mem_h fake_find_memory(uint64_t id)
{
    return id && id <= last_id ? entries[id].memory : NULL;
}

typedef struct packed_key {
    uint64_t memory_id;
    uint64_t address;
    uint64_t bytes;
} packed_key_t;

ucs_status_t ucp_rkey_pack(ucp_context_h context, ucp_mem_h memh, void **rkey_buffer_p,
                           size_t *size_p)
{
    (void)context;
    MAY_FAIL(FAKE_RKEY_PACK);
    packed_key_t key = {memh->id, (uintptr_t)memh->address, memh->bytes};
    /* An odd length, as real keys have, unless the part for the cards is missing. */
    *size_p = sizeof key + !memh->emulated;
    *rkey_buffer_p = memcpy(fake_new(*size_p), &key, sizeof key);
    return UCS_OK;
}

void ucp_rkey_buffer_release(void *rkey_buffer)
{
    fake_delete(rkey_buffer);
}

ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h ep, const void *rkey_buffer, ucp_rkey_h *rkey_p)
{
    EXPECT(ep && !ep->closed, "a key is unpacked without an endpoint");
    MAY_FAIL(FAKE_RKEY_UNPACK);
    packed_key_t packed;
    memcpy(&packed, rkey_buffer, sizeof packed);
    *rkey_p = fake_new(sizeof **rkey_p);
    **rkey_p = (struct ucp_rkey){ep, packed.memory_id, packed.address, packed.bytes, 0};
    ep->worker->keys++;
    return UCS_OK;
}

void ucp_rkey_destroy(ucp_rkey_h rkey)
{
    /* An access that is left to the owner has been sent, and needs the key no more. */
    ucp_mem_h memory = fake_find_memory(rkey->memory_id);
    if (memory && memory->emulated)
        fake_cancel(rkey->endpoint->worker, rkey->endpoint, UCS_ERR_CANCELED);
    if (fake_ucp.network && fake_worker_lost(rkey->endpoint->remote_id))
        fake_wire_drop_key(rkey);
    EXPECT(rkey->users == 0, "a key is destroyed while an operation uses it");
    rkey->endpoint->worker->keys--;
    fake_delete(rkey);
}
