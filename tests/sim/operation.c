#include "operation.h"

#include <inttypes.h>

#include "allocations.h"
#include "arena.h"
#include "verdict.h"

static part_t *target_part(const operation_t *operation)
{
    return part_of(operation->actor->window, operation->step->target);
}

static int counter_count(const operation_t *operation)
{
    return (int)(operation->step->bytes / (int64_t)sizeof(int64_t));
}

/* Of one thread's operations, the later does not see an older value. */
static void check_order(sighting_t *latest, sighting_t now)
{
    if (latest->actor == now.actor &&
        (now.operation > latest->operation ? now.value < latest->value : now.value > latest->value))
        FAIL("it has fetched %" PRId64 " and %" PRId64 " from a counter in the wrong order",
             latest->value, now.value);
    *latest = now;
}

/* Each addition sees a value of its own, between what was complete before it and what has begun. */
static void check_count(const operation_t *operation, int counter, int64_t value)
{
    part_t *part = target_part(operation);
    bool adds = operation->op == FARSIDE_OP_SUM;
    int64_t begun;
    memcpy(&begun, operation->slot->model + counter * sizeof begun, sizeof begun);
    if (value < operation->least_counts[counter] || value > begun - adds)
        FAIL("step %d fetched %" PRId64 " from a counter between %" PRId64 " and %" PRId64,
             operation->step->number, value, operation->least_counts[counter], begun - adds);
    check_order(&part->latest[counter], (sighting_t){operation->actor, operation->number, value});
    if (!part->fetched)
        part->fetched = untracked_alloc(MOST_COUNTED);
    if (adds && (part->fetched[value] & 1 << counter))
        FAIL("two additions have fetched %" PRId64 " from one counter", value);
    part->fetched[value] |= adds << counter;
    part->confirmed[counter] = fs_max(part->confirmed[counter], value + adds);
}

/* Where the model cannot tell each byte, it checks the values and then expects what is there. */
static void check_values(operation_t *operation)
{
    buffer_t *result = &operation->result;
    farside_element_t element = operation->step->element;
    int64_t *got = buffer_pack(result, result->memory);
    if (operation->step->slot == COUNTER_SLOT) {
        for (int i = 0; i < counter_count(operation); i++)
            check_count(operation, operation->first_counter + i, got[i]);
    } else {
        void *wanted = buffer_pack(result, result->expected);
        int64_t count = operation->step->bytes / element_bytes(element);
        CHECK_EQ(elements_agree(element, got, wanted, count), count);
        sim_free(wanted);
    }
    buffer_expect(result, got);
    sim_free(got);
}

/* Its buffers are the program's again. */
static void retire(operation_t *operation)
{
    const step_t *step = operation->step;
    int current = this_thread->step;
    this_thread->step = step->number;
    buffer_compare(&operation->source, "the source");
    if (operation->result.memory && !operation->unchecked) {
        if (!operation->error && operation->call > GET &&
            (step->slot == COUNTER_SLOT || !element_is_dense(step->element)))
            check_values(operation);
        buffer_compare(&operation->result, "the result");
    }
    this_thread->step = current;
    buffer_free(&operation->source);
    buffer_free(&operation->result);
}

static void doubt(operation_t *operation)
{
    operation->unchecked = operation->slot->unknown = true;
}

/* An error of one operation may stand for others that the same death has cut short. */
static void doubt_affected(actor_t *actor)
{
    FS_LIST_EACH (node, &actor->operations) {
        operation_t *operation = FS_CONTAINER_OF(node, operation_t, node);
        if (is_affected(actor, operation->step->target))
            doubt(operation);
    }
}

bool operation_judge(operation_t *operation, farside_status_t status)
{
    if (operation->error && status == FARSIDE_ERR_RANGE) {
        operation->error = ERROR_REPORTED;
        return false;
    }
    if (judge(operation->actor, operation->step->target, status))
        return true;
    doubt_affected(operation->actor);
    return false;
}

