/* The file behind a heap, and the extents that are mapped from it. Not thread-safe. */
#ifndef FS_BASE_HEAP_FILE_H
#define FS_BASE_HEAP_FILE_H

#include "base/list.h"
#include "base/ranges.h"

/* One mapping. Its place in the file is reused once it is gone. */
typedef struct fs_extent {
    fs_range_t range; /* of addresses */
    uint64_t file_offset;
    fs_list_t file_node;
    bool keeps_pages; /* when it is unmapped */
} fs_extent_t;

typedef struct fs_heap_file {
    int fd;          /* -1 until first use, and in a forked child */
    bool inherited;  /* by a forked child, whose new extents are ordinary memory */
    uint64_t bytes;  /* its size, which never shrinks */
    uint64_t in_use; /* by extents */
    size_t extent_count;
    fs_list_t by_offset;
    fs_ranges_t by_address;
} fs_heap_file_t;

void fs_heap_file_init(fs_heap_file_t *file);
void fs_heap_file_close(fs_heap_file_t *file);

/* Maps `bytes`, which are whole pages, of zeros. */
farside_status_t fs_extent_map(fs_heap_file_t *file, fs_extent_t *extent, uint64_t bytes);
void fs_extent_unmap(fs_heap_file_t *file, fs_extent_t *extent);

/* Gives some of its pages back to the system, and tells this process's registration caches. */
void fs_extent_discard(const fs_heap_file_t *file, const fs_extent_t *extent, void *memory,
                       uint64_t bytes);

/* Makes whole pages read as zeros, and makes none resident for that. */
void fs_extent_clear(const fs_heap_file_t *file, const fs_extent_t *extent, void *memory,
                     uint64_t bytes);

/* Maps part of a heap's file, ours or a peer's. Core dumps leave it out. */
farside_status_t fs_map_file(int fd, uint64_t file_offset, uint64_t bytes, void **memory);

/*
 * Tells this process's registration caches that these addresses of a heap may get other pages.
 * They do not hear of a hole that is punched in the file, so a card would keep to the old ones.
 */
void fs_forget_pages(void *memory, uint64_t bytes);

#endif
