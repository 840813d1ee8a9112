#include "net/ucx/tuning.h"

#include <stdio.h>
#include <string.h>

#include "net/ucx/cards.h"

/* Room for our envelope and UCX's headers. */
enum { TCP_SEGMENT = FS_TCP_FRAME + 1024 };

static bool user_has_set(const char *name)
{
    char variable[64];
    snprintf(variable, sizeof variable, "FARSIDE_UCX_%s", name);
    return fs_environment(variable) || fs_environment(variable + strlen("FARSIDE_"));
}

/* Settings may come from a file as well as from variables, and UCX has no query for them. */
static char *print(const ucp_config_t *config)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return NULL;
    ucp_config_print(config, stream, NULL, UCS_CONFIG_PRINT_CONFIG);
    if (fclose(stream) == 0)
        return text;
    free(text);
    return NULL;
}

typedef struct value {
    char text[512];
} value_t;

static value_t value_of(const char *printed, const char *assignment)
{
    value_t value = {"all"};
    const char *at = strstr(printed, assignment);
    if (at)
        sscanf(at + strlen(assignment), "%511[^\n]", value.text);
    return value;
}

/* A list such as "all", "rc,sm" or "^tcp". */
static bool allows(const char *list, bool named)
{
    return strcmp(list, "all") == 0 || (*list == '^') != named;
}

/* A card's name has its port behind a colon, and a network interface's has none. */
static bool names_interface(value_t devices)
{
    char *rest;
    for (char *name = strtok_r(devices.text, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        if (!strchr(name, ':'))
            return true;
    return false;
}

static void guess(fs_tuning_t *tuning, const char *transports, value_t devices)
{
    bool verbs = strstr(transports, "rc") || strstr(transports, "dc") || strstr(transports, "ib");
    tuning->basis = FS_TUNED_BY_GUESS;
    tuning->for_tcp = allows(transports, strstr(transports, "tcp")) &&
                      (*devices.text == '^' || names_interface(devices));
    tuning->for_cards = allows(transports, verbs) && fs_cards_count(FS_SYSFS, devices.text) > 0;
    tuning->old_protocols = tuning->has_choice_of_protocols && tuning->for_cards;
}

/* From 1.19 UCX can mend two ends' different choices of lanes, but only without the weak fence. */
static bool keeps_fence_mode(const fs_tuning_t *tuning, const fs_ucx_t *ucx)
{
    return ucx->release < 114 || (ucx->release >= 119 && !tuning->for_cards);
}

static bool wants_large_segments(void)
{
    return !user_has_set("TCP_TX_SEG_SIZE") && !user_has_set("TCP_RX_SEG_SIZE");
}

static void enlarge_segments(const fs_ucx_t *ucx, ucp_config_t *config)
{
    char bytes[16];
    snprintf(bytes, sizeof bytes, "%d", TCP_SEGMENT);
    ucp_config_modify(config, ucx->release >= 116 ? "TCP_TX_SEG_SIZE" : "TX_SEG_SIZE", bytes);
    ucp_config_modify(config, ucx->release >= 116 ? "TCP_RX_SEG_SIZE" : "RX_SEG_SIZE", bytes);
}

/* The old protocols take the first of equal cards, however far. The new ones would not have. */
static void leave_out_far_cards(fs_tuning_t *tuning, ucp_config_t *config, const char *devices)
{
    char near[2048];
    tuning->leaves_out_cards =
        fs_cards_keep_near(FS_SYSFS, tuning->topology, devices, near, sizeof near);
    if (!tuning->leaves_out_cards)
        return;
    ucp_config_modify(config, "NET_DEVICES", near);
    ucp_config_modify(config, "WARN_INVALID_CONFIG", "n"); /* of interfaces that are down */
}

static bool host_has_other_devices(void)
{
    const char *ours = fs_environment("FARSIDE_UCX_NET_DEVICES");
    const char *hosts = fs_environment("UCX_NET_DEVICES");
    return ours && !(hosts && strcmp(ours, hosts) == 0);
}

farside_status_t fs_tuning_apply(fs_tuning_t *tuning, fs_ucx_t *ucx, ucp_config_t *config)
{
    char *printed = print(config);
    if (!printed)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to read UCX's settings");
    value_t transports = value_of(printed, "UCX_TLS="),
            devices = value_of(printed, "UCX_NET_DEVICES=");
    ucx->new_protocols = strstr(printed, "UCX_PROTO_ENABLE=y");
    free(printed);
    tuning->has_choice_of_protocols = fs_ucx_emulates_gets(ucx) && !user_has_set("PROTO_ENABLE");
    if (tuning->basis == FS_UNTUNED)
        guess(tuning, transports.text, devices);
    /* What rdma.h says of order needs both. Earlier releases have no such choice. */
    if (!keeps_fence_mode(tuning, ucx))
        ucp_config_modify(config, "FENCE_MODE", "weak");
    if (ucx->release >= 116)
        ucp_config_modify(config, "MAX_RMA_RAILS", "1");
    if (tuning->for_tcp && wants_large_segments())
        enlarge_segments(ucx, config);
    if (tuning->old_protocols) {
        ucp_config_modify(config, "PROTO_ENABLE", "n");
        ucx->new_protocols = false;
    }
    if (tuning->old_protocols && tuning->basis == FS_TUNED_BY_GUESS)
        leave_out_far_cards(tuning, config, devices.text);
    ucx->shares_cards = tuning->leaves_out_cards || host_has_other_devices();
    return FARSIDE_OK;
}

static bool tells_of_large_job(const fs_tuning_t *tuning)
{
    return tuning->job_size > FS_MOST_RANKS_ON_RC && !tuning->needs_rc;
}

/* UCX can abort if two ends choose differently, so no size is left to its finer estimates. */
size_t fs_tuning_endpoints(const fs_tuning_t *tuning)
{
    int64_t most = tells_of_large_job(tuning) ? INT64_MAX : FS_RANKS_SURELY_ON_RC;
    return (size_t)fs_min(fs_max(tuning->job_size, 1), most);
}

bool fs_tuning_takes_dc(const fs_tuning_t *tuning, const fs_ucx_t *ucx)
{
    return tells_of_large_job(tuning) && ucx->has_rc && ucx->has_dc && !user_has_set("NUM_EPS");
}

bool fs_tuning_correct(fs_tuning_t *tuning, const fs_ucx_t *ucx)
{
    fs_tuning_t guessed = *tuning;
    tuning->basis = FS_TUNED_BY_SURVEY;
    tuning->leaves_out_cards = false;
    tuning->for_tcp = ucx->has_tcp;
    tuning->for_cards = ucx->has_hardware;
    /* If UCX can use none of the near cards, it may still use the others. */
    tuning->old_protocols =
        guessed.has_choice_of_protocols && (ucx->has_hardware || guessed.leaves_out_cards);
    tuning->needs_rc = tells_of_large_job(tuning) && ucx->has_rc && !ucx->has_dc;
    return tuning->needs_rc || keeps_fence_mode(tuning, ucx) != keeps_fence_mode(&guessed, ucx) ||
           (tuning->for_tcp != guessed.for_tcp && wants_large_segments()) ||
           guessed.old_protocols != (guessed.has_choice_of_protocols && ucx->has_hardware);
}
