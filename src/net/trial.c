#include "net/trial.h"

#include "base/compiler.h"

/* The rest doubles while the verdict stays the same. */
enum { SHORTEST_REST = 16, MOST_DOUBLINGS = 5 };

int fs_trial_size(int64_t bytes)
{
    int size = 0;
    while (size < FS_TRIAL_SIZES - 1 && bytes >= (int64_t)FS_TRIAL_LEAST_BYTES << (size + 1))
        size++;
    return size;
}

void fs_trial_note_copy(fs_trial_t *trial, int64_t bytes, int64_t time)
{
    if (trial->rest || trial->samples >= FS_TRIAL_SAMPLES)
        return;
    /* Disturbances only ever lengthen a sample. */
    int64_t best = trial->samples++ ? trial->mebibyte_ns : UINT32_MAX;
    trial->mebibyte_ns = (uint32_t)fs_min(best, (fs_min(time, UINT32_MAX) << 20) / bytes);
}

int64_t fs_trial_time_to_beat(const fs_trial_t *trial, int64_t bytes)
{
    return (int64_t)((double)trial->mebibyte_ns * (double)bytes / (1 << 20));
}

void fs_trial_note_race(fs_trial_t *trial, bool frames_won)
{
    if (!fs_trial_wants_race(trial) || (!frames_won && ++trial->samples < 2 * FS_TRIAL_SAMPLES))
        return;
    bool repeated = trial->copies_won != frames_won;
    int repeats = repeated ? (int)fs_min(trial->repeats + 1, MOST_DOUBLINGS) : 0;
    *trial = (fs_trial_t){
        .rest = SHORTEST_REST << repeats, .repeats = repeats, .copies_won = !frames_won};
}
