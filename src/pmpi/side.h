/*
 * One side of an all-to-all, in farside's terms. If it is on a device and the host cannot take
 * that, the host's request is made on a mirror: host memory with the same layout.
 */
#ifndef FS_PMPI_SIDE_H
#define FS_PMPI_SIDE_H

#include <farside/exchange.h>

typedef struct fs_side {
    void *base;
    int count;
    farside_exchange_block_t *blocks; /* one for each rank; it owns their types */
    int64_t lower, upper;             /* the range that they span */
    void *mirror;                     /* of that range; or null */
} fs_side_t;

/* These return an error class. */
int fs_side_add_mirror(fs_side_t *side);
int fs_side_to_mirror(const fs_side_t *side);
int fs_side_from_mirror(const fs_side_t *side);

/* The buffer to give to the host. */
void *fs_side_for_host(const fs_side_t *side);

void fs_side_drop_mirror(fs_side_t *side);
void fs_side_destroy(fs_side_t *side);

#endif
