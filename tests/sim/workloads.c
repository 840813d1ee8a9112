/* What the model of a cluster runs. Each checks its answers. */
#include "cluster.h"
#include "verdict.h"

#define WORD FARSIDE_TYPE(INT64)

enum { BLOCK = 512 /* words */, PASSES = 2 };

static int64_t choose(const player_t *player, int step, int what, int64_t limit)
{
    random_t random = random_stream((uint64_t)player->rank * STEPS + (uint64_t)step, what);
    return random_below(&random, limit);
}

/* For half the grain to one and a half, so that ranks fall out of step. */
static void compute(player_t *player, const workload_t *workload, int step, int what)
{
    int64_t time = workload->grain / 2 + choose(player, step, -1 - what, workload->grain);
    thread_begin("computing");
    thread_sleep(time);
    player->computed += time;
}

static void fill_with_rank(player_t *player)
{
    for (int i = 0; i < 2 * BLOCK; i++)
        ((int64_t *)player->parts[0])[i] = player->rank;
}

static void subtract_sums(player_t *player, int window)
{
    for (int i = 0; i < BLOCK; i++)
        player->tally -= ((const int64_t *)player->parts[window])[i];
}

/* Global Arrays: draw a task, read pairs of blocks and multiply them, and add the product. */
enum { INPUT, OUTPUT, TICKETS, PAIRS = 4 };

static void read_block(const player_t *player, int owner)
{
    int64_t block[BLOCK];
    MUST(farside_get_accumulate(player->windows[INPUT], NULL, 0, WORD, block, BLOCK, WORD, owner, 0,
                                BLOCK, WORD, FARSIDE_OP_NO_OP));
    MUST(farside_win_flush_local(player->windows[INPUT], owner));
    CHECK(block[0] == owner && block[BLOCK - 1] == owner);
}

static void do_task(player_t *player, const workload_t *workload, int step)
{
    int64_t product[BLOCK] = {1};
    int owner = (int)choose(player, step, 2 * PAIRS, player->ranks);
    MUST(farside_fetch_and_op(player->windows[TICKETS], &(int64_t){1}, &product[1],
                              FARSIDE_ELEMENT_INT64, 0, 0, FARSIDE_OP_SUM));
    MUST(farside_win_flush_local(player->windows[TICKETS], 0));
    for (int pair = 0; pair < PAIRS; pair++) {
        read_block(player, (int)choose(player, step, 2 * pair, player->ranks));
        read_block(player, (int)choose(player, step, 2 * pair + 1, player->ranks));
        compute(player, workload, step, pair);
    }
    MUST(farside_accumulate(player->windows[OUTPUT], product, BLOCK, WORD, owner, 0, BLOCK, WORD,
                            FARSIDE_OP_SUM));
    MUST(farside_win_flush_local(player->windows[OUTPUT], owner));
}

/* Each task has added one, and a ticket of its own. */
static void count_tasks(player_t *player)
{
    int64_t tasks = (int64_t)player->ranks * PASSES * STEPS;
    subtract_sums(player, OUTPUT);
    player->tally += player->rank == 0 ? tasks * (tasks + 1) / 2 : 0;
}

/* A block to each of four neighbours on a torus, between fences. Two sets of halos take turns. */
static void exchange_halos(player_t *player, const workload_t *workload, int step)
{
    enum { ROW = RANKS_PER_HOST / 2 };
    static const int shifts[] = {1, -1, ROW, -ROW};
    int64_t face[BLOCK], *halos = player->parts[0], first = step % 2 * 4;
    for (int i = 0; i < BLOCK; i++)
        face[i] = player->rank * STEPS + step;
    if (step == 0)
        MUST(farside_win_fence(player->windows[0], 0));
    for (int side = 0; side < 4; side++)
        MUST(farside_put(player->windows[0], face, BLOCK, WORD,
                         (player->rank + ROW * player->ranks + shifts[side]) % player->ranks,
                         (first + side) * BLOCK, BLOCK, WORD));
    MUST(farside_win_fence(player->windows[0], 0));
    for (int side = 0; side < 4; side++)
        CHECK_EQ(halos[(first + side + 1) * BLOCK - 1],
                 (player->rank + ROW * player->ranks - shifts[side]) % player->ranks * STEPS +
                     step);
    compute(player, workload, step, 0);
}

