/*
 * Each allocation and each call of ucp fails in turn. Some rank then gets an error, or else all
 * data is right; and nothing hangs, crashes or leaks.
 */
#include <inttypes.h>
#include <stdio.h>

#include "cluster.h"

enum { RANKS = 2, WORDS = 6000, PART = 1000, SCATTERED = 300 };

typedef struct outcome {
    int errors;
    int wrong_words;
    farside_status_t creation[RANKS];
    int64_t base[RANKS]; /* the displacement of each rank's first word */
} outcome_t;

static outcome_t outcome;
static farside_flavor_t flavor;
static int64_t *countdown, nth;
static farside_type_t *every_other, *scattered;

static bool note(farside_status_t status)
{
    if (status != FARSIDE_OK) {
        REQUIRE(status != FARSIDE_ERR_SYNC && status != FARSIDE_ERR_ARG);
        REQUIRE(strncmp(farside_last_error(), "farside_", strlen("farside_")) == 0);
        outcome.errors++;
    }
    return status == FARSIDE_OK;
}

/* A peer would wait for a call that was given up, and a passing fault deserves a second try. */
#define INSIST(call) (note(call) || note(call))

static void expect(const int64_t *words, int64_t count, int64_t step, int64_t value)
{
    for (int64_t i = 0; i < count; i++)
        outcome.wrong_words += words[i * step] != value;
}

typedef struct job {
    farside_win_t *win;
    int other;
    int64_t *words;
    int64_t sevens[2 * PART];
    int64_t fetched[2 * PART];
} job_t;

static int64_t part(const job_t *job, int index)
{
    return outcome.base[job->other] + index * PART * (int64_t)sizeof(int64_t);
}

static void run_passive_epoch(job_t *job)
{
    farside_win_t *win = job->win;
    int other = job->other;
    int64_t old = -1;
    farside_request_t *request;
    if (!note(farside_win_lock(win, FARSIDE_LOCK_EXCLUSIVE, other, 0)))
        return;
    note(farside_put(win, job->sevens, PART, INT64, other, part(job, 0), PART, INT64));
    note(farside_put(win, job->sevens, 1, every_other, other, part(job, 1), PART, INT64));
    note(farside_put(win, job->sevens, SCATTERED, INT64, other, part(job, 2), 1, scattered));
    note(farside_accumulate(win, job->sevens, 1, INT64, other, part(job, 3), 1, INT64,
                            FARSIDE_OP_SUM));
    note(farside_fetch_and_op(win, job->sevens, &old, FARSIDE_ELEMENT_INT64, other, part(job, 3),
                              FARSIDE_OP_SUM));
    note(farside_win_flush(win, other));
    if (note(farside_rget(win, job->fetched, 1, every_other, other, part(job, 1), PART, INT64,
                          &request)))
        note(farside_request_wait(request));
    expect(job->fetched, PART, 2, 7);
    note(farside_get_bytes(win, job->fetched + 1, 8, other, part(job, 0)));
    note(
        farside_put_notify(win, job->sevens, 1, INT64, other, part(job, 3) + 8, 1, INT64, 0, NULL));
    note(farside_win_unlock(win, other));
    expect(&old, 1, 1, 7);
    expect(job->fetched + 1, 1, 1, 7);
}

