/* Private memory on one host, reached by cross-memory attach while its owner is away. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/process.h"

enum { WORDS = 400000, TILE = 1000, AWAY_MS = 20 };

static void need_cross_memory_attach(void)
{
    int64_t word = 0, all[MAX_RANKS];
    allgather(&(int64_t){(intptr_t)&word}, all, 8);
    struct iovec here = {&word, 8}, there = {(void *)(intptr_t)all[world.next], 8};
    all[0] = process_vm_readv(world.board->ranks[world.next].pid, &here, 1, &there, 1, 0);
    allgather(&(int64_t){all[0]}, all, 8);
    for (int rank = 0; rank < world.size; rank++)
        if (all[rank] != 8)
            skip("this system's ptrace rules forbid cross-memory attach");
}

/* The first operation takes the lock, for which the target is needed. */
static window_t open_and_touch(int64_t words)
{
    world.flavor = CREATE_HEAP;
    window_t w = open_locked(8 * words);
    CHECK_EQ(get_word(&w, world.next, 0), 0);
    barrier();
    return w;
}

static void add_tile(const window_t *w, const int64_t *tile, int rank, int64_t word)
{
    OK(farside_accumulate(w->win, tile, TILE, WORD, rank, w->at[rank] + 8 * word, TILE, WORD,
                          FARSIDE_OP_SUM));
}

static void use_each_operation(const window_t *w)
{
    int64_t *out = series(WORDS, 1, 1), *back = series(WORDS, 0, 0), old;
    farside_type_t *every_other = strided(TILE, 2, WORD);
    OK(farside_put_bytes(w->win, out, 8 * WORDS, 1, w->at[1]));
    OK(farside_win_flush(w->win, 1));
    add_tile(w, out, 1, 0);
    OK(farside_win_flush(w->win, 1));
    CHECK_EQ(fetch_word(w, 5, 1, TILE, FARSIDE_OP_SUM), TILE + 1);
    for (int64_t expected = TILE + 5; expected <= TILE + 6; expected++) {
        OK(farside_compare_and_swap(w->win, &(int64_t){TILE + 1}, &expected, &old,
                                    FARSIDE_ELEMENT_INT64, 1, w->at[1] + 8 * TILE));
        OK(farside_win_flush(w->win, 1));
        CHECK_EQ(old, TILE + 6);
    }
    OK(farside_get(w->win, back, 1, every_other, 1, w->at[1], TILE, WORD));
    OK(farside_win_flush(w->win, 1));
    for (int i = 0; i < 2 * TILE; i++)
        CHECK_EQ(back[i], i % 2 ? 0 : i + 2);
    OK(farside_get_bytes(w->win, back, 8 * WORDS, 1, w->at[1]));
    OK(farside_win_flush(w->win, 1));
    CHECK_SERIES(back, TILE, 2, 2);
    CHECK_SERIES(back + TILE, WORDS - TILE, TILE + 1, 1);
    OK(farside_type_free(every_other));
    free(out);
    free(back);
}

static void a_stopped_target_is_not_needed(void)
{
    need_cross_memory_attach();
    window_t w = open_and_touch(WORDS);
    if (world.rank == 0) {
        pass_time(10 * AWAY_MS);
        freeze(1);
        uint64_t before = stats_of(&w).single_copies;
        use_each_operation(&w);
        CHECK_EQ(stats_of(&w).single_copies - before, 7);
        thaw(1);
    }
    barrier();
    close_locked(&w);
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static void a_loop_of_them_lets_the_host_run(void)
{
    enum { READS = 2000 };
    static int calls;
    need_cross_memory_attach();
    world_renew_context(&(farside_context_options_t){
        .struct_size = sizeof(farside_context_options_t), .idle = count_call, .idle_arg = &calls});
    window_t w = open_and_touch(1);
    if (world.rank == 0) {
        pass_time(10 * AWAY_MS);
        freeze(1);
        uint64_t before = stats_of(&w).single_copies;
        calls = 0;
        for (int64_t i = 0, flag; i < READS; i++) {
            farside_request_t *request;
            usleep(1); /* so that they are no burst */
            OK(farside_rget_bytes(w.win, &flag, 8, 1, w.at[1], &request));
            OK(farside_request_wait(request));
        }
        CHECK_EQ(stats_of(&w).single_copies - before, READS);
        CHECK(calls >= 2);
        thaw(1);
    }
    barrier();
    close_locked(&w);
}

static void forbid_cross_memory_attach(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQ(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}),
        0);
}

static void a_refusal_falls_back_in_silence(void)
{
    window_t w = open_and_touch(WORDS);
    if (world.rank == 0) {
        forbid_cross_memory_attach();
        pass_time(AWAY_MS);
        uint64_t before = stats_of(&w).single_copies;
        capture_begin();
        use_each_operation(&w);
        char *logged = capture_end();
        CHECK_EQ(strlen(logged), 0);
        CHECK_EQ(stats_of(&w).single_copies, before);
        free(logged);
    }
    barrier();
    close_locked(&w);
}

