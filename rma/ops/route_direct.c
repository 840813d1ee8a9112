#include "rma/ops/route_direct.h"

enum {
    DEVICE_PIECE = 64 << 20,
    COURTESY_STEPS = 8, /* about the time that another core needs to take a lock */
    STEPS_PER_LIVENESS_CHECK = 4096
};

static FS_NOINLINE void await_acc_lock(fs_link_t *link, unsigned fewest_steps)
{
    farside_win_t *win = link->win;
    fs_control_t *control = link->access.control;
    fs_context_lock(win->context);
    fs_wait_t wait = fs_wait_on(link, "the accumulate lock", &win->stats.direct.wait_ns);
    while (wait.steps < fewest_steps || control->acc_lock ||
           !fs_acc_try_lock(control, win->holder)) {
        if (wait.steps >= COURTESY_STEPS && !control->acc_wanted)
            control->acc_wanted = true;
        fs_wait_step(&wait);
        if (wait.steps % STEPS_PER_LIVENESS_CHECK == 0)
            fs_evict_if_dead(&control->acc_lock, link->peer);
    }
    fs_context_unlock(win->context);
}

static void take_acc_lock(fs_link_t *link)
{
    fs_control_t *control = link->access.control;
    if (FS_UNLIKELY(control->acc_wanted) && atomic_exchange(&control->acc_wanted, false))
        await_acc_lock(link, COURTESY_STEPS);
    else if (FS_UNLIKELY(!fs_acc_try_lock(control, link->win->holder)))
        await_acc_lock(link, 0);
}

farside_status_t fs_direct_issue(fs_link_t *link, fs_device_t *device,
                                 const fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    fs_buffer_t target = {{operation->place.address, operation->type}, device};
    bool atomic = fs_record_is_atomic(action->kind);
    int64_t bytes = operation->span.bytes, piece = bytes;
    if (atomic && bytes > FS_ACC_PIECE) {
        piece =
            device || action->origin.device || action->result.device ? DEVICE_PIECE : FS_ACC_PIECE;
        piece -= piece % fs_element_bytes[action->element];
    }
    farside_status_t status = FARSIDE_OK;
    for (int64_t done = 0; done < bytes && status == FARSIDE_OK; done += piece) {
        if (atomic)
            take_acc_lock(link);
        status = fs_action_apply(action, target, done, done, fs_min(piece, bytes - done));
        if (atomic)
            fs_acc_unlock(link->access.control);
    }
    return status;
}
