/* What farside says about itself: stalls, settings and counters. */
#include "support/harness.h"
#include "support/process.h"

#define CHECK_SAYS(text, part) \
    if (!strstr(text, part)) \
    FAIL("\"%s\" is not in: %s", part, text)

static void check_one_line(const char *text)
{
    const char *end = strchr(text, '\n');
    if (!end || end[1])
        FAIL("this is not one line: %s", text);
}

/* Rank 0 waits; rank 1 relents only well after that has been logged. */
static void stall(const window_t *w, const char *subject, void (*wait)(const window_t *),
                  void (*relent)(const window_t *))
{
    if (world.rank == 0)
        capture_begin();
    barrier();
    if (world.rank == 1) {
        while (!has_logged(0))
            pass_time(10);
        pass_time(500);
        relent(w);
    } else {
        wait(w);
        char *log = capture_end();
        check_one_line(log);
        CHECK_SAYS(log, "rank 1");
        CHECK_SAYS(log, subject);
        free(log);
    }
    barrier();
}

static void fence(const window_t *w)
{
    OK(farside_win_fence(w->win, FARSIDE_MODE_NOSUCCEED));
}

static void lock(const window_t *w)
{
    hold_lock(w, FARSIDE_LOCK_EXCLUSIVE, 1);
}

static void unlock(const window_t *w)
{
    OK(farside_win_unlock(w->win, 1));
}

static void expose(const window_t *w)
{
    OK(farside_win_post(w->win, &world.next, 1, 0));
    OK(farside_win_wait(w->win));
}

static void visit(const window_t *w)
{
    OK(farside_win_start(w->win, &world.next, 1, 0));
    OK(farside_win_complete(w->win));
}

static void stall_is_logged_once(void)
{
    world_set("FARSIDE_STALL_TIME", "200ms");
    window_t w = open_window(8);
    stall(&w, "fence", fence, fence);
    stall(&w, "complete", expose, visit);
    if (world.rank == 1)
        lock(&w);
    stall(&w, "lock", lock, unlock);
    if (world.rank == 0)
        unlock(&w);
    close_window(&w);
}

static void bad_setting_names_itself(void)
{
    farside_context_t *context;
    set_variable("FARSIDE_FRAME_SIZE", "lots");
    FAILS(farside_context_create(NULL, &context), FARSIDE_ERR_SETTING, "FARSIDE_FRAME_SIZE", "lots",
          "takes");
    set_variable("FARSIDE_FRAME_SIZE", " 64 k ");
    set_variable("FARSIDE_GPU", "YES");
    OK(farside_context_create(NULL, &context));
    OK(farside_context_destroy(context));
}

static void bad_ucx_setting_is_an_error(void)
{
    window_t w;
    world_set("FARSIDE_UCX_MAX_RNDV_RAILS", world.rank == 1 ? "many" : NULL);
    FAILS(farside_win_allocate(world.context, &world.group, 8, 1, NULL, &w.base, &w.win),
          FARSIDE_ERR_NETWORK, "farside_win_allocate", "rank 1");
}

static void counters_are_printed_at_the_end(void)
{
    static const char *const totals[] = {"total: windows=2 direct=6 rdma=0 frames=0\n",
                                         "total: windows=2 direct=0 rdma=6 frames=0\n",
                                         "total: windows=2 direct=0 rdma=0 frames=6\n"};
    world_set("FARSIDE_STATS", "on");
    for (int i = 0; i < 2; i++) {
        window_t w = open_locked(8);
        for (int j = 0; j < 3; j++)
            get_word(&w, world.next, 0);
        close_locked(&w);
    }
    capture_begin();
    world_set("FARSIDE_STATS", NULL);
    char *report = capture_end();
    CHECK_SAYS(report, totals[expected_route(world.next)]);
    CHECK_SAYS(report, "making and freeing windows: ");
    CHECK_SAYS(report, "48 B in 6");
    CHECK_SAYS(report, "what would help most: ");
    free(report);
}

static const case_t cases[] = {
    CASE(stall_is_logged_once, 2, ALONE),
    CASE(bad_setting_names_itself, 1, ALONE),
    CASE(bad_ucx_setting_is_an_error, 2, ALONE, .only = WITH_TCP),
    CASE(counters_are_printed_at_the_end, 2, ALONE),
};
SUITE(diagnostics, cases);
