#include "net/ucx/ucx.h"

#include <fenv.h>
#include <stdio.h>
#include <string.h>

farside_status_t fs_ucx_error(ucs_status_t status, const char *call)
{
    fs_set_error("%s failed: %s", call, ucs_status_string(status));
    if (status == UCS_ERR_NO_MEMORY)
        return FARSIDE_ERR_NO_MEMORY;
    if (status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_NOT_CONNECTED ||
        status == UCS_ERR_CANCELED || UCS_IS_ENDPOINT_ERROR(status))
        return FARSIDE_ERR_PEER_FAILED;
    return FARSIDE_ERR_NETWORK;
}

/* UCX prints a resource as "transport/device", after a space or a colon. */
static bool names_transport(const char *text, const char *prefix)
{
    for (const char *at = text; (at = strstr(at, prefix)); at++)
        if ((at == text || at[-1] == ' ' || at[-1] == ':') && at[strcspn(at, "/ \n")] == '/')
            return true;
    return false;
}

bool fs_ucx_names_hardware(const char *text)
{
    static const char *const hardware[] = {"rc_verbs", "rc_mlx5", "dc_", "srd", "ugni_rdma"};
    for (size_t i = 0; i < FS_COUNT_OF(hardware); i++)
        if (names_transport(text, hardware[i]))
            return true;
    return false;
}

/* Returns its place, which may be beyond the room. */
static int note_card(fs_ucx_t *ucx, const char *card)
{
    for (int i = 0; i < fs_min(ucx->card_count, FS_MOST_CARDS); i++)
        if (strcmp(ucx->cards[i], card) == 0)
            return i;
    if (ucx->card_count < FS_MOST_CARDS)
        snprintf(ucx->cards[ucx->card_count], sizeof *ucx->cards, "%s", card);
    return ucx->card_count++;
}

/* Plain verbs also drive Soft-RoCE and Omni-Path, whose drivers copy with the processor. */
static bool names_dma(const char *resource)
{
    return strstr(resource, "_mlx5/") || names_transport(resource, "srd");
}

static void list_transports(fs_ucx_t *ucx, char *text)
{
    size_t used = 0;
    char *rest;
    uint64_t with_dma = 0;
    ucx->transports[0] = '\0';
    ucx->card_count = 0;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *name = strrchr(line, ' ');
        if (!strstr(line, " resource ") || !name)
            continue;
        int card =
            fs_ucx_names_hardware(name) ? note_card(ucx, strchr(name, '/') + 1) : FS_MOST_CARDS;
        if (card < FS_MOST_CARDS && names_dma(name))
            with_dma |= UINT64_C(1) << card;
        if (used < sizeof ucx->transports)
            used += (size_t)snprintf(ucx->transports + used, sizeof ucx->transports - used, "%s",
                                     name + (used == 0));
    }
    ucx->has_only_dma = __builtin_popcountll(with_dma) == ucx->card_count;
}

/* UCX has no query for the transports of a context, but it prints them. */
static farside_status_t survey(fs_ucx_t *ucx)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return FS_FAIL_ERRNO("cannot list UCX's transports");
    ucp_context_print_info(ucx->context, stream);
    if (fclose(stream) != 0 || !text) {
        free(text);
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to list UCX's transports");
    }
    ucx->has_tcp = names_transport(text, "tcp");
    ucx->has_shared_memory = names_transport(text, "posix") || names_transport(text, "sysv");
    ucx->has_cma = names_transport(text, "cma");
    ucx->lacks_events = names_transport(text, "srd");
    ucx->has_dc = names_transport(text, "dc_");
    ucx->has_rc = names_transport(text, "rc_");
    ucx->has_hardware = fs_ucx_names_hardware(text);
    list_transports(ucx, text);
    free(text);
    return FARSIDE_OK;
}

