/* Misuse of epochs is a sync error, and changes nothing. */
#include "support/harness.h"

#define REFUSED(function, ...) FAILS(function(__VA_ARGS__), FARSIDE_ERR_SYNC, #function)

static const int64_t wrong = -1, right = 5;

static void refuses_operations(const window_t *w, int rank)
{
    int64_t result = 0, at = w->at[rank] + 8;
    farside_request_t *request;
    REFUSED(farside_put_bytes, w->win, &wrong, 8, rank, at);
    REFUSED(farside_get_bytes, w->win, &result, 8, rank, at);
    REFUSED(farside_rput, w->win, &wrong, 1, WORD, rank, at, 1, WORD, &request);
    REFUSED(farside_accumulate, w->win, &wrong, 1, WORD, rank, at, 1, WORD, FARSIDE_OP_SUM);
    REFUSED(farside_fetch_and_op, w->win, &wrong, &result, FARSIDE_ELEMENT_INT64, rank, at,
            FARSIDE_OP_SUM);
    REFUSED(farside_compare_and_swap, w->win, &wrong, &result, &result, FARSIDE_ELEMENT_INT64, rank,
            at);
    REFUSED(farside_put_notify, w->win, &wrong, 1, WORD, rank, at, 1, WORD, 0, NULL);
}

static void refuses_passive_calls(const window_t *w)
{
    REFUSED(farside_win_unlock, w->win, world.next);
    REFUSED(farside_win_unlock_all, w->win);
    REFUSED(farside_win_flush, w->win, world.next);
    REFUSED(farside_win_flush_local, w->win, world.next);
    REFUSED(farside_win_flush_all, w->win);
    REFUSED(farside_win_flush_local_all, w->win);
}

static void refuses_another_access_epoch(const window_t *w)
{
    REFUSED(farside_win_lock, w->win, FARSIDE_LOCK_SHARED, world.next, 0);
    REFUSED(farside_win_lock_all, w->win, 0);
    REFUSED(farside_win_start, w->win, &world.next, 1, 0);
}

static void finish(window_t *w)
{
    refuses_operations(w, world.next);
    meet(w);
    CHECK_EQ(words_of(w)[0], right);
    CHECK_EQ(words_of(w)[1], 0);
    close_window(w);
}

static void without_an_epoch(void)
{
    window_t w = open_window(16);
    bool done;
    refuses_operations(&w, world.next);
    refuses_operations(&w, world.rank);
    refuses_passive_calls(&w);
    REFUSED(farside_win_complete, w.win);
    REFUSED(farside_win_wait, w.win);
    REFUSED(farside_win_test, w.win, &done);
    OK(farside_win_lock_all(w.win, 0));
    put_word(&w, &right, world.next, 0);
    OK(farside_win_unlock_all(w.win));
    refuses_passive_calls(&w);
    finish(&w);
}

static void under_a_lock(void)
{
    window_t w = open_window(16);
    OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, world.next, 0));
    put_word(&w, &right, world.next, 0);
    refuses_operations(&w, world.rank);
    refuses_another_access_epoch(&w);
    REFUSED(farside_win_unlock, w.win, world.rank);
    REFUSED(farside_win_flush, w.win, world.rank);
    REFUSED(farside_win_unlock_all, w.win);
    REFUSED(farside_win_fence, w.win, 0);
    REFUSED(farside_win_complete, w.win);
    REFUSED(farside_win_free, w.win);
    OK(farside_win_unlock(w.win, world.next));
    finish(&w);
}

static void under_lock_all(void)
{
    window_t w = open_locked(16);
    put_word(&w, &right, world.next, 0);
    refuses_another_access_epoch(&w);
    REFUSED(farside_win_unlock, w.win, world.next);
    REFUSED(farside_win_fence, w.win, 0);
    REFUSED(farside_win_free, w.win);
    OK(farside_win_unlock_all(w.win));
    finish(&w);
}

/* A fence opens an epoch only if operations follow; from the first on, only a fence may end it. */
static void between_fences(void)
{
    window_t w = open_window(16);
    OK(farside_win_fence(w.win, 0));
    put_word(&w, &right, world.next, 0);
    refuses_passive_calls(&w);
    refuses_another_access_epoch(&w);
    REFUSED(farside_win_free, w.win);
    OK(farside_win_fence(w.win, FARSIDE_MODE_NOSUCCEED));
    finish(&w);
}

static void between_post_and_wait(void)
{
    window_t w = open_window(16);
    OK(farside_win_post(w.win, &world.previous, 1, 0));
    REFUSED(farside_win_post, w.win, &world.previous, 1, 0);
    REFUSED(farside_win_free, w.win);
    REFUSED(farside_win_fence, w.win, 0);
    refuses_operations(&w, world.next);
    OK(farside_win_start(w.win, &world.next, 1, 0));
    put_word(&w, &right, world.next, 0);
    refuses_operations(&w, world.rank);
    refuses_passive_calls(&w);
    refuses_another_access_epoch(&w);
    OK(farside_win_complete(w.win));
    REFUSED(farside_win_complete, w.win);
    OK(farside_win_wait(w.win));
    REFUSED(farside_win_wait, w.win);
    finish(&w);
}

static const case_t cases[] = {
    CASE(without_an_epoch, 2, EACH_FLAVOR),      CASE(under_a_lock, 2, EACH_FLAVOR),
    CASE(under_lock_all, 2, EACH_FLAVOR),        CASE(between_fences, 2, EACH_FLAVOR),
    CASE(between_post_and_wait, 2, EACH_FLAVOR),
};
SUITE(epochs, cases);