/* A transfer of several rounds goes on in frames once its target is back. */
static void a_target_may_return_in_the_middle(void)
{
    enum { ROUNDS = 60 };
    need_cross_memory_attach();
    window_t w = open_and_touch(WORDS);
    if (world.rank == 0) {
        int64_t *out = series(WORDS + ROUNDS, 0, 1), *back = series(WORDS, 0, 0);
        uint64_t before = stats_of(&w).single_copies;
        for (int round = 0; round < ROUNDS; round++) {
            OK(farside_put_bytes(w.win, out + round, 8 * WORDS, 1, w.at[1]));
            OK(farside_get_bytes(w.win, back, 8 * WORDS, 1, w.at[1]));
            OK(farside_win_flush(w.win, 1));
            CHECK_SERIES(back, WORDS, round, 1);
        }
        CHECK(stats_of(&w).single_copies > before);
        free(out);
        free(back);
        reach_step(1);
    }
    while (world.board->ranks[0].step < 1) {
        usleep(300);
        for (int i = 0; i < 2000; i++)
            OK(farside_progress(world.context, NULL));
    }
    close_locked(&w);
}

/* The target comes and goes, so each origin keeps changing between single copies and frames. */
static void updates_stay_atomic_and_in_order(void)
{
    enum { ROUNDS = 1500, START = 300 };
    need_cross_memory_attach();
    window_t w = open_and_touch(2 * TILE + START);
    int64_t *ones = series(TILE, 1, 0), last = -1;
    for (int round = 0; round < ROUNDS; round++) {
        add_tile(&w, ones, 0, START);
        int64_t seen = fetch_word(&w, 0, 0, START + round % TILE, FARSIDE_OP_SUM);
        CHECK(seen > last);
        last = seen;
        if (world.rank == 0 && round % 100 == 0)
            pass_time(3);
        else if (round % 10 == 0)
            usleep(100);
    }
    settle(&w);
    CHECK_SERIES(words_of(&w) + START, TILE, world.rank == 0 ? world.size * ROUNDS : 0, 0);
    uint64_t copies[MAX_RANKS];
    allgather(&(uint64_t){stats_of(&w).single_copies}, copies, 8);
    CHECK(copies[1] + copies[2] > 0);
    free(ones);
    close_locked(&w);
}

/* There are more revocations than the ring holds, and the origin has no thread to read them. */
static void detached_memory_is_not_reached(void)
{
    enum { REGIONS = 100 };
    static int64_t regions[REGIONS][TILE], source[TILE];
    need_cross_memory_attach();
    farside_context_options_t options = {.struct_size = sizeof options,
                                         .flags =
                                             world.rank == 0 ? FARSIDE_CONTEXT_MANUAL_PROGRESS : 0};
    world_renew_context(&options);
    window_t w = {0};
    OK(farside_win_create_dynamic(world.context, &world.group, NULL, &w.win));
    for (int i = 0; i < REGIONS; i++)
        OK(farside_win_attach(w.win, regions[i], sizeof regions[i]));
    OK(farside_win_lock_all(w.win, 0));
    barrier();
    /* The ranks were forked, so they have the same addresses. */
    for (int i = 0; i < REGIONS && world.rank == 0; i++)
        OK(farside_win_route(w.win, 1, (intptr_t)regions[i], &(farside_route_t){0}));
    w.at[1] = (intptr_t)regions;
    CHECK_EQ(get_word(&w, 1, 0), 0);
    barrier();
    if (world.rank == 1) {
        for (int i = 0; i < REGIONS; i++)
            OK(farside_win_detach(w.win, regions[i]));
        reach_step(1);
    } else {
        pass_time(AWAY_MS);
        while (world.board->ranks[1].step < 1)
            OK(farside_progress(world.context, NULL));
        pass_time(AWAY_MS);
        freeze(1);
        memset(source, 1, sizeof source);
        uint64_t before = stats_of(&w).single_copies;
        OK(farside_put_bytes(w.win, source, sizeof source, 1, (intptr_t)regions[REGIONS - 1]));
        CHECK_EQ(stats_of(&w).single_copies, before);
        thaw(1);
        FAILS(farside_win_flush(w.win, 1), FARSIDE_ERR_RANGE, "not attached");
    }
    barrier();
    CHECK_FILLED(regions, 0, sizeof regions);
    OK(farside_win_unlock_all(w.win));
    OK(farside_win_free(w.win));
}

static const case_t cases[] = {
    CASE(a_stopped_target_is_not_needed, 2, ALONE),
    CASE(a_loop_of_them_lets_the_host_run, 2, ALONE),
    CASE(a_refusal_falls_back_in_silence, 2, ALONE),
    CASE(a_target_may_return_in_the_middle, 2, ALONE),
    CASE(updates_stay_atomic_and_in_order, 3, ALONE),
    CASE(detached_memory_is_not_reached, 2, ALONE),
};
SUITE(single_copy, cases);
