/*
 * Running exchange plans. A rank that waits for one plan moves all of its running plans on, because
 * a peer may be waiting for another first. While it waits for none, the host's loop or the helper
 * thread sends for it.
 */
#include "rma/exchange/plan.h"

#include "net/progress/membership.h"
#include "net/wakeup.h"
#include "rma/link/link_table.h"

/* A shorter run does not ask whether its peers are alive. */
#define WATCH_PERIOD (100 * FS_MILLISECOND)

/* The helper keeps looking for this long, so that a loop of runs need not wake it each time. */
#define HELPER_LINGERS (100 * FS_MILLISECOND)

static void enlist(farside_exchange_t *plan)
{
    fs_exchanges_t *shared = &plan->context->exchanges;
    plan->running = true;
    fs_mutex_lock(&shared->lock);
    plan->next_running = shared->running;
    shared->running = plan;
    fs_mutex_unlock(&shared->lock);
}

static void delist(farside_exchange_t *plan)
{
    fs_exchanges_t *shared = &plan->context->exchanges;
    plan->running = false;
    fs_mutex_lock(&shared->lock);
    farside_exchange_t **link = &shared->running;
    while (*link != plan)
        link = &(*link)->next_running;
    *link = plan->next_running;
    fs_mutex_unlock(&shared->lock);
}

/* Ends the plan's life, and tells its partners, which would otherwise wait for ever. They tell
 * theirs. */
static void fail(farside_exchange_t *plan, farside_status_t status)
{
    fs_fault_keep(&plan->fault, status);
    plan->done = true;
    plan->ops->cancel(plan);
    fs_exchange_tell_partners(plan, FS_EXCHANGE_FAILURES);
}

farside_status_t fs_exchange_watch_partners(farside_exchange_t *plan)
{
    farside_status_t status = FARSIDE_OK;
    fs_context_lock(plan->context);
    for (int rank = 0; rank < plan->size && status == FARSIDE_OK; rank++) {
        if (!fs_exchange_is_partner(plan, rank))
            continue;
        fs_link_t *link;
        status = fs_link_find(plan->win, rank, &link);
        if (status == FARSIDE_OK) {
            fs_peer_watch(link->peer);
            status = fs_link_health(link);
        }
    }
    fs_context_unlock(plan->context);
    return status;
}

/* Looks for a reason why the run will never end. */
static void watch(farside_exchange_t *plan)
{
    farside_status_t status = fs_exchange_watch_partners(plan);
    if (status == FARSIDE_OK && fs_exchange_counter(plan, FS_EXCHANGE_FAILURES) > 0)
        status = FS_FAIL(FARSIDE_ERR_PEER_FAILED, "the plan has failed on another rank");
    if (status != FARSIDE_OK)
        fail(plan, status);
}

/* The caller holds `advancing`. */
static void advance(farside_exchange_t *plan)
{
    if (plan->done)
        return;
    farside_status_t status = plan->ops->advance(plan, &plan->done);
    if (status != FARSIDE_OK) {
        fail(plan, status);
    } else if (!plan->done) {
        int64_t now = fs_now();
        if (plan->watched_at && now - plan->watched_at < WATCH_PERIOD)
            return;
        if (plan->watched_at)
            watch(plan);
        plan->watched_at = now;
    }
}

/* A plan stays on the list while someone holds its `advancing`. */
static void visit_running(fs_exchanges_t *shared, void (*visit)(farside_exchange_t *plan))
{
    fs_mutex_lock(&shared->lock);
    for (farside_exchange_t *plan = shared->running; plan; plan = plan->next_running) {
        if (!fs_mutex_try(&plan->advancing))
            continue;
        fs_mutex_unlock(&shared->lock);
        visit(plan);
        fs_mutex_lock(&shared->lock);
        fs_mutex_unlock(&plan->advancing);
    }
    fs_mutex_unlock(&shared->lock);
}

/* The caller holds `advancing`, or has not listed the plan yet. */
static bool catch_up(farside_exchange_t *plan)
{
    bool behind = false;
    farside_status_t status =
        plan->done || !plan->ops->catch_up ? FARSIDE_OK : plan->ops->catch_up(plan, &behind);
    if (status != FARSIDE_OK)
        fail(plan, status);
    return behind && !plan->done;
}

