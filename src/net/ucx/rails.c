#include "net/ucx/rails.h"

#include <stdlib.h>

#include "net/ucx/ucx.h"

/* A read that UCX leaves to the owner never ends, and only a timeout can tell. */
#define FIRST_READ_PATIENCE (500 * FS_MILLISECOND)
#define PATIENCE (20 * FS_SECOND)

/* Two workers, since UCX lets one reach its own memory without a card. */
enum { READER, OWNER, WORKERS };

/* One word on the host, by which the two connect, and the one that matters. */
enum { ON_HOST, WANTED, WORDS };

typedef struct rail {
    ucp_context_h context;
    ucp_worker_h workers[WORKERS];
    ucp_ep_h endpoint;
    void *words[WORDS];
    ucp_mem_h registrations[WORDS];
    ucp_rkey_h keys[WORDS];
    size_t key_bytes[WORDS];
    ucs_status_ptr_t request; /* null unless a read is under way */
    uint64_t host_word, result;
} rail_t;

struct fs_rails {
    int count;
    rail_t each[];
};

static farside_status_t open_context(rail_t *rail, const char *card)
{
    ucp_config_t *config;
    farside_status_t status =
        fs_ucx_check(ucp_config_read("FARSIDE", NULL, &config), "ucp_config_read");
    if (status != FARSIDE_OK)
        return status;
    ucp_config_modify(config, "NET_DEVICES", card);
    ucp_config_modify(config, "TLS", "^self,sm,cuda_ipc,rocm_ipc");
    ucp_config_modify(config, "WARN_INVALID_CONFIG", "n"); /* some of those may not exist */
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_RMA};
    ucp_context_h context;
    status = fs_ucx_check(ucp_init(&params, config, &context), "ucp_init");
    ucp_config_release(config);
    rail->context = status == FARSIDE_OK ? context : NULL;
    return status;
}

static farside_status_t connect_workers(rail_t *rail)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    for (int i = 0; i < WORKERS; i++) {
        ucp_worker_h worker;
        ucs_status_t created = ucp_worker_create(rail->context, &params, &worker);
        if (created != UCS_OK)
            return fs_ucx_check(created, "ucp_worker_create");
        rail->workers[i] = worker;
    }
    ucp_address_t *address;
    size_t bytes;
    farside_status_t status = fs_ucx_check(
        ucp_worker_get_address(rail->workers[OWNER], &address, &bytes), "ucp_worker_get_address");
    if (status != FARSIDE_OK)
        return status;
    ucp_ep_params_t to = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address};
    status =
        fs_ucx_check(ucp_ep_create(rail->workers[READER], &to, &rail->endpoint), "ucp_ep_create");
    ucp_worker_release_address(rail->workers[OWNER], address);
    return status;
}

static farside_status_t expose(rail_t *rail, int word, void *address, fs_memory_kind_t kind)
{
    ucp_mem_map_params_t params = fs_ucx_mapping_of(address, sizeof rail->result, kind);
    ucp_mem_h registration;
    ucp_rkey_h key;
    void *packed;
    ucs_status_t result = ucp_mem_map(rail->context, &params, &registration);
    if (result != UCS_OK)
        return fs_ucx_check(result, "ucp_mem_map");
    rail->words[word] = address;
    rail->registrations[word] = registration;
    if ((result = ucp_rkey_pack(rail->context, registration, &packed, &rail->key_bytes[word])) !=
        UCS_OK)
        return fs_ucx_check(result, "ucp_rkey_pack");
    if ((result = ucp_ep_rkey_unpack(rail->endpoint, packed, &key)) == UCS_OK)
        rail->keys[word] = key;
    ucp_rkey_buffer_release(packed);
    return fs_ucx_check(result, "ucp_ep_rkey_unpack");
}

static farside_status_t start_read(rail_t *rail, int word)
{
    if (rail->request)
        return FS_FAIL(FARSIDE_ERR_NETWORK, "an earlier read through a card has not ended");
    ucs_status_ptr_t request =
        ucp_get_nbx(rail->endpoint, &rail->result, sizeof rail->result,
                    (uintptr_t)rail->words[word], rail->keys[word], &(ucp_request_param_t){0});
    if (UCS_PTR_IS_ERR(request))
        return fs_ucx_check(UCS_PTR_STATUS(request), "ucp_get_nbx");
    rail->request = request;
    return FARSIDE_OK;
}

static farside_status_t finish_read(rail_t *rail, bool owner_helps, int64_t patience)
{
    if (!rail->request)
        return FARSIDE_OK;
    ucs_status_t result;
    int64_t deadline = fs_now() + patience;
    for (bool late = false; (result = ucp_request_check_status(rail->request)) == UCS_INPROGRESS;) {
        if (late)
            return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "the card does not read the memory by itself");
        late = fs_now() > deadline;
        if (owner_helps)
            ucp_worker_progress(rail->workers[OWNER]);
        late &= ucp_worker_progress(rail->workers[READER]) == 0;
    }
    ucp_request_free(rail->request);
    rail->request = NULL;
    return fs_ucx_check(result, "a read through a card");
}

