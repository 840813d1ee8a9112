/* The choice between single copies and frames, on made-up machines. */
#include "net/trial.h"
#include "unit.h"

enum { BYTES = 16 << 10, TRANSFERS = 10000, LONGEST_REST = 512 };

/* Returns whether it went as a copy. */
static bool transfer(fs_trial_t *trial, int64_t copy_time, int64_t frames_time)
{
    fs_trial_count(trial);
    if (fs_trial_wants_copy(trial)) {
        fs_trial_note_copy(trial, BYTES, copy_time);
        return true;
    }
    if (fs_trial_wants_race(trial))
        fs_trial_note_race(trial, frames_time < fs_trial_time_to_beat(trial, BYTES));
    return false;
}

static int copies_among(int transfers, fs_trial_t *trial, int64_t copy_time, int64_t frames_time)
{
    int copies = 0;
    while (transfers--)
        copies += transfer(trial, copy_time, frames_time);
    return copies;
}

static void the_slower_way_takes_one_percent(void **state)
{
    (void)state;
    assert_in_range(copies_among(TRANSFERS, &(fs_trial_t){0}, 6000, 3000), 1, TRANSFERS / 100);
    assert_in_range(TRANSFERS - copies_among(TRANSFERS, &(fs_trial_t){0}, 3000, 6000), 1,
                    TRANSFERS / 100);
}

static void the_choice_follows_a_change(void **state)
{
    (void)state;
    fs_trial_t trial = {0};
    for (int turn = 0; turn < 4; turn++) {
        int64_t frames_time = turn % 2 ? 2000 : 4000;
        copies_among(LONGEST_REST + 2 * FS_TRIAL_SAMPLES, &trial, 3000, frames_time);
        int copies = copies_among(TRANSFERS, &trial, 3000, frames_time);
        assert_true((turn % 2 ? copies : TRANSFERS - copies) <= TRANSFERS / 100);
    }
}

static void disturbed_samples_decide_nothing(void **state)
{
    (void)state;
    const int64_t long_time = 100000000000;
    for (int frames_time = 2000; frames_time <= 4000; frames_time += 2000) {
        fs_trial_t trial = {0};
        for (int i = 0; i < FS_TRIAL_SAMPLES; i++)
            assert_true(transfer(&trial, i == 1 ? 3000 : long_time, 0));
        for (int i = 1; i <= FS_TRIAL_SAMPLES; i++)
            assert_false(transfer(&trial, 0, i == FS_TRIAL_SAMPLES ? frames_time : long_time));
        assert_int_equal(transfer(&trial, 3000, frames_time), frames_time > 3000);
    }
}

static void every_size_has_a_trial(void **state)
{
    (void)state;
    assert_int_equal(fs_trial_size(4095), 0);
    assert_int_equal(fs_trial_size(4096), 1);
    assert_int_equal(fs_trial_size(INT64_MAX), FS_TRIAL_SIZES - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_slower_way_takes_one_percent),
        cmocka_unit_test(the_choice_follows_a_change),
        cmocka_unit_test(disturbed_samples_decide_nothing),
        cmocka_unit_test(every_size_has_a_trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
