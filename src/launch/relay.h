/*
 * An allgather through a window. PMIx sends all of a process's keys again with each new one, so a
 * long series of gathers through it takes quadratic time.
 */
#ifndef FS_LAUNCH_RELAY_H
#define FS_LAUNCH_RELAY_H

#include <farside/farside.h>

typedef struct fs_relay {
    farside_context_t *context;
    farside_win_t *win; /* null unless it is open */
    char *slots;        /* one for each rank, from our own on */
    size_t slot_bytes;
    int rank;
    int size;
} fs_relay_t;

/* Collective, through the group's own allgather. It opens on all ranks, or on none. */
void fs_relay_open(fs_relay_t *relay, const farside_group_t *group);
void fs_relay_close(fs_relay_t *relay);

farside_status_t fs_relay_gather(const fs_relay_t *relay, const void *mine, void *all,
                                 size_t bytes);

#endif
