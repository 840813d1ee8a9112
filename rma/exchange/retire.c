/*
 * Ending a plan without waiting for the other ranks. A rank tells its partners that it will address
 * them no more, and keeps its window until they have all said the same.
 */
#include "rma/exchange/plan.h"

#include "rma/window/parts.h"

static void shelve(farside_exchange_t *plan)
{
    fs_exchanges_t *shared = &plan->context->exchanges;
    fs_mutex_lock(&shared->lock);
    plan->next_running = shared->retired;
    shared->retired = plan;
    fs_mutex_unlock(&shared->lock);
}

static bool partners_have_retired(const farside_exchange_t *plan)
{
    return fs_exchange_counter(plan, FS_EXCHANGE_RETIRED) >= plan->partners;
}

static void wait_for_partners(farside_exchange_t *plan)
{
    fs_wait_t wait = {.win = plan->win,
                      .what = "the other ranks to retire an exchange plan",
                      .account = &plan->win->stats.sync_wait_ns};
    while (!partners_have_retired(plan) && fs_exchange_watch_partners(plan) == FARSIDE_OK) {
        fs_context_lock(plan->context);
        fs_wait_step(&wait);
        fs_context_unlock(plan->context);
    }
}

static void reap(farside_context_t *context, bool waits)
{
    fs_exchanges_t *shared = &context->exchanges;
    fs_mutex_lock(&shared->lock);
    farside_exchange_t *next = shared->retired;
    shared->retired = NULL;
    fs_mutex_unlock(&shared->lock);
    for (farside_exchange_t *plan; (plan = next);) {
        next = plan->next_running;
        if (waits)
            wait_for_partners(plan);
        if (waits || partners_have_retired(plan)) {
            fs_window_discard(plan->win);
            fs_exchange_destroy(plan);
        } else {
            shelve(plan);
        }
    }
}

void fs_exchange_reap(farside_context_t *context)
{
    reap(context, false);
}

static void reap_all(farside_context_t *context)
{
    reap(context, true);
}

farside_status_t farside_exchange_retire(farside_exchange_t *plan)
{
    if (!plan || !plan->may_retire)
        return fs_return(__func__,
                         FS_FAIL(FARSIDE_ERR_ARG, "the plan lacks FARSIDE_EXCHANGE_RETIRES"));
    if (plan->running)
        return fs_return(
            __func__, FS_FAIL(FARSIDE_ERR_SYNC, "rank %d has not waited for its run", plan->rank));
    farside_context_t *context = plan->context;
    if (plan->attaches && plan->receive_upper > plan->receive_lower)
        (void)farside_win_detach(plan->win, fs_offset(plan->receive, plan->receive_lower));
    plan->retired = true;
    plan->partners = fs_exchange_tell_partners(plan, FS_EXCHANGE_RETIRED);
    /* A partner that has heard us may be gone by the time of the flush. */
    (void)farside_win_unlock_all(plan->win);
    context->exchanges.reap = reap_all;
    shelve(plan);
    fs_exchange_reap(context);
    return FARSIDE_OK;
}