static void update_at_random(player_t *player, const workload_t *workload, int step)
{
    enum { UPDATES = 16 };
    static const int64_t one = 1;
    for (int i = 0; i < UPDATES; i++) {
        int64_t place = choose(player, step, i, (int64_t)player->ranks * BLOCK);
        MUST(farside_accumulate(player->windows[0], &one, 1, WORD, (int)(place / BLOCK),
                                place % BLOCK, 1, WORD, FARSIDE_OP_SUM));
    }
    MUST(farside_win_flush_all(player->windows[0]));
    player->tally += UPDATES;
    compute(player, workload, step, 0);
}

static void count_additions(player_t *player)
{
    subtract_sums(player, 0);
}

static void add_under_lock(player_t *player, int target)
{
    farside_win_t *win = player->windows[0];
    int64_t count;
    MUST(farside_win_lock(win, FARSIDE_LOCK_EXCLUSIVE, target, 0));
    MUST(farside_get_bytes(win, &count, sizeof count, target, 0));
    MUST(farside_win_flush_local(win, target));
    count++;
    MUST(farside_put_bytes(win, &count, sizeof count, target, 0));
    MUST(farside_win_unlock(win, target));
    player->tally++;
}

static void take_any_lock(player_t *player, const workload_t *workload, int step)
{
    add_under_lock(player, (int)choose(player, step, 0, player->ranks));
    compute(player, workload, step, 0);
}

/* The ranks that have one place on their hosts share a lock. */
static void take_contended_lock(player_t *player, const workload_t *workload, int step)
{
    int place = player->rank % machine.per_host, hosts = player->ranks / machine.per_host;
    add_under_lock(player, place % hosts * machine.per_host + place);
    compute(player, workload, step, 0);
}

static void get_every_other_word(player_t *player, const workload_t *workload, int step)
{
    int64_t block[BLOCK];
    int owner = (int)choose(player, step, 0, player->ranks);
    farside_type_t *type;
    MUST(farside_type_vector(BLOCK, 1, 2 * sizeof *block, WORD, &type));
    MUST(farside_get(player->windows[0], block, BLOCK, WORD, owner, 0, 1, type));
    MUST(farside_win_flush(player->windows[0], owner));
    MUST(farside_type_free(type));
    CHECK(block[0] == owner && block[BLOCK - 1] == owner);
    compute(player, workload, step, 0);
}

const workload_t workloads[] = {
    {"Task loop, 25 us",
     {2 * BLOCK, BLOCK, 1},
     true,
     25 * FS_MICROSECOND,
     do_task,
     fill_with_rank,
     count_tasks},
    {"Task loop, 100 us",
     {2 * BLOCK, BLOCK, 1},
     true,
     100 * FS_MICROSECOND,
     do_task,
     fill_with_rank,
     count_tasks},
    {"Task loop, 400 us",
     {2 * BLOCK, BLOCK, 1},
     true,
     400 * FS_MICROSECOND,
     do_task,
     fill_with_rank,
     count_tasks},
    {"Strided gets",
     {2 * BLOCK},
     true,
     100 * FS_MICROSECOND,
     get_every_other_word,
     fill_with_rank,
     NULL},
    {"Halo exchange", {8 * BLOCK}, false, 100 * FS_MICROSECOND, exchange_halos, NULL, NULL},
    {"Random updates",
     {BLOCK},
     true,
     100 * FS_MICROSECOND,
     update_at_random,
     NULL,
     count_additions},
    {"Random locks", {BLOCK}, false, 100 * FS_MICROSECOND, take_any_lock, NULL, count_additions},
    {"Contended lock",
     {BLOCK},
     false,
     100 * FS_MICROSECOND,
     take_contended_lock,
     NULL,
     count_additions},
};
const int workload_count = FS_COUNT_OF(workloads);