static farside_status_t read_word(rail_t *rail, int word, bool owner_helps)
{
    farside_status_t status = start_read(rail, word);
    return status == FARSIDE_OK
               ? finish_read(rail, owner_helps, owner_helps ? PATIENCE : FIRST_READ_PATIENCE)
               : status;
}

/* Until the handshake is over, any read needs the owner. */
static farside_status_t complete_handshake(rail_t *rail)
{
    farside_status_t status = read_word(rail, ON_HOST, true);
    if (status != FARSIDE_OK)
        return status;
    ucs_status_ptr_t flush = ucp_ep_flush_nbx(rail->endpoint, &(ucp_request_param_t){0});
    if (UCS_PTR_IS_ERR(flush))
        return fs_ucx_check(UCS_PTR_STATUS(flush), "ucp_ep_flush_nbx");
    rail->request = flush;
    return finish_read(rail, true, PATIENCE);
}

static farside_status_t open_rail(rail_t *rail, const char *card, void *word, fs_memory_kind_t kind)
{
    farside_status_t status = open_context(rail, card);
    if (status == FARSIDE_OK)
        status = connect_workers(rail);
    if (status == FARSIDE_OK)
        status = expose(rail, ON_HOST, &rail->host_word, FS_MEMORY_HOST);
    if (status == FARSIDE_OK)
        status = complete_handshake(rail);
    if (status == FARSIDE_OK)
        status = expose(rail, WANTED, word, kind);
    if (status == FARSIDE_OK)
        status = read_word(rail, WANTED, false);
    return status == FARSIDE_OK
               ? status
               : FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "%s: %s", card, farside_last_error());
}

/* The owner is not polled again, since serving a read of device memory could end the process. */
static void close_rail(rail_t *rail)
{
    if (rail->request)
        ucp_request_free(rail->request);
    for (int i = 0; i < WORDS; i++)
        if (rail->keys[i])
            ucp_rkey_destroy(rail->keys[i]);
    for (int i = 0; i < WORKERS; i++)
        if (rail->workers[i])
            ucp_worker_destroy(rail->workers[i]);
    for (int i = 0; i < WORDS; i++)
        if (rail->registrations[i])
            ucp_mem_unmap(rail->context, rail->registrations[i]);
    if (rail->context)
        ucp_cleanup(rail->context);
}

void fs_rails_close(fs_rails_t *rails)
{
    for (int i = 0; rails && i < rails->count; i++)
        close_rail(&rails->each[i]);
    free(rails);
}

/* UCX has left the card out of the key, and the read to the owner. */
static bool takes_no_such_memory(const rail_t *rail)
{
    return rail->keys[WANTED] && rail->request &&
           rail->key_bytes[WANTED] < rail->key_bytes[ON_HOST];
}

static farside_status_t add_rail(fs_rails_t *rails, const char *card, void *word,
                                 fs_memory_kind_t kind)
{
    rail_t *rail = &rails->each[rails->count];
    farside_status_t status = open_rail(rail, card, word, kind);
    if (status == FARSIDE_OK) {
        rails->count++;
        return status;
    }
    bool is_harmless = takes_no_such_memory(rail);
    close_rail(rail);
    *rail = (rail_t){0};
    return is_harmless ? FARSIDE_OK
                       : FS_FAIL(status, "%s; FARSIDE_UCX_NET_DEVICES can leave that card out",
                                 farside_last_error());
}

farside_status_t fs_rails_open(const fs_ucx_t *ucx, void *word, fs_memory_kind_t kind,
                               fs_rails_t **opened)
{
    if (ucx->card_count == 0 || ucx->card_count > FS_MOST_CARDS)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "there are %d cards", ucx->card_count);
    fs_rails_t *rails = calloc(1, sizeof *rails + (size_t)ucx->card_count * sizeof(rail_t));
    if (!rails)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to read through the cards");
    farside_status_t status = FARSIDE_OK;
    for (int i = 0; i < ucx->card_count && status == FARSIDE_OK; i++)
        status = add_rail(rails, ucx->cards[i], word, kind);
    if (status == FARSIDE_OK && rails->count == 0)
        status = FS_FAIL(FARSIDE_ERR_UNSUPPORTED,
                         "%s, nor does another; is the kernel's peer-memory or dma-buf support on?",
                         farside_last_error());
    if (status == FARSIDE_OK)
        *opened = rails;
    else
        fs_rails_close(rails);
    return status;
}

farside_status_t fs_rails_read(fs_rails_t *rails)
{
    fs_fault_t first = {0};
    for (int i = 0; i < rails->count; i++)
        fs_fault_keep(&first, start_read(&rails->each[i], WANTED));
    for (int i = 0; i < rails->count; i++)
        fs_fault_keep(&first, finish_read(&rails->each[i], true, PATIENCE));
    return fs_fault_take(&first);
}
