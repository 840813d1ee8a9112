/* Forked ranks: what they can do, how they end, and that nothing of them is left. */
#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rank.h"

#include <cmocka.h>

enum { RANKS = 3 };

/* Where ranks leave word for the test. */
static struct notes {
    atomic_int pids[RANKS];
    int processors[RANKS];
    farside_status_t statuses[RANKS];
    char messages[RANKS][256];
} * notes;

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

/* Every launch must leave no child, no descriptor and no blocked signal. */
static farside_status_t launch(farside_launch_options_t options, farside_rank_main_t rank_main)
{
    options.struct_size = sizeof options;
    memset(notes, 0, sizeof *notes);
    int descriptors = count_descriptors();
    farside_status_t status = farside_launch(&options, rank_main, NULL);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    assert_int_equal(count_descriptors(), descriptors);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGCHLD));
    return status;
}

#define LAUNCH(rank_main, ...) launch((farside_launch_options_t){__VA_ARGS__}, rank_main)

static void assert_mentions(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}

static int note_pid(const farside_group_t *group, void *arg)
{
    (void)arg;
    notes->pids[group->rank] = getpid();
    return 0;
}

static int hang(const farside_group_t *group, void *arg)
{
    note_pid(group, arg);
    while (pause())
        continue;
    return 0;
}

static int one_fails_and_the_rest_hang(const farside_group_t *group, void *arg)
{
    return group->rank == 1 ? 7 : hang(group, arg);
}

static int one_dies_and_the_rest_meet(const farside_group_t *group, void *arg)
{
    (void)arg;
    if (group->rank == 2)
        raise(SIGKILL);
    notes->statuses[group->rank] = farside_launch_barrier(group);
    snprintf(notes->messages[group->rank], sizeof *notes->messages, "%s", farside_last_error());
    return 0;
}

static int outlive_a_failure(const farside_group_t *group, void *arg)
{
    if (group->rank == 0)
        return 256; /* which as an exit status would be success */
    usleep(1300000);
    return note_pid(group, arg);
}

static int note_processors(const farside_group_t *group, void *arg)
{
    (void)arg;
    cpu_set_t set;
    REQUIRE(sched_getaffinity(0, sizeof set, &set) == 0);
    while (!CPU_ISSET(notes->processors[group->rank], &set))
        notes->processors[group->rank]++;
    return 0;
}

static void allgather_works_on_any_number_of_ranks(void **state)
{
    (void)state;
    for (int ranks = 1; ranks <= 8; ranks += ranks + 1)
        assert_int_equal(LAUNCH(gather_many_sizes, .ranks = ranks), FARSIDE_OK);
}

static void unequal_sizes_are_an_error(void **state)
{
    (void)state;
    assert_int_equal(LAUNCH(gather_unequal_sizes, .ranks = RANKS), FARSIDE_OK);
}

static void a_waiting_rank_runs_its_idle_callback(void **state)
{
    (void)state;
    assert_int_equal(LAUNCH(idle_while_waiting, .ranks = 2), FARSIDE_OK);
}

static void the_default_is_two_ranks(void **state)
{
    (void)state;
    assert_int_equal(LAUNCH(note_pid, .flags = FARSIDE_LAUNCH_JOIN), FARSIDE_OK);
    assert_true(notes->pids[0] && notes->pids[1] && notes->pids[0] != notes->pids[1]);
    assert_int_equal(notes->pids[2], 0);
}

static void a_failing_rank_is_named_and_ends_the_others(void **state)
{
    (void)state;
    assert_int_equal(LAUNCH(one_fails_and_the_rest_hang, .ranks = RANKS), FARSIDE_ERR_HOST);
    assert_mentions(farside_last_error(), "rank 1 exited with status 7");
}

static void a_dead_rank_fails_the_barrier(void **state)
{
    (void)state;
    assert_int_equal(
        LAUNCH(one_dies_and_the_rest_meet, .ranks = RANKS, .flags = FARSIDE_LAUNCH_KEEP_GOING),
        FARSIDE_ERR_HOST);
    assert_mentions(farside_last_error(), "rank 2 was killed by signal 9");
    for (int rank = 0; rank < 2; rank++) {
        assert_int_equal(notes->statuses[rank], FARSIDE_ERR_PEER_FAILED);
        assert_mentions(notes->messages[rank], "rank 2");
    }
}

static void survivors_can_be_left_to_finish(void **state)
{
    (void)state;
    assert_int_equal(LAUNCH(outlive_a_failure, .flags = FARSIDE_LAUNCH_KEEP_GOING),
                     FARSIDE_ERR_HOST);
    assert_int_not_equal(notes->pids[1], 0);
}