static void on_completion(void *arg, farside_status_t status)
{
    operation_t *operation = arg;
    CHECK(operation->awaits_request);
    operation->awaits_request = false;
    operation->status = status;
    process_stir(this_thread->process);
    if (operation_judge(operation, status) && !operation->error)
        buffer_compare(&operation->source, "the source");
}

static farside_status_t test_until_done(farside_request_t *request)
{
    enum { TESTS_PER_DOZE = 16 };
    for (int tests = 1;; tests++) {
        bool done = false;
        farside_status_t status = farside_request_test(request, &done);
        if (done)
            return status;
        CHECK_EQ(status, FARSIDE_OK);
        if (tests % TESTS_PER_DOZE == 0)
            thread_doze();
    }
}

static void end_request(operation_t *operation)
{
    if (operation->form == CALLED_BACK) {
        thread_begin("farside_progress, for a callback");
        while (operation->awaits_request)
            host_poll(operation->actor->host);
        return;
    }
    thread_begin(operation->form == TESTED ? "farside_request_test" : "farside_request_wait");
    operation->awaits_request = false;
    operation->status = operation->form == TESTED ? test_until_done(operation->request)
                                                  : farside_request_wait(operation->request);
    operation_judge(operation, operation->status);
}

void operation_follow(operation_t *operation)
{
    form_t form = operation->form;
    operation->awaits_request = form != NO_REQUEST && form != DROPPED;
    if (form == CALLED_BACK || form == DROPPED)
        MUST(farside_request_on_completion(operation->request,
                                           form == DROPPED ? NULL : on_completion, operation));
    if (form == WAITED || form == TESTED ||
        (form == CALLED_BACK && step_choice(operation->step, 0, 2))) {
        end_request(operation);
        if (operation->status == FARSIDE_OK)
            retire(operation);
    }
}

static bool is_aimed_at(const operation_t *operation, int target)
{
    return target == EVERYONE || operation->step->target == target;
}

/* Returns the status, less an error that was owed. */
static farside_status_t take_owed_error(actor_t *actor, int target, farside_status_t status)
{
    bool explained = false;
    FS_LIST_EACH (node, &actor->operations) {
        operation_t *operation = FS_CONTAINER_OF(node, operation_t, node);
        if (status == FARSIDE_ERR_RANGE && operation->error && is_aimed_at(operation, target)) {
            operation->error = ERROR_REPORTED;
            explained = true;
        }
    }
    return explained ? FARSIDE_OK : status;
}

/* Under a lock, any other rank could now be told to look; so the model does. */
static void look_at_target(const operation_t *operation)
{
    const step_t *step = operation->step;
    const actor_t *actor = operation->actor;
    if (!is_passive(actor->round) || step->slot >= PRIVATE_SLOTS || step_choice(step, 1, 2) ||
        !part_of(actor->window, step->target)->win)
        return;
    fake_card_drain(processes[step->target].host, 0);
    slot_compare(actor->window, step->target, step->slot);
}

static void complete_each(actor_t *actor, int target, reach_t reach)
{
    const slot_t *looked_at = NULL;
    FS_LIST_EACH (node, &actor->operations) {
        operation_t *operation = FS_CONTAINER_OF(node, operation_t, node);
        if (!is_aimed_at(operation, target))
            continue;
        if (reach == AT_TARGET && operation->slot != looked_at && !actor->failed)
            look_at_target(operation);
        looked_at = operation->slot;
        if (operation->awaits_request)
            end_request(operation);
        retire(operation);
        if (reach == AT_TARGET && operation->error == ERROR_OWED)
            FAIL("nothing has reported that step %d went to memory that is not attached",
                 operation->step->number);
        if (reach == AT_TARGET) {
            fs_list_remove(node);
            sim_free(operation);
        }
    }
}

bool operations_complete(actor_t *actors, int count, int target, reach_t reach,
                         farside_status_t status)
{
    bool succeeded = judge(actors, target, take_owed_error(actors, target, status));
    for (actor_t *actor = actors; actor < actors + count; actor++) {
        if (!succeeded)
            doubt_affected(actor);
        complete_each(actor, target, reach);
    }
    return succeeded;
}
