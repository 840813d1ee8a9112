#include "cluster.h"

#include <inttypes.h>

#include "allocations.h"
#include "setup.h"
#include "verdict.h"

/* Sums over the ranks, for the second pass. */
typedef struct figures {
    int64_t time;
    int64_t computed;
    int64_t waits;
    int64_t messages;
    int64_t connections;
    int64_t bytes;
} figures_t;

enum { BEGUN, WARMED_UP, TIMED, ENDED, BARRIERS };

static struct {
    const workload_t *workload;
    host_t *hosts;
    host_t **host_list;
    struct gather *gathers;
    latch_t barriers[BARRIERS];
    figures_t sum;
    int64_t tally;
} run;

static setup_t cluster_of(int ranks, const char *routes)
{
    enum { WAKE_UP = 30, LATENCY = 1 };
    int per_host = (int)fs_min(RANKS_PER_HOST, ranks / 2);
    return (setup_t){.seed = 1,
                     .ranks = ranks,
                     .cards = 1,
                     .ucx_version = 19,
                     .machine = {ranks, per_host, RANKS_PER_HOST, .l2_bytes = 1 << 20,
                                 .step_time = 5, .longest_turn = 64,
                                 .wake_time = WAKE_UP * FS_MICROSECOND, .watchful_time = FS_SECOND,
                                 .environment = {"FARSIDE_GPU=off", "FARSIDE_REPORT=on", routes}},
                     .network = {ranks, per_host, .hardware = true, .has_shared_memory = true,
                                 .has_cma = true, .latency = LATENCY * FS_MICROSECOND,
                                 .bytes_per_microsecond = 25000, .gap = 10, .retry_time = FS_SECOND,
                                 .queue_depth = 256}};
}

static void add_figures(const player_t *player, const host_t *host, int sign)
{
    farside_stats_t stats = {.struct_size = sizeof stats};
    OK(farside_context_stats(host->context, &stats));
    run.sum.time += sign * virtual_now;
    run.sum.computed += sign * player->computed;
    run.sum.waits += sign * (int64_t)stats.waits;
    run.sum.messages += sign * (int64_t)stats.frames_sent;
    run.sum.connections += sign > 0 ? (int64_t)stats.endpoints : 0;
    run.sum.bytes += sign > 0 ? processes[player->rank].bytes : 0;
}

static void take_steps(player_t *player)
{
    for (int step = 0; step < STEPS; step++) {
        run.workload->step(player, run.workload, step);
        note_progress();
    }
}

static void open_windows(player_t *player, seat_t *seat)
{
    farside_group_t group = host_group(seat, false);
    for (int i = 0; i < WORKLOAD_WINDOWS && run.workload->words[i]; i++) {
        MUST(farside_win_allocate(seat->host->context, &group, 8 * run.workload->words[i], 8, NULL,
                                  &player->parts[i], &player->windows[i]));
        if (run.workload->locks_all)
            MUST(farside_win_lock_all(player->windows[i], 0));
    }
}

/* A rank that is through goes on computing, so the others gain nothing from its wait. */
static void *play(void *arg)
{
    const workload_t *workload = run.workload;
    player_t player = {((process_t *)arg)->index, .ranks = machine.processes};
    host_t *host = &run.hosts[player.rank];
    seat_t seat = {host, run.host_list, player.rank, player.ranks, &run.gathers};
    host_start(host, 0, false);
    open_windows(&player, &seat);
    if (workload->begin)
        workload->begin(&player);
    host_barrier(&run.barriers[BEGUN], host);
    take_steps(&player);
    host_barrier(&run.barriers[WARMED_UP], host);
    add_figures(&player, host, -1);
    take_steps(&player);
    add_figures(&player, host, 1);
    host_barrier(&run.barriers[TIMED], host);
    for (int i = 0; i < WORKLOAD_WINDOWS && workload->locks_all && player.windows[i]; i++)
        MUST(farside_win_unlock_all(player.windows[i]));
    host_barrier(&run.barriers[ENDED], host);
    if (workload->end)
        workload->end(&player);
    run.tally += player.tally;
    for (int i = 0; i < WORKLOAD_WINDOWS && player.windows[i]; i++)
        MUST(farside_win_free(player.windows[i]));
    MUST(farside_context_destroy(host->context));
    return NULL;
}

static figures_t measure(const workload_t *workload, int ranks, const char *routes)
{
    setup_t setup = cluster_of(ranks, routes);
    setup_start(&setup);
    memset(&run, 0, sizeof run);
    run.workload = workload;
    run.hosts = untracked_alloc(ranks * sizeof *run.hosts);
    run.host_list = untracked_alloc(ranks * sizeof *run.host_list);
    for (int i = 0; i < BARRIERS; i++)
        latch_init(&run.barriers[i], ranks);
    for (int i = 0; i < ranks; i++) {
        run.host_list[i] = &run.hosts[i];
        thread_start(&processes[i], "the main thread", play, &processes[i]);
    }
    world.deadline = 0;
    note_progress();
    if (!machine_run(&world.deadline))
        report_hang();
    CHECK_EQ(run.tally, 0);
    return run.sum;
}

static void print_row(const char *name, const char *routes, figures_t sum, int ranks)
{
    double steps = (double)ranks * STEPS;
    printf("| %s | %s | %.0f | %.1f | %.1f | %.1f | %.0f | %.0f |\n", name, routes,
           (double)sum.time / steps / FS_MICROSECOND,
           (double)(sum.time - sum.computed) / steps / FS_MICROSECOND, (double)sum.waits / steps,
           (double)sum.messages / steps, (double)sum.connections / ranks,
           (double)sum.bytes / ranks / 1024);
    fflush(stdout);
}

void cluster_report(int ranks)
{
    setup_t setup = cluster_of(ranks, NULL);
    printf("%d ranks, %d on a host. A card has a latency of %" PRId64 " ns, and moves %" PRId64
           " GB or %" PRId64 " million operations a second. A thread wakes in %" PRId64 " us.\n\n",
           ranks, setup.machine.per_host, setup.network.latency,
           setup.network.bytes_per_microsecond / 1000, FS_MICROSECOND / setup.network.gap,
           setup.machine.wake_time / FS_MICROSECOND);
    puts("| Workload | Routes | Step, us | In calls, us | Round trips | Messages | Connections | "
         "KiB |\n"
         "|---|---|--:|--:|--:|--:|--:|--:|");
    for (const workload_t *each = workloads; each < workloads + workload_count; each++) {
        print_row(each->name, "all", measure(each, ranks, "FARSIDE_ROUTES=direct,rdma,frames"),
                  ranks);
        print_row("", "frames", measure(each, ranks, "FARSIDE_ROUTES=direct,frames"), ranks);
    }
}
