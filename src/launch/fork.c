#include "launch/fork.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "launch/board.h"
#include "launch/pin.h"

/* After one rank fails, the others get this long to say what they saw. */
#define GRACE_TIME FS_SECOND
/* The longest sleep, in case another thread of the application takes our SIGCHLD. */
#define LONGEST_SLEEP (250 * FS_MILLISECOND)

typedef struct job {
    const farside_launch_options_t *options;
    farside_rank_main_t rank_main;
    void *arg;
    fs_board_t *board;
    pid_t parent;
    pid_t *pids; /* zero for a rank that is not running */
    int ranks;
    int running;
    int64_t deadline;
    farside_status_t status; /* of the first failure */
    sigset_t child_signal;
    sigset_t old_mask;
    struct sigaction old_action;
} job_t;

/* SIGCHLD becomes something to wait for; were it ignored, exit statuses would be lost. */
static void borrow_child_signal(job_t *job)
{
    sigemptyset(&job->child_signal);
    sigaddset(&job->child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &job->child_signal, &job->old_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &job->old_action);
}

static void return_child_signal(const job_t *job)
{
    sigaction(SIGCHLD, &job->old_action, NULL);
    pthread_sigmask(SIG_SETMASK, &job->old_mask, NULL);
}

static _Noreturn void be_rank(job_t *job, int rank)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != job->parent)
        _exit(EXIT_FAILURE);
    return_child_signal(job);
    free(job->pids);

    fs_board_member_t member;
    fs_board_join(job->board, rank, &member);
    member.base.crowded = job->ranks > fs_allowed_processors();
    if (job->options->flags & FARSIDE_LAUNCH_PIN)
        fs_pin_rank(rank, job->ranks);

    int result = job->rank_main(&member.base.group, job->arg);
    /* Not _exit(): streams, coverage counters and leak checkers all finish in exit handlers. */
    exit(result >= 0 && result <= UINT8_MAX ? result : EXIT_FAILURE);
}

static void start_ranks(job_t *job)
{
    fflush(NULL); /* or each rank would write what is buffered once more */
    for (int rank = 0; rank < job->ranks; rank++) {
        pid_t pid = fork();
        if (pid == 0)
            be_rank(job, rank);
        if (pid < 0) {
            job->status = FS_FAIL_ERRNO("cannot fork rank %d of %d", rank, job->ranks);
            job->deadline = 0;
            return;
        }
        job->pids[rank] = pid;
        job->running++;
    }
}

static farside_status_t judge_exit(int rank, int how)
{
    if (WIFSIGNALED(how))
        return FS_FAIL(FARSIDE_ERR_HOST, "rank %d was killed by signal %d (%s)", rank,
                       WTERMSIG(how), strsignal(WTERMSIG(how)));
    if (WEXITSTATUS(how) != 0)
        return FS_FAIL(FARSIDE_ERR_HOST, "rank %d exited with status %d", rank, WEXITSTATUS(how));
    return FARSIDE_OK;
}

static void reap_if_ended(job_t *job, int rank)
{
    int how = 0;
    pid_t found = waitpid(job->pids[rank], &how, WNOHANG);
    if (found == 0)
        return;
    job->pids[rank] = 0;
    job->running--;
    if (job->status == FARSIDE_OK) {
        job->status =
            found < 0 ? FS_FAIL_ERRNO("cannot wait for rank %d", rank) : judge_exit(rank, how);
        if (job->status != FARSIDE_OK && !(job->options->flags & FARSIDE_LAUNCH_KEEP_GOING))
            job->deadline = fs_min(job->deadline, fs_now() + GRACE_TIME);
    }
    fs_board_mark_ended(job->board, rank);
}

static void watch_ranks(job_t *job)
{
    for (int64_t left; job->running && (left = job->deadline - fs_now()) > 0;) {
        struct timespec sleep = {.tv_nsec = fs_min(left, LONGEST_SLEEP)};
        sigtimedwait(&job->child_signal, NULL, &sleep);
        for (int rank = 0; rank < job->ranks; rank++)
            if (job->pids[rank])
                reap_if_ended(job, rank);
    }
}

static void kill_remaining_ranks(job_t *job)
{
    for (int rank = 0; rank < job->ranks; rank++) {
        if (!job->pids[rank])
            continue;
        if (job->status == FARSIDE_OK)
            job->status = FS_FAIL(FARSIDE_ERR_HOST, "rank %d timed out after %lld s", rank,
                                  (long long)job->options->timeout_seconds);
        kill(job->pids[rank], SIGKILL);
    }
    for (int rank = 0; rank < job->ranks; rank++)
        while (job->pids[rank] && waitpid(job->pids[rank], NULL, 0) < 0 && errno == EINTR)
            continue;
}

static int64_t deadline_after(int64_t seconds)
{
    return seconds > 0 && seconds <= INT32_MAX ? fs_now() + seconds * FS_SECOND : INT64_MAX;
}

static void run_job(job_t *job)
{
    borrow_child_signal(job);
    start_ranks(job);
    watch_ranks(job);
    kill_remaining_ranks(job);
    return_child_signal(job);
    /* The signals that we took may have stood for the application's own children too. */
    if (job->old_action.sa_handler != SIG_DFL)
        kill(job->parent, SIGCHLD);
}

farside_status_t fs_fork_ranks(const farside_launch_options_t *options,
                               farside_rank_main_t rank_main, void *arg)
{
    job_t job = {.options = options,
                 .rank_main = rank_main,
                 .arg = arg,
                 .parent = getpid(),
                 .ranks = (int)options->ranks,
                 .deadline = deadline_after(options->timeout_seconds)};
    job.pids = calloc((size_t)job.ranks, sizeof *job.pids);
    if (!job.pids)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to keep track of %d ranks", job.ranks);
    job.status = fs_board_create(job.ranks, &job.board);
    if (job.status == FARSIDE_OK) {
        run_job(&job);
        fs_board_destroy(job.board);
    }
    free(job.pids);
    return job.status;
}
