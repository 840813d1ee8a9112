/* The barrier and allgather of forked ranks, in anonymous memory that they inherit. */
#ifndef FS_LAUNCH_BOARD_H
#define FS_LAUNCH_BOARD_H

#include "launch/member.h"

typedef struct fs_board fs_board_t;

typedef struct fs_board_member {
    fs_member_t base;
    fs_board_t *board;
} fs_board_member_t;

farside_status_t fs_board_create(int ranks, fs_board_t **board);
void fs_board_destroy(fs_board_t *board);

void fs_board_join(fs_board_t *board, int rank, fs_board_member_t *member);

/* Says that a rank has ended, which fails every barrier that is not yet complete. */
void fs_board_mark_ended(fs_board_t *board, int rank);

#endif