static void run_active_epochs(job_t *job)
{
    farside_win_t *win = job->win;
    note(farside_win_fence(win, 0));
    note(farside_put(win, job->sevens, PART, INT64, job->other, part(job, 4), PART, INT64));
    note(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    bool posted = INSIST(farside_win_post(win, &job->other, 1, 0));
    if (INSIST(farside_win_start(win, &job->other, 1, 0))) {
        note(farside_put(win, job->sevens, PART, INT64, job->other, part(job, 5), PART, INT64));
        note(farside_win_complete(win));
    }
    if (posted)
        note(farside_win_wait(win));
}

static farside_status_t create(rank_t *self, job_t *job)
{
    int64_t bytes = WORDS * sizeof(int64_t);
    farside_win_options_t hinted = {sizeof hinted, .hints = FARSIDE_HINT_WORD_ATOMICS};
    void **base = (void **)&job->words;
    switch (flavor) {
    case FARSIDE_FLAVOR_CREATE:
        return farside_win_create(self->context, &self->group, *base, bytes, 1, NULL, &job->win);
    case FARSIDE_FLAVOR_ALLOCATE:
        return farside_win_allocate(self->context, &self->group, bytes, 1, &hinted, base,
                                    &job->win);
    case FARSIDE_FLAVOR_SHARED:
        return farside_win_allocate_shared(self->context, &self->group, bytes, 1, NULL, base,
                                           &job->win);
    default:
        outcome.base[self->rank] = (intptr_t)job->words;
        return farside_win_create_dynamic(self->context, &self->group, NULL, &job->win);
    }
}

static void run_job(rank_t *self)
{
    static int64_t memory[RANKS][WORDS];
    job_t job = {.other = !self->rank, .words = memory[self->rank]};
    for (size_t i = 0; i < FS_COUNT_OF(job.sevens); i++)
        job.sevens[i] = 7;
    if (countdown)
        *countdown = nth;
    countdown = NULL;
    if (!note(outcome.creation[self->rank] = create(self, &job)))
        return;
    memset(job.words, 0, sizeof memory[0]);
    bool attached = flavor == FARSIDE_FLAVOR_DYNAMIC &&
                    INSIST(farside_win_attach(job.win, job.words, sizeof memory[0]));
    /* So that in one case it is a barrier that makes first contact. */
    if (flavor == FARSIDE_FLAVOR_ALLOCATE)
        note(farside_win_fence(job.win, FARSIDE_MODE_NOSUCCEED));
    barrier(self);
    run_passive_epoch(&job);
    barrier(self);
    run_active_epochs(&job);
    expect(job.words, 2 * PART, 1, 7);
    expect(job.words + 2 * PART, 1, 1, 7);
    expect(job.words + 3 * PART, 1, 1, 14);
    expect(job.words + 4 * PART, 2 * PART, 1, 7);
    if (attached)
        note(farside_win_detach(job.win, job.words));
    note(farside_win_free(job.win));
}

typedef enum { ALLOCATION, CALL, LATE_CALL } fault_t;

static char running[200];

/* Returns whether the fault was reached. */
static bool run_with_fault(const char *resource, fault_t fault)
{
    snprintf(running, sizeof running, "%s, flavour %d, fault %d, number %" PRId64, resource, flavor,
             fault, nth);
    cluster_reset(resource, FAKE_RANDOM);
    fake_ucp.fail_late = fault == LATE_CALL;
    fake_ucp.minor_version = 22;
    int64_t *counter = countdown = fault == ALLOCATION ? &allocations.fail_in : &fake_ucp.fail_in;
    outcome = (outcome_t){0};
    cluster_run(RANKS, run_job);
    bool reached = *counter == 0;
    *counter = 0;
    assert_int_equal(outcome.creation[0], outcome.creation[1]);
    REQUIRE(outcome.errors > 0 || outcome.wrong_words == 0);
    REQUIRE(reached || outcome.errors == 0);
    return reached;
}

static void fail_each(const char *resource, fault_t fault)
{
    for (flavor = 0; flavor <= FARSIDE_FLAVOR_DYNAMIC; flavor++) {
        if (flavor == FARSIDE_FLAVOR_SHARED && strcmp(resource, SHARED_MEMORY) != 0)
            continue;
        int64_t reported = 0;
        for (nth = 1; run_with_fault(resource, fault); nth++)
            reported += outcome.errors > 0;
        assert_true(reported > nth / 2);
    }
    running[0] = '\0';
}

static void each_allocation_fails(void **state)
{
    fail_each(*state, ALLOCATION);
}

static void each_call_of_ucp_fails(void **state)
{
    fail_each(*state, CALL);
    fail_each(*state, LATE_CALL);
}

static void a_context_without_memory_is_an_error(void **state)
{
    (void)state;
    cluster_reset(TCP, FAKE_PROMPT);
    int64_t live = allocations.live;
    farside_context_t *context;
    for (nth = 1;; nth++) {
        allocations.fail_in = nth;
        farside_status_t status = farside_context_create(NULL, &context);
        if (!allocation_failed())
            break;
        assert_fails(status, FARSIDE_ERR_NO_MEMORY, "farside_context_create: no memory");
        assert_int_equal(allocations.live, live);
    }
    assert_true(nth > 1);
    assert_ok(farside_context_destroy(context));
}

static int name_the_case(void **state)
{
    (void)state;
    if (running[0])
        print_error("The case was: %s (%s)\n", running,
                    fake_ucp.failed_call ? fake_ucp.failed_call : "no call has failed");
    allocations.fail_in = 0;
    return 0;
}

#define ON(resource, test) \
    cmocka_unit_test_prestate_setup_teardown(test, NULL, name_the_case, resource)

int main(void)
{
    int64_t offsets[SCATTERED];
    for (int64_t i = 0; i < SCATTERED; i++)
        offsets[i] = 8 * (3 * i + i * i / 7 % 2);
    every_other = strided(PART, 1, 2);
    assert_ok(farside_type_indexed_block(SCATTERED, 1, offsets, INT64, &scattered));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_context_without_memory_is_an_error),
        ON(VERBS, each_allocation_fails),
        ON(TCP, each_allocation_fails),
        ON(SHARED_MEMORY, each_allocation_fails),
        ON(VERBS, each_call_of_ucp_fails),
        ON(TCP, each_call_of_ucp_fails),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    farside_type_free(every_other);
    farside_type_free(scattered);
    return failed;
}
