#include "verdict.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define DEATH_IS_NAMED_WITHIN (5 * FS_SECOND)
#define PATIENCE (DEATH_IS_NAMED_WITHIN + FS_SECOND)

static int name_length(const char *call)
{
    return (int)strcspn(call, "(");
}

static void print_thread(const thread_t *thread)
{
    fprintf(stderr, "rank %d, %s", thread->process->index, thread->name);
    if (thread->step >= 0)
        fprintf(stderr, ", step %d", thread->step);
    if (thread->doing)
        fprintf(stderr, ", %.*s", name_length(thread->doing), thread->doing);
}

/* The exit status tells checks apart, so that shrinking keeps to one fault. */
void check_fail(const char *file, int line, const char *format, ...)
{
    enum { STATUSES = 100 };
    fprintf(stderr, "%s:%d: at %.6f s: ", strrchr(file, '/') + 1, line,
            (double)(virtual_now - FS_SECOND) / FS_SECOND);
    if (this_thread) {
        print_thread(this_thread);
        fputs(": ", stderr);
    }
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    _exit(2 + (line + (int)strlen(file)) % STATUSES);
}

void excuse_for(int64_t time)
{
    world.deadline = fs_max(world.deadline, virtual_now + time + PATIENCE);
}

void note_progress(void)
{
    excuse_for(0);
}

void report_hang(void)
{
    enum { MOST_LINES = 48 };
    static const char *const states[] = {
        [RUNNING] = "runs", [DOZING] = "polls", [BLOCKED] = "sleeps"};
    for (int rank = 0, lines = 0; rank < machine.processes && lines < MOST_LINES; rank++) {
        FS_LIST_EACH (node, &processes[rank].threads) {
            const thread_t *thread = FS_CONTAINER_OF(node, thread_t, node);
            /* In a large job, the few that hold everybody up are what matters. */
            if (machine.processes > MOST_LINES / 2 && (!thread->doing || *thread->doing != 'f'))
                continue;
            print_thread(thread);
            fprintf(stderr, ": %s\n", processes[rank].stops ? "is stopped" : states[thread->state]);
            lines++;
        }
    }
    FAIL("a hang: no call returns any more");
}

bool is_affected(const actor_t *actor, int target)
{
    if (!world.death_time || !is_member(actor->window, world.victim))
        return false;
    if (target == EVERYONE || target == world.victim || actor->round->heading->kind == FENCE)
        return true;
    return is_passive(actor->round) && part_of(actor->window, target)->orphaned;
}

static bool names_rank(const char *message, int rank)
{
    char name[32];
    int length = snprintf(name, sizeof name, "rank %d", rank);
    for (const char *at = message; (at = strstr(at, name)); at++)
        if (!isdigit((unsigned char)at[length]))
            return true;
    return false;
}

bool judge(actor_t *actor, int target, farside_status_t status)
{
    note_progress();
    if (status == FARSIDE_OK)
        return true;
    const char *message = farside_last_error();
    if (status != FARSIDE_ERR_PEER_FAILED || !is_affected(actor, target))
        FAIL("it gave %s: %s", farside_status_name(status), message);
    if (!names_rank(message, actor->window->member_of[world.victim]))
        FAIL("its message does not name the dead rank %d: %s",
             actor->window->member_of[world.victim], message);
    if (virtual_now - fs_max(world.death_time, this_thread->since) > DEATH_IS_NAMED_WITHIN)
        FAIL("it took more than 5 s to report a death: %s", message);
    actor->failed = true;
    return false;
}
