/* A request is done when its buffer is really reusable, or really filled. */
#include "support/harness.h"

enum { WORDS = 100000 };

static window_t open_with_series(void)
{
    window_t w = open_locked(8 * WORDS);
    for (int64_t i = 0; i < WORDS; i++)
        words_of(&w)[i] = i;
    meet(&w);
    return w;
}

static void test_until_done(farside_request_t *request)
{
    for (bool done = false; !done;)
        OK(farside_request_test(request, &done));
}

static void put_frees_its_buffer(void)
{
    window_t w = open_locked(8 * WORDS);
    for (int64_t count = 1; count <= WORDS; count *= 10) {
        int64_t *out = series(count, count, 1);
        farside_request_t *request;
        OK(farside_rput_bytes(w.win, out, 8 * count, world.next, w.at[world.next], &request));
        test_until_done(request);
        memset(out, 0xee, 8 * (size_t)count);
        settle(&w);
        CHECK_SERIES(words_of(&w), count, count, 1);
        barrier();
        free(out);
    }
    close_locked(&w);
}

/* Testing alone must send what is batched. */
static void get_fills_its_buffer(void)
{
    window_t w = open_with_series();
    for (int64_t count = 1; count <= WORDS; count *= 10) {
        int64_t *in = series(2 * count, -1, 0);
        farside_type_t *sparse = strided(count, 2, WORD);
        farside_request_t *request;
        OK(farside_rget(w.win, in, 1, sparse, world.next, w.at[world.next], count, WORD, &request));
        OK(farside_type_free(sparse));
        test_until_done(request);
        for (int64_t i = 2 * count - 1; i >= 0; i--)
            CHECK_EQ(in[i], i % 2 ? -1 : i / 2);
        OK(farside_rget_bytes(w.win, in, 8 * count, world.next, w.at[world.next], &request));
        OK(farside_request_wait(request));
        CHECK_SERIES(in, count, 0, 1);
        free(in);
    }
    close_locked(&w);
}

static void many_finish_in_any_order(void)
{
    enum { COUNT = 5000 };
    static farside_request_t *requests[COUNT];
    window_t w = open_with_series();
    int64_t *in = series(COUNT, -1, 0);
    for (int i = 0; i < COUNT; i++) {
        int rank = i % world.size;
        OK(farside_rget_bytes(w.win, &in[i], 8, rank, w.at[rank] + 8 * i, &requests[i]));
    }
    for (int turn = 0; turn < COUNT; turn++) {
        int i = turn * 1237 % COUNT;
        OK(farside_request_wait(requests[i]));
        CHECK_EQ(in[i], i);
    }
    close_locked(&w);
    free(in);
}

typedef struct {
    int64_t value;
    int64_t seen;
    int calls;
} watched_t;

static void note_completion(void *arg, farside_status_t status)
{
    watched_t *watched = arg;
    OK(status);
    watched->seen = watched->value;
    watched->calls++;
}

static void callback_runs_once(void)
{
    window_t w = open_with_series();
    watched_t watched[100] = {0};
    for (int i = 0; i < COUNT_OF(watched); i++) {
        farside_request_t *request;
        OK(farside_rget_bytes(w.win, &watched[i].value, 8, world.next,
                              w.at[world.next] + 8 * (i + 1), &request));
        OK(farside_request_on_completion(request, note_completion, &watched[i]));
    }
    for (int i = 0; i < COUNT_OF(watched); i++)
        while (!watched[i].calls)
            OK(farside_progress(world.context, NULL));
    close_locked(&w);
    OK(farside_progress(world.context, NULL));
    for (int i = 0; i < COUNT_OF(watched); i++) {
        CHECK_EQ(watched[i].calls, 1);
        CHECK_EQ(watched[i].seen, i + 1);
    }
}

static void operation_outlives_its_request(void)
{
    window_t w = open_with_series();
    int64_t *in = series(WORDS, -1, 0);
    farside_request_t *request;
    OK(farside_rget_bytes(w.win, in, 8 * WORDS, world.next, w.at[world.next], &request));
    OK(farside_request_on_completion(request, NULL, NULL));
    OK(farside_win_flush(w.win, world.next));
    CHECK_SERIES(in, WORDS, 0, 1);
    close_locked(&w);
    free(in);
}

static void request_outlives_its_window(void)
{
    window_t w = open_with_series();
    int64_t in = -1;
    bool done = false;
    farside_request_t *request;
    OK(farside_rget_bytes(w.win, &in, 8, world.next, w.at[world.next] + 72, &request));
    close_locked(&w);
    OK(farside_request_test(request, &done));
    CHECK(done);
    CHECK_EQ(in, 9);
}

static void null_request_is_done(void)
{
    watched_t watched = {0};
    bool done = false;
    OK(farside_request_test(NULL, &done));
    OK(farside_request_wait(NULL));
    OK(farside_request_on_completion(NULL, note_completion, &watched));
    CHECK(done);
    CHECK_EQ(watched.calls, 1);
}

static const case_t cases[] = {
    CASE(put_frees_its_buffer, 2, EACH_FLAVOR),
    CASE(get_fills_its_buffer, 2, EACH_FLAVOR),
    CASE(many_finish_in_any_order, 3, BOTH_KINDS),
    CASE(callback_runs_once, 2, EACH_FLAVOR),
    CASE(operation_outlives_its_request, 2, BOTH_KINDS),
    CASE(request_outlives_its_window, 2, BOTH_KINDS),
    CASE(null_request_is_done, 2),
};
SUITE(requests, cases);
