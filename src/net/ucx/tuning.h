/* What farside changes in the settings of its UCX context. Some of it depends on the transports. */
#ifndef FS_NET_UCX_TUNING_H
#define FS_NET_UCX_TUNING_H

#include <ucp/api/ucp.h>

#include "net/state.h"

/* A frame of this size is one TCP segment. It is fixed, as both ends must agree. */
enum { FS_TCP_FRAME = 256 << 10 };

/*
 * Before 1.19 the new protocols have no RDMA read on an endpoint that reports errors, and leave
 * each get to the target's processor. The old ones have both.
 */
static inline bool fs_ucx_emulates_gets(const fs_ucx_t *ucx)
{
    return ucx->new_protocols && ucx->release < 119;
}

/* It starts with nothing but the first two. */
typedef struct fs_tuning {
    const fs_topology_t *topology;
    int64_t job_size;
    enum { FS_UNTUNED, FS_TUNED_BY_GUESS, FS_TUNED_BY_SURVEY } basis;
    bool for_tcp; /* UCX warns of settings for a transport that it does not use */
    bool for_cards;
    bool old_protocols; /* for cards, if `has_choice_of_protocols` */
    bool has_choice_of_protocols;
    bool leaves_out_cards;
    bool needs_rc; /* told of a large job, UCX would take UD, which has no puts and gets */
} fs_tuning_t;

/* What UCX is told of the job's size, and whether that makes it choose DC. */
size_t fs_tuning_endpoints(const fs_tuning_t *tuning);
bool fs_tuning_takes_dc(const fs_tuning_t *tuning, const fs_ucx_t *ucx);

/* The first time, it guesses the transports. It sets `new_protocols` and `shares_cards`. */
farside_status_t fs_tuning_apply(fs_tuning_t *tuning, fs_ucx_t *ucx, ucp_config_t *config);

/* After the survey of a context: whether the guess was wrong, so that another is needed. */
bool fs_tuning_correct(fs_tuning_t *tuning, const fs_ucx_t *ucx);

#endif
