/*
 * What is known of a group's addresses. Ranks of this host are peers from the start. If there are
 * others, one table for the host has all addresses, and in a large group they become peers on first
 * use. Windows of the same group share a directory, and a few are kept for windows to come.
 */
#ifndef FS_RMA_CORE_DIRECTORY_H
#define FS_RMA_CORE_DIRECTORY_H

#include "rma/core/context.h"

typedef struct fs_directory {
    fs_list_t node;    /* while a new window may use it; the latest used comes last */
    uint64_t shape;    /* the group's size and our rank */
    uint64_t group;    /* a hash of its contexts */
    uint64_t instance; /* equal on all ranks that filled it in together; never zero */
    size_t users;
    char *table; /* null if no rank needs UCX */
    size_t stride;
    void *mapped; /* if the table lies in another rank's heap */
    size_t mapped_bytes;
} fs_directory_t;

/* The latest of that shape, for the caller to release; or null. */
fs_directory_t *fs_directory_find(farside_context_t *context, uint64_t shape);

/* Makes a peer of a rank in the table. */
farside_status_t fs_directory_learn(fs_net_t *net, const fs_directory_t *directory, int rank,
                                    fs_peer_t **peer);

/* Offers it to later windows. */
void fs_directory_keep(farside_context_t *context, fs_directory_t *directory);

/* It takes null too. */
void fs_directory_release(farside_context_t *context, fs_directory_t *directory);

void fs_directories_free(farside_context_t *context);

#endif
