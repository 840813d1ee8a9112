/* Makes a failing program short. Each try is a process, since a failure may be a crash. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "run.h"

int program_try(const program_t *program, bool quietly)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        if (quietly)
            dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        program_run(program);
        _exit(0);
    }
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

/* A heading goes only together with all of its steps. Returns whether anything has gone. */
static bool leave_out(program_t *shorter, const program_t *program, int first, int count)
{
    int end = (int)fs_min(first + count, program->count), last_heading = end;
    for (int i = first; i < end; i++)
        if (is_heading(&program->steps[i]))
            last_heading = i;
    bool keeps_heading =
        last_heading < end && end < program->count && !is_heading(&program->steps[end]);
    shorter->setup = program->setup;
    shorter->count = 0;
    for (int i = 0; i < program->count; i++)
        if (i < first || i >= end || (keeps_heading && i == last_heading))
            shorter->steps[shorter->count++] = program->steps[i];
    return shorter->count < program->count;
}

static bool drop_stretches(program_t *program, int count, int failure, int64_t deadline)
{
    static program_t shorter;
    int before = program->count;
    for (int first = before - count; first > -count && fs_now() < deadline; first -= count)
        if (leave_out(&shorter, program, (int)fs_max(first, 0), count) &&
            program_try(&shorter, true) == failure)
            *program = shorter;
    return program->count < before;
}

static void simplify_steps(program_t *program, int failure, int64_t deadline)
{
    for (step_t *step = program->steps; step < program->steps + program->count; step++) {
        for (int change = 0; change < 4 && step->kind == ACCESS && fs_now() < deadline; change++) {
            step_t before = *step;
            step->repeats = change == 0 ? 1 : step->repeats;
            step->typed &= change != 1;
            step->form = change == 2 ? NO_REQUEST : step->form;
            step->flush = change == 3 ? NO_FLUSH : step->flush;
            if (program_try(program, true) != failure)
                *step = before;
        }
    }
}

void program_shrink(program_t *program, int failure, int64_t seconds)
{
    int64_t deadline = fs_now() + seconds * FS_SECOND;
    for (bool shrinks = true; shrinks;) {
        shrinks = false;
        for (int count = program->count / 2; count > 0; count = count > 4 ? count / 2 : count - 1)
            shrinks |= drop_stretches(program, count, failure, deadline);
    }
    simplify_steps(program, failure, deadline);
}
