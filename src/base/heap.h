/*
 * Memory that other processes on the host can map. All of it lies in one sparse, nameless file,
 * which they open through /proc: it vanishes with its last user, however that one dies, and the
 * kernel keeps other users out. Not thread-safe.
 */
#ifndef FS_BASE_HEAP_H
#define FS_BASE_HEAP_H

#include "base/list.h"
#include "base/ranges.h"
#include "base/topology.h"

/* Where a byte of the heap lies. A peer maps whole extents, and keeps them for later windows. */
typedef struct fs_share {
    uint64_t extent_offset; /* in the file; never reused */
    uint64_t extent_bytes;  /* zero for memory outside the heap */
    uint64_t offset;        /* in the extent */
} fs_share_t;

/* Blocks of 64 bytes, 128 bytes and so on to 32 MiB are recycled; larger ones are not. */
enum { FS_HEAP_CLASSES = 20 };

typedef struct fs_heap {
    int fd; /* -1 until first use */
    uint64_t file_bytes;
    const fs_topology_t *topology;
    fs_ranges_t extents;
    fs_list_t with_room[FS_HEAP_CLASSES];
    uint64_t idle_bytes[FS_HEAP_CLASSES]; /* in extents with no block in use */
} fs_heap_t;

void fs_heap_init(fs_heap_t *heap, const fs_topology_t *topology);
void fs_heap_destroy(fs_heap_t *heap);

/* `alignment` is zero or a power of two. */
farside_status_t fs_heap_alloc(fs_heap_t *heap, uint64_t bytes, uint64_t alignment, void **memory);

/* Returns false for a pointer that is not allocated here. */
bool fs_heap_free(fs_heap_t *heap, void *memory);

/* Extends the file by whole pages of zeros that the caller maps itself. */
farside_status_t fs_heap_extend(fs_heap_t *heap, uint64_t bytes, uint64_t *file_offset);

fs_share_t fs_heap_share(fs_heap_t *heap, const void *memory, uint64_t bytes);

/* Maps part of a heap's file, ours or a peer's. */
farside_status_t fs_map_file(int fd, uint64_t file_offset, uint64_t bytes, void **memory);

/* The kernel would map any size of shared memory, and kill the process when it is touched. */
farside_status_t fs_check_machine_holds(uint64_t bytes);

size_t fs_page_bytes(void);

#endif