static void catch_up_if_unattended(farside_exchange_t *plan)
{
    if (!plan->unattended)
        return;
    if (catch_up(plan))
        plan->context->exchanges.left_behind_at = fs_now();
    else
        plan->unattended = false;
}

static bool catch_up_all(farside_context_t *context)
{
    fs_exchanges_t *shared = &context->exchanges;
    visit_running(shared, catch_up_if_unattended);
    return fs_now() - shared->left_behind_at < HELPER_LINGERS;
}

static void call_the_helper(farside_context_t *context)
{
    int64_t now = fs_now();
    context->exchanges.catch_up = catch_up_all;
    if (now - atomic_exchange(&context->exchanges.left_behind_at, now) > HELPER_LINGERS / 2)
        fs_helper_wake(&context->net.helper);
}

/* Returns true, once, when the run is over. */
static bool finish(farside_exchange_t *plan)
{
    visit_running(&plan->context->exchanges, advance);
    if (!fs_mutex_try(&plan->advancing))
        return false;
    bool done = plan->done;
    if (done)
        delist(plan);
    fs_mutex_unlock(&plan->advancing);
    return done;
}

static farside_status_t outcome(const farside_exchange_t *plan)
{
    return plan->fault.status == FARSIDE_OK ? FARSIDE_OK : fs_fault_raise(&plan->fault);
}

static farside_status_t check_state(const farside_exchange_t *plan, bool running)
{
    if (!plan)
        return FS_FAIL(FARSIDE_ERR_ARG, "plan is null");
    if (plan->running != running)
        return FS_FAIL(FARSIDE_ERR_SYNC, "rank %d %s", plan->rank,
                       running ? "has started no run" : "has not waited for its previous run");
    return FARSIDE_OK;
}

static farside_status_t start(farside_exchange_t *plan, bool waits_next)
{
    farside_status_t status = check_state(plan, false);
    if (status == FARSIDE_OK)
        status = outcome(plan);
    if (status != FARSIDE_OK)
        return status;
    plan->done = false;
    plan->watched_at = 0;
    status = plan->ops->start(plan);
    if (status != FARSIDE_OK) {
        fail(plan, status);
        return outcome(plan);
    }
    plan->unattended = !waits_next && catch_up(plan);
    enlist(plan);
    if (plan->unattended)
        call_the_helper(plan->context);
    return FARSIDE_OK;
}

static farside_status_t wait_for(farside_exchange_t *plan)
{
    farside_status_t status = check_state(plan, true);
    if (status != FARSIDE_OK)
        return status;
    plan->unattended = false;
    fs_wait_t wait = {.win = plan->win,
                      .what = "the other ranks of an exchange plan",
                      .account = &plan->win->stats.sync_wait_ns};
    while (!finish(plan)) {
        fs_context_lock(plan->context);
        fs_wait_step(&wait);
        fs_context_unlock(plan->context);
    }
    return outcome(plan);
}

static farside_status_t test(farside_exchange_t *plan, bool *done)
{
    farside_status_t status = check_state(plan, true);
    if (status == FARSIDE_OK && !done)
        status = FS_FAIL(FARSIDE_ERR_ARG, "done is null");
    if (status == FARSIDE_OK)
        status = farside_progress(plan->context, NULL);
    if (status != FARSIDE_OK)
        return status;
    *done = finish(plan);
    return *done ? outcome(plan) : FARSIDE_OK;
}

farside_status_t farside_exchange_start(farside_exchange_t *plan)
{
    return fs_return(__func__, start(plan, false));
}

farside_status_t farside_exchange_wait(farside_exchange_t *plan)
{
    return fs_return(__func__, wait_for(plan));
}

farside_status_t farside_exchange_test(farside_exchange_t *plan, bool *done)
{
    return fs_return(__func__, test(plan, done));
}

farside_status_t farside_exchange_progress(farside_context_t *context)
{
    if (!context)
        return fs_return(__func__, FS_NULL_ARGUMENT("context"));
    visit_running(&context->exchanges, catch_up_if_unattended);
    return FARSIDE_OK;
}

farside_status_t farside_exchange_run(farside_exchange_t *plan)
{
    farside_status_t status = start(plan, true);
    return fs_return(__func__, status == FARSIDE_OK ? wait_for(plan) : status);
}