static void a_timeout_ends_all_ranks(void **state)
{
    (void)state;
    assert_int_equal(LAUNCH(hang, .ranks = RANKS, .timeout_seconds = 1), FARSIDE_ERR_HOST);
    assert_mentions(farside_last_error(), "timed out after 1 s");
}

static void ranks_die_with_their_launcher(void **state)
{
    (void)state;
    memset(notes, 0, sizeof *notes);
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    fflush(NULL);
    pid_t launcher = fork();
    assert_true(launcher >= 0);
    if (launcher == 0)
        _exit((int)farside_launch(NULL, hang, NULL));
    while (!notes->pids[0] || !notes->pids[1])
        usleep(1000);
    kill(launcher, SIGKILL);
    assert_int_equal(waitpid(launcher, NULL, 0), launcher);
    for (int rank = 0; rank < 2; rank++) {
        int how;
        assert_int_equal(waitpid(notes->pids[rank], &how, 0), notes->pids[rank]);
        assert_true(WIFSIGNALED(how) && WTERMSIG(how) == SIGKILL);
    }
}

static void an_ignored_sigchld_hides_no_failure(void **state)
{
    (void)state;
    signal(SIGCHLD, SIG_IGN);
    farside_status_t status = LAUNCH(one_dies_and_the_rest_meet, .ranks = RANKS);
    assert_true(signal(SIGCHLD, SIG_DFL) == SIG_IGN);
    assert_int_equal(status, FARSIDE_ERR_HOST);
}

static void pinned_ranks_get_different_processors(void **state)
{
    (void)state;
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    assert_int_equal(LAUNCH(note_processors, .flags = FARSIDE_LAUNCH_PIN), FARSIDE_OK);
    assert_true(CPU_ISSET(notes->processors[0], &allowed));
    assert_true(CPU_ISSET(notes->processors[1], &allowed));
    assert_int_equal(notes->processors[0] != notes->processors[1], CPU_COUNT(&allowed) > 1);
}

static void a_launcher_without_pmix_is_refused(void **state)
{
    (void)state;
    setenv("PMI_SIZE", "1", 1);
    assert_false(farside_launch_is_managed());
    setenv("PMI_SIZE", "4", 1);
    assert_true(farside_launch_is_managed());
    assert_int_equal(LAUNCH(note_pid, .flags = FARSIDE_LAUNCH_JOIN), FARSIDE_ERR_UNSUPPORTED);
    assert_mentions(farside_last_error(), "--mpi=pmix");
    assert_int_equal(LAUNCH(note_pid, .ranks = 1), FARSIDE_OK);
    unsetenv("PMI_SIZE");
}

static void bad_arguments_start_nothing(void **state)
{
    (void)state;
    assert_int_equal(LAUNCH(NULL, .ranks = 1), FARSIDE_ERR_ARG);
    assert_int_equal(LAUNCH(hang, .ranks = -1), FARSIDE_ERR_ARG);
    assert_int_equal(LAUNCH(hang, .ranks = FARSIDE_LAUNCH_MAX_RANKS + 1), FARSIDE_ERR_ARG);
    assert_int_equal(LAUNCH(hang, .timeout_seconds = -1), FARSIDE_ERR_ARG);
    assert_int_equal(LAUNCH(hang, .flags = UINT64_C(1) << 40), FARSIDE_ERR_ARG);
    assert_int_equal(farside_launch_barrier(NULL), FARSIDE_ERR_ARG);
    assert_int_equal(farside_launch_barrier(&(farside_group_t){0}), FARSIDE_ERR_ARG);
    assert_int_equal(farside_launch_pmix_version(NULL), FARSIDE_ERR_ARG);
}

int main(void)
{
    notes = mmap(NULL, sizeof *notes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (notes == MAP_FAILED)
        return EXIT_FAILURE;
    /* These tests may themselves run inside a cluster's job. */
    unsetenv("PMIX_RANK");
    unsetenv("PMI_SIZE");
    unsetenv("SLURM_STEP_NUM_TASKS");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allgather_works_on_any_number_of_ranks),
        cmocka_unit_test(unequal_sizes_are_an_error),
        cmocka_unit_test(a_waiting_rank_runs_its_idle_callback),
        cmocka_unit_test(the_default_is_two_ranks),
        cmocka_unit_test(a_failing_rank_is_named_and_ends_the_others),
        cmocka_unit_test(a_dead_rank_fails_the_barrier),
        cmocka_unit_test(survivors_can_be_left_to_finish),
        cmocka_unit_test(a_timeout_ends_all_ranks),
        cmocka_unit_test(ranks_die_with_their_launcher),
        cmocka_unit_test(an_ignored_sigchld_hides_no_failure),
        cmocka_unit_test(pinned_ranks_get_different_processors),
        cmocka_unit_test(a_launcher_without_pmix_is_refused),
        cmocka_unit_test(bad_arguments_start_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
