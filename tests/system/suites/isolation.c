/*
 * Ranks of one host that cannot see each other in /proc keep the direct route, and still tell the
 * living from the dead. Each rank runs its part in a child, which can be isolated as it is made.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/process.h"

/* Several times the period at which holders are checked. */
enum { RANKS = 3, HOLDER = RANKS - 1, LONG_MS = 350 };

static void check_direct_windows(void)
{
    for (world.flavor = ALLOCATE; world.flavor <= SHARED; world.flavor++) {
        window_t w = open_locked(8);
        fetch_word(&w, 1, 0, 0, FARSIDE_OP_SUM);
        settle(&w);
        CHECK_EQ(get_word(&w, 0, 0), RANKS);
        CHECK_EQ(stats_of(&w).direct.operations, 2);
        CHECK_EQ(stats_of(&w).endpoints, 0);
        close_locked(&w);
    }
    world.flavor = ALLOCATE;
}

static void check_slow_holder_keeps_the_lock(const window_t *w)
{
    int64_t value = 7;
    if (world.rank == HOLDER)
        hold_lock(w, FARSIDE_LOCK_EXCLUSIVE, 0);
    barrier();
    if (world.rank == HOLDER) {
        pass_time(LONG_MS);
        put_word(w, &value, 0, 0);
    } else {
        hold_lock(w, FARSIDE_LOCK_SHARED, 0);
        CHECK_EQ(get_word(w, 0, 0), value);
    }
    OK(farside_win_unlock(w->win, 0));
    barrier();
}

static char *operand_page;

static void dawdle_then_supply_operand(int signal)
{
    (void)signal;
    world.board->ranks[world.rank].step = 1;
    usleep(1000 * LONG_MS);
    mprotect(operand_page, 8, PROT_READ);
}

/* Its update has read the old value by then, so one that passed it would be lost. */
static void check_slow_update_stays_atomic(const window_t *w)
{
    OK(farside_win_lock_all(w->win, 0));
    if (world.rank == HOLDER) {
        int64_t old;
        operand_page = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *(int64_t *)(void *)operand_page = 1;
        CHECK_EQ(mprotect(operand_page, 8, PROT_NONE), 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = dawdle_then_supply_operand}, NULL);
        OK(farside_get_accumulate(w->win, operand_page, 1, WORD, &old, 1, WORD, 0, w->at[0] + 8, 1,
                                  WORD, FARSIDE_OP_SUM));
        OK(farside_win_flush(w->win, 0));
        CHECK_EQ(old, 0);
    } else {
        await_step(HOLDER, 1);
        CHECK(fetch_word(w, 1, 0, 1, FARSIDE_OP_SUM) > 0);
    }
    OK(farside_win_unlock_all(w->win));
    barrier();
}

/* Its own forked child outlives it, and must not be taken for it. */
static void check_dead_holder_is_noticed(const window_t *w, bool outlived)
{
    if (world.rank == HOLDER)
        hold_lock(w, FARSIDE_LOCK_EXCLUSIVE, 0);
    barrier();
    if (world.rank == HOLDER && (!outlived || fork() != 0))
        _exit(0);
    if (world.rank == HOLDER) {
        alarm(60);
        while (world.board->ranks[0].step < 2)
            usleep(1000);
        _exit(0);
    }
    if (world.rank == 0)
        FAILS(farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, 0, 0), FARSIDE_ERR_PEER_FAILED,
              "rank 2");
    FAILS(farside_win_free(w->win), FARSIDE_ERR_PEER_FAILED, "rank 2");
    reach_step(2);
}

static void *run_checks(void *unused)
{
    (void)unused;
    check_direct_windows();
    window_t w = open_window(16);
    check_slow_holder_keeps_the_lock(&w);
    check_slow_update_stays_atomic(&w);
    check_dead_holder_is_noticed(&w, getpid() != 1);
    _exit(0);
}

static void run_isolated(int namespaces, void (*before_context)(void), void *(*body)(void *))
{
    int status = -1;
    OK(farside_context_destroy(world.context));
    world.context = NULL;
    if ((namespaces & CLONE_NEWPID) && unshare(CLONE_NEWPID) != 0)
        skip("a PID namespace needs root");
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (unshare(namespaces & ~CLONE_NEWPID) != 0)
            skip("this user may not make namespaces");
        if (before_context)
            before_context();
        world_renew_context(NULL);
        body(NULL);
    }
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
    world.board->finished++;
    _exit(0);
}

static void in_user_namespaces(void)
{
    run_isolated(CLONE_NEWUSER, NULL, run_checks);
}

static void in_pid_namespaces(void)
{
    run_isolated(CLONE_NEWPID, NULL, run_checks);
}

static void in_network_namespaces(void)
{
    set_variable("UCX_TLS", "sysv,self");
    set_variable("UCX_NET_DEVICES", NULL);
    run_isolated(CLONE_NEWNET, NULL, run_checks);
}

static void forbid_dumps(void)
{
    CHECK_EQ(prctl(PR_SET_DUMPABLE, 0), 0);
}

static void when_not_dumpable(void)
{
    run_isolated(0, forbid_dumps, run_checks);
}

static void *outlive_and_check(void *first_thread)
{
    CHECK_EQ(pthread_join(*(pthread_t *)first_thread, NULL), 0);
    return run_checks(NULL);
}

static void *hand_over_and_leave(void *unused)
{
    static pthread_t first, second;
    check_direct_windows();
    first = pthread_self();
    CHECK_EQ(pthread_create(&second, NULL, outlive_and_check, &first), 0);
    /* As pthread_exit, but that would unwind the frames in which the launcher keeps its group. */
    syscall(SYS_exit, 0);
    return unused;
}

static void after_the_first_thread_has_left(void)
{
    run_isolated(0, NULL, hand_over_and_leave);
}

static int count_network_sockets(void)
{
    int count = 0;
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++) {
        struct sockaddr_storage name = {0};
        getsockname(fd, (struct sockaddr *)&name, &(socklen_t){sizeof name});
        count += name.ss_family == AF_INET || name.ss_family == AF_INET6;
    }
    return count;
}

/* Whoever reaches a worker's port can write this process's memory. */
static void one_host_opens_no_port(void)
{
    int before = count_network_sockets();
    const void *address;
    size_t bytes;
    for (world.flavor = 0; world.flavor < FLAVORS; world.flavor++) {
        window_t w = open_locked(8);
        CHECK_EQ(fetch_word(&w, 1, world.next, 0, FARSIDE_OP_SUM), 0);
        CHECK_EQ(count_network_sockets(), before);
        close_locked(&w);
    }
    OK(farside_context_address(world.context, &address, &bytes));
    CHECK(count_network_sockets() > before);
}

static const case_t cases[] = {
    CASE(in_user_namespaces, RANKS, MORTAL),
    CASE(in_pid_namespaces, RANKS, MORTAL),
    CASE(in_network_namespaces, RANKS, MORTAL),
    CASE(when_not_dumpable, RANKS, MORTAL),
    CASE(after_the_first_thread_has_left, RANKS, MORTAL),
    CASE(one_host_opens_no_port, RANKS, ALONE),
};
SUITE(isolation, cases);
