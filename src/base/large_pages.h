/*
 * Large pages for a heap's file, which Linux seldom gives by itself. MADV_COLLAPSE makes one, but
 * it also makes all of that resident. So a thread follows the program as that fills a new block in
 * order, and collapses each piece whose beginning has just been touched, or on a busy host the two
 * after it. The page then lies on the node of that touch, and a block that is left alone or used
 * sparsely costs no more.
 */
#ifndef FS_BASE_LARGE_PAGES_H
#define FS_BASE_LARGE_PAGES_H

#include <pthread.h>

#include "base/list.h"
#include "base/ranges.h"

enum {
    FS_LARGE_PAGE = 2 << 20,
    FS_WORTH_LARGE_PAGES = 8 << 20 /* a block's two ends and first piece stay in small ones */
};

typedef struct fs_follower {
    pthread_mutex_t mutex;
    pthread_mutex_t collapsing; /* held during each collapse */
    pthread_cond_t changed;
    fs_list_t sweeps;
    pthread_t thread;
    bool running;
    bool joinable;
} fs_follower_t;

void fs_follower_init(fs_follower_t *follower);
void fs_follower_destroy(fs_follower_t *follower);

/* For a block that is untouched. If anything fails, it keeps its small pages. */
void fs_follow(fs_follower_t *follower, void *block, uint64_t bytes);

/* Before a block is freed. */
void fs_unfollow(fs_follower_t *follower, const void *block);

/* As mmap of a shared file, at an address at which its large pages can be mapped whole. */
void *fs_map_for_large_pages(int fd, uint64_t file_offset, uint64_t bytes);

#endif
