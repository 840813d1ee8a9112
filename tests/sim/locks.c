/* Locks and flushes. The model knows who certainly holds each lock, and checks that they agree. */
#include "operation.h"
#include "verdict.h"

static hold_t *find_hold(actor_t *actor, int target)
{
    for (int i = 0; i < actor->hold_count; i++)
        if (actor->holds[i].target == target)
            return &actor->holds[i];
    return NULL;
}

static void confirm(actor_t *actor, hold_t *hold)
{
    part_t *part = part_of(actor->window, hold->target);
    if (hold->certain)
        return;
    if (part->writer != NOBODY)
        FAIL("it has the lock of rank %d, which rank %d holds exclusively", hold->target,
             part->writer);
    if (hold->exclusive && part->readers)
        FAIL("it has the lock of rank %d exclusively, beside %d readers", hold->target,
             part->readers);
    hold->certain = true;
    part->writer = hold->exclusive ? actor->rank : NOBODY;
    part->readers += !hold->exclusive;
}

static void release(actor_t *actor, hold_t *hold)
{
    part_t *part = part_of(actor->window, hold->target);
    if (hold->certain && hold->exclusive)
        part->writer = NOBODY;
    part->readers -= hold->certain && !hold->exclusive;
    hold->certain = false;
}

void locks_forget(actor_t *actor)
{
    while (actor->hold_count > 0)
        release(actor, &actor->holds[--actor->hold_count]);
}

static bool has_operations(const actor_t *actor, int target)
{
    FS_LIST_EACH (node, &actor->operations) {
        const operation_t *operation = FS_CONTAINER_OF(node, operation_t, node);
        if (operation->step->target == target && operation->step->bytes && !operation->error)
            return true;
    }
    return false;
}

bool flush(actor_t *actor, flush_t kind, int target)
{
    farside_win_t *win = actor->win;
    int member = actor->window->member_of[target];
    /* It would wait for another thread's lazy lock while it holds its own, which can deadlock. */
    if (actor->shares_epoch && !actor->locks_all &&
        has_hint(actor->window, FARSIDE_HINT_LAZY_LOCKS))
        kind = kind >= FLUSH_LOCAL ? FLUSH_LOCAL : FLUSH;
    if (kind == FLUSH_LOCAL)
        return COMPLETE(actor, 1, target, AT_ORIGIN, farside_win_flush_local(win, member));
    if (kind == FLUSH_LOCAL_ALL)
        return COMPLETE(actor, 1, EVERYONE, AT_ORIGIN, farside_win_flush_local_all(win));
    bool used = has_operations(actor, target);
    if (!(kind == FLUSH ? COMPLETE(actor, 1, target, AT_TARGET, farside_win_flush(win, member))
                        : COMPLETE(actor, 1, EVERYONE, AT_TARGET, farside_win_flush_all(win))))
        return false;
    /* No operation is complete without its lock. */
    hold_t *hold = find_hold(actor, target);
    if (used && hold && !is_affected(actor, target))
        confirm(actor, hold);
    return true;
}

bool lock_make_certain(actor_t *actor, int target)
{
    hold_t *hold = find_hold(actor, target);
    if (hold->certain)
        return true;
    const part_t *part = part_of(actor->window, target);
    const slot_t *counters = &part->slots[COUNTER_SLOT];
    int64_t ignored, disp = actor->window->step->flavor == FARSIDE_FLAVOR_DYNAMIC
                                ? (int64_t)(uintptr_t)counters->memory
                                : (part->bytes - counters->bytes) / part->disp_unit;
    bool read = CALL(actor, target,
                     farside_fetch_and_op(actor->win, NULL, &ignored, FARSIDE_ELEMENT_INT64,
                                          part->seat.rank, disp, FARSIDE_OP_NO_OP));
    if (!flush(actor, FLUSH, target) || !read)
        return false;
    confirm(actor, hold);
    return true;
}

bool lock_is_exclusive(actor_t *actor, int target)
{
    return find_hold(actor, target)->exclusive;
}

void unlock_each(actor_t *actor)
{
    for (; actor->hold_count > 0; actor->hold_count--) {
        hold_t *hold = &actor->holds[actor->hold_count - 1];
        int member = actor->window->member_of[hold->target];
        release(actor, hold);
        COMPLETE(actor, 1, hold->target, AT_TARGET, farside_win_unlock(actor->win, member));
    }
}

/* Several locks at once cannot deadlock if they are shared, and taken in one order. */
static bool may_keep_locks(const actor_t *actor, const step_t *step)
{
    const hold_t *last = &actor->holds[actor->hold_count - 1];
    return actor->hold_count < MOST_HELD && !last->exclusive && !step->exclusive &&
           actor->window->member_of[last->target] < actor->window->member_of[step->target] &&
           !has_hint(actor->window, FARSIDE_HINT_LAZY_LOCKS);
}

static bool lock(actor_t *actor, const step_t *step)
{
    if (actor->hold_count > 0 && !may_keep_locks(actor, step))
        unlock_each(actor);
    hold_t *hold = &actor->holds[actor->hold_count++];
    *hold = (hold_t){step->target, step->exclusive, false};
    farside_lock_kind_t kind = step->exclusive ? FARSIDE_LOCK_EXCLUSIVE : FARSIDE_LOCK_SHARED;
    unsigned assertions = actor->round->heading->nocheck ? FARSIDE_MODE_NOCHECK : 0;
    int member = actor->window->member_of[step->target];
    part_t *part = part_of(actor->window, step->target);
    part->orphaned |= actor->rank == world.victim;
    bool is_free_again = part->refused && step->target != world.victim;
    if (!CALL(actor, step->target, farside_win_lock(actor->win, kind, member, assertions))) {
        if (is_free_again)
            FAIL("a dead rank's lock is not free after it has been refused once");
        part->refused = true;
        actor->hold_count--;
        return false;
    }
    if (!has_hint(actor->window, FARSIDE_HINT_LAZY_LOCKS))
        confirm(actor, hold);
    return true;
}

bool lock_for(actor_t *actor, const step_t *step)
{
    const hold_t *hold = find_hold(actor, step->target);
    if (hold &&
        (actor->locks_all || (hold->exclusive >= step->exclusive && step_choice(step, 2, 4))))
        return true;
    if (!actor->locks_all)
        return lock(actor, step);
    /* Under lock_all, the model follows only the targets that were used last. */
    if (actor->hold_count == MOST_HELD)
        locks_forget(actor);
    actor->holds[actor->hold_count++] = (hold_t){step->target, false, false};
    return true;
}
