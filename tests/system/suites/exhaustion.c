/* Making a window fails on one rank: it fails on all, with that rank's cause, and can be redone. */
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/harness.h"

enum { RANKS = 3, UNLUCKY = 1 };

static bool unlucky(void)
{
    return world.rank == UNLUCKY;
}

static void check_windows_still_work(void)
{
    window_t w = open_locked(8);
    CHECK_EQ(fetch_word(&w, 1, world.next, 0, FARSIDE_OP_SUM), 0);
    close_locked(&w);
}

static farside_status_t try_allocate(int64_t bytes, int64_t unit, farside_win_options_t options)
{
    window_t w = {0};
    options.struct_size = sizeof options;
    farside_status_t status =
        (world.flavor == SHARED ? farside_win_allocate_shared : farside_win_allocate)(
            world.context, &world.group, bytes, unit, &options, &w.base, &w.win);
    CHECK(status == FARSIDE_OK || (!w.win && !w.base));
    return status;
}

static void one_rank_asks_too_much(void)
{
    const farside_win_options_t usual = {0};
    for (world.flavor = ALLOCATE; world.flavor <= (with(WITH_HOSTS) ? ALLOCATE : SHARED);
         world.flavor++) {
        FAILS(try_allocate(unlucky() ? (int64_t)1 << 60 : 8, 1, usual), FARSIDE_ERR_NO_MEMORY,
              "farside_win_allocate", "rank ");
        FAILS(try_allocate(unlucky() ? -5 : 8, 1, usual), FARSIDE_ERR_ARG, "rank 1", "-5");
        FAILS(try_allocate(8, unlucky() ? -3 : 1, usual), FARSIDE_ERR_ARG, "rank 1", "-3");
        FAILS(try_allocate(8, 1, (farside_win_options_t){.alignment = unlucky() ? 24 : 0}),
              FARSIDE_ERR_ARG, "rank 1", "24");
        FAILS(try_allocate(
                  8, 1, (farside_win_options_t){.counters = FARSIDE_MAX_COUNTERS * unlucky() + 1}),
              FARSIDE_ERR_LIMIT, "rank 1", "16777217");
        check_windows_still_work();
    }
}

static void one_rank_exposes_null(void)
{
    int64_t word;
    farside_win_t *win;
    FAILS(
        farside_win_create(world.context, &world.group, unlucky() ? NULL : &word, 8, 1, NULL, &win),
        FARSIDE_ERR_ARG, "farside_win_create", "rank 1");
    check_windows_still_work();
}

static int refuse_to_gather(void *arg, const void *mine, void *all, size_t bytes)
{
    (void)arg, (void)mine, (void)all, (void)bytes;
    return 17;
}

static void the_host_cannot_gather(void)
{
    farside_group_t broken = world.group;
    farside_win_t *win;
    broken.allgather = refuse_to_gather;
    FAILS(farside_win_create_dynamic(world.context, &broken, NULL, &win), FARSIDE_ERR_HOST,
          "farside_win_create_dynamic", "allgather");
    check_windows_still_work();
}

static rlim_t set_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    CHECK_EQ(getrlimit(resource, &limit), 0);
    rlim_t before = limit.rlim_cur;
    limit.rlim_cur = value;
    if (unlucky())
        CHECK_EQ(setrlimit(resource, &limit), 0);
    return before;
}

static void check_all_fail_alike(farside_status_t status, const char *cause)
{
    farside_status_t all[MAX_RANKS];
    CHECK(status != FARSIDE_OK);
    FAILS(status, status, "rank 1", cause);
    allgather(&status, all, sizeof status);
    CHECK_EQ(all[UNLUCKY], status);
}

/* A limit on file sizes stands in for shared memory that is full. */
static void shared_memory_runs_out(void)
{
    check_windows_still_work();
    rlim_t usual = set_limit(RLIMIT_FSIZE, 16 * MIB);
    check_all_fail_alike(try_allocate(256 * MIB, 1, (farside_win_options_t){0}), "ulimit -f");
    set_limit(RLIMIT_FSIZE, usual);
    check_windows_still_work();
}

static void descriptors_run_out(void)
{
    rlim_t usual = set_limit(RLIMIT_NOFILE, 0);
    farside_status_t status = try_allocate(8, 1, (farside_win_options_t){0});
    set_limit(RLIMIT_NOFILE, usual);
    check_all_fail_alike(status, "farside_win_allocate");
    check_windows_still_work();
}

/* Root may otherwise lock any amount. */
static void drop_right_to_lock_memory(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    CHECK_EQ(syscall(SYS_capget, &header, sets), 0);
    sets[0].effective &= ~(1U << CAP_IPC_LOCK);
    CHECK_EQ(syscall(SYS_capset, &header, sets), 0);
}

static void locked_memory_runs_out(void)
{
    /* The kernel refuses a verbs device to a process whose rights changed after it opened that. */
    OK(farside_context_destroy(world.context));
    world.context = NULL;
    CHECK_EQ(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}), 0);
    drop_right_to_lock_memory();
    world_renew_context(NULL);
    check_windows_still_work();
    rlim_t usual = set_limit(RLIMIT_MEMLOCK, 64 * KIB);
    check_all_fail_alike(try_allocate(64 * MIB, 1, (farside_win_options_t){0}), "ucp_mem_map");
    set_limit(RLIMIT_MEMLOCK, usual);
    check_windows_still_work();
}

static const case_t cases[] = {
    CASE(one_rank_asks_too_much, RANKS),
    CASE(one_rank_exposes_null, RANKS),
    CASE(the_host_cannot_gather, RANKS),
    CASE(shared_memory_runs_out, RANKS, ALONE),
    CASE(descriptors_run_out, RANKS, ALONE),
    CASE(locked_memory_runs_out, RANKS, ALONE, .only = WITH_VERBS),
};
SUITE(exhaustion, cases);