static farside_status_t open_context(fs_ucx_t *ucx, fs_tuning_t *tuning)
{
    ucp_config_t *config;
    farside_status_t status =
        fs_ucx_check(ucp_config_read("FARSIDE", NULL, &config), "ucp_config_read");
    if (status != FARSIDE_OK)
        return status;
    /* Told nothing, UCX would give each pair of ranks queues of their own, in any job. */
    ucp_params_t params = {
        .field_mask =
            UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_NAME | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .features = UCP_FEATURE_RMA | UCP_FEATURE_AM | UCP_FEATURE_WAKEUP,
        .estimated_num_eps = fs_tuning_endpoints(tuning),
        .name = "farside",
    };
    status = fs_tuning_apply(tuning, ucx, config);
    if (status == FARSIDE_OK)
        status = fs_ucx_check(ucp_init(&params, config, &ucx->context), "ucp_init");
    ucp_config_release(config);
    if (status != FARSIDE_OK)
        ucx->context = NULL;
    return status == FARSIDE_OK ? survey(ucx) : status;
}

/* Only a context tells what UCX offers, and making one opens every card. So we guess first. */
static farside_status_t open_tuned_context(fs_ucx_t *ucx, const fs_topology_t *topology,
                                           int64_t job_size)
{
    fs_tuning_t tuning = {topology, job_size, .basis = FS_UNTUNED};
    farside_status_t status = open_context(ucx, &tuning);
    if (status == FARSIDE_OK && fs_tuning_correct(&tuning, ucx)) {
        ucp_cleanup(ucx->context);
        ucx->context = NULL;
        status = open_context(ucx, &tuning);
    }
    ucx->takes_dc = fs_tuning_takes_dc(&tuning, ucx);
    return status;
}

static farside_status_t query_memory_types(fs_ucx_t *ucx)
{
    ucp_context_attr_t offers = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    farside_status_t status =
        fs_ucx_check(ucp_context_query(ucx->context, &offers), "ucp_context_query");
    ucx->memory_types = offers.memory_types;
    return status;
}

/* UCX's estimates raise floating-point exceptions, which the program may trap or report. */
farside_status_t fs_ucx_start(fs_ucx_t *ucx, const fs_topology_t *topology, int64_t job_size)
{
    unsigned major, minor, release;
    ucp_get_version(&major, &minor, &release);
    *ucx = (fs_ucx_t){.event_fd = -1, .release = 100 * major + minor};
    fenv_t programs;
    feholdexcept(&programs);
    farside_status_t status = open_tuned_context(ucx, topology, job_size);
    fesetenv(&programs);
    return status == FARSIDE_OK ? query_memory_types(ucx) : status;
}

void fs_ucx_stop(fs_ucx_t *ucx)
{
    if (ucx->context)
        ucp_cleanup(ucx->context);
    *ucx = (fs_ucx_t){0};
}

farside_status_t fs_ucx_start_worker(fs_ucx_t *ucx)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_worker_h worker;
    fenv_t programs;
    feholdexcept(&programs);
    farside_status_t status =
        fs_ucx_check(ucp_worker_create(ucx->context, &params, &worker), "ucp_worker_create");
    fesetenv(&programs);
    if (status != FARSIDE_OK)
        return status;
    ucx->worker = worker;
    return fs_ucx_check(ucp_worker_get_efd(worker, &ucx->event_fd), "ucp_worker_get_efd");
}

void fs_ucx_stop_worker(fs_ucx_t *ucx)
{
    if (ucx->worker)
        ucp_worker_destroy(ucx->worker);
    ucx->worker = NULL;
    ucx->event_fd = -1;
}

farside_status_t fs_ucx_extend_address(const fs_ucx_t *ucx, const fs_address_t *own,
                                       fs_address_t **made)
{
    ucp_address_t *worker;
    size_t bytes;
    farside_status_t status = fs_ucx_check(ucp_worker_get_address(ucx->worker, &worker, &bytes),
                                           "ucp_worker_get_address");
    if (status != FARSIDE_OK)
        return status;
    fs_address_t *address = NULL;
    if (sizeof *address + bytes > FARSIDE_MAX_ADDRESS_BYTES)
        status =
            FS_FAIL(FARSIDE_ERR_LIMIT,
                    "UCX's address has %zu bytes; name fewer devices in UCX_NET_DEVICES", bytes);
    else if (!(address = malloc(sizeof *address + bytes)))
        status = FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for this context's address");
    if (address) {
        *address = *own;
        address->bytes = (uint32_t)(sizeof *address + bytes);
        memcpy(address + 1, worker, bytes);
        *made = address;
    }
    ucp_worker_release_address(ucx->worker, worker);
    return status;
}
