#include "launch/relay.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"

enum { WINDOW_BYTES = 1 << 20, SMALLEST_SLOT = 64 };

static bool is_true_everywhere(const farside_group_t *group, bool mine, bool *all)
{
    return group->allgather(group->arg, &mine, all, sizeof mine) == 0 &&
           !memchr(all, false, (size_t)group->size);
}

void fs_relay_open(fs_relay_t *relay, const farside_group_t *group)
{
    *relay = (fs_relay_t){.slot_bytes = (size_t)fs_max(WINDOW_BYTES / group->size, SMALLEST_SLOT),
                          .rank = group->rank,
                          .size = group->size};
    farside_context_options_t manual = {sizeof manual, .flags = FARSIDE_CONTEXT_MANUAL_PROGRESS};
    bool ready = farside_context_create(&manual, &relay->context) == FARSIDE_OK;
    bool *all = malloc((size_t)group->size);
    void *slots;
    if (is_true_everywhere(group, ready, all) &&
        farside_win_allocate(relay->context, group, (int64_t)relay->slot_bytes * group->size,
                             (int64_t)relay->slot_bytes, NULL, &slots, &relay->win) == FARSIDE_OK)
        relay->slots = slots;
    free(all);
}

void fs_relay_close(fs_relay_t *relay)
{
    if (relay->win)
        (void)farside_win_free(relay->win);
    if (relay->context)
        (void)farside_context_destroy(relay->context);
}

/* Bruck's algorithm: each round doubles the slots that a rank has. */
static farside_status_t spread(const fs_relay_t *relay, size_t bytes)
{
    farside_status_t status = farside_win_fence(relay->win, 0);
    for (int64_t have = 1; have < relay->size && status == FARSIDE_OK; have *= 2) {
        int64_t slots = fs_min(have, relay->size - have);
        status = farside_put_bytes(relay->win, relay->slots,
                                   (slots - 1) * (int64_t)relay->slot_bytes + (int64_t)bytes,
                                   (int)((relay->rank + relay->size - have) % relay->size), have);
        if (status == FARSIDE_OK)
            status = farside_win_fence(relay->win, 0);
    }
    return status;
}

/* A slot starts with the length of the whole, so that all see it if two disagree. */
farside_status_t fs_relay_gather(const fs_relay_t *relay, const void *mine, void *all, size_t bytes)
{
    for (size_t done = 0, piece; done < bytes; done += piece) {
        piece =
            (size_t)fs_min((int64_t)(bytes - done), (int64_t)(relay->slot_bytes - sizeof bytes));
        memcpy(mempcpy(relay->slots, &bytes, sizeof bytes), (const char *)mine + done, piece);
        farside_status_t status = spread(relay, sizeof bytes + piece);
        if (status != FARSIDE_OK)
            return status;
        for (int i = 0; i < relay->size; i++) {
            const char *slot = relay->slots + (size_t)i * relay->slot_bytes;
            size_t rank = ((size_t)relay->rank + (size_t)i) % (size_t)relay->size, theirs;
            memcpy(&theirs, slot, sizeof theirs);
            if (theirs != bytes)
                return FS_FAIL(FARSIDE_ERR_SIZE,
                               "rank %d gathers %zu bytes, but rank %zu gathers %zu", relay->rank,
                               bytes, rank, theirs);
            memcpy((char *)all + rank * bytes + done, slot + sizeof bytes, piece);
        }
    }
    return FARSIDE_OK;
}
