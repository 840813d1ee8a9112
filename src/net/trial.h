/*
 * Whether transfers of one size to one peer are faster as single copies or in frames. That differs
 * by a factor of two either way between processors, so now and then a few real transfers are timed:
 * first as copies, and then in frames, which win as soon as one of them is no slower.
 */
#ifndef FS_NET_TRIAL_H
#define FS_NET_TRIAL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    FS_TRIAL_LEAST_BYTES = 2 << 10, /* below, the system call alone takes as long as frames */
    FS_TRIAL_SIZES = 10,            /* by powers of two from there */
    FS_TRIAL_SAMPLES = 3            /* each way */
};

/* All zero, it starts with a trial. */
typedef struct fs_trial {
    uint32_t mebibyte_ns; /* of its fastest copy */
    uint16_t rest;        /* transfers until the next trial */
    uint8_t samples;
    uint8_t repeats : 7; /* of the verdict */
    bool copies_won : 1;
} fs_trial_t;

int fs_trial_size(int64_t bytes);

/* Once for each transfer, before it is asked about. */
static inline void fs_trial_count(fs_trial_t *trial)
{
    trial->rest -= trial->rest > 0;
}

static inline bool fs_trial_wants_copy(const fs_trial_t *trial)
{
    return trial->rest ? trial->copies_won : trial->samples < FS_TRIAL_SAMPLES;
}

static inline bool fs_trial_wants_race(const fs_trial_t *trial)
{
    return !trial->rest && trial->samples >= FS_TRIAL_SAMPLES;
}

void fs_trial_note_copy(fs_trial_t *trial, int64_t bytes, int64_t time);

/* The time in which frames must move so many bytes to win a race. */
int64_t fs_trial_time_to_beat(const fs_trial_t *trial, int64_t bytes);

void fs_trial_note_race(fs_trial_t *trial, bool frames_won);

#endif
