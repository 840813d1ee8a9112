/* Simulated processes and their threads, which take turns in virtual time. */
#ifndef SIM_SCHEDULER_H
#define SIM_SCHEDULER_H

#include "base/clock.h"
#include "base/list.h"
#include "base/status.h"
#include "events.h"
#include "fiber.h"
#include "random.h"

enum { MOST_PROCESSES = 1024, MOST_DESCRIPTORS = 256, MOST_VARIABLES = 16, FIRST_PID = 1000 };

/* What the hosts are like. Times are in nanoseconds. */
typedef struct machine {
    int processes;
    int per_host;
    int processors; /* of a host, as the library is told; each thread runs as if it had its own */
    int64_t l2_bytes;
    int64_t step_time;     /* from one atomic access to the next */
    int longest_turn;      /* in such steps */
    int64_t longest_pause; /* for which a thread now and then loses its processor */
    int64_t wake_time;     /* of a thread that sleeps */
    int64_t watchful_time; /* for so long into a wait, a poller dozes too briefly to seem away */
    bool late_timers;      /* long timeouts never end, so that they cannot hide a lost wake-up */
    bool refuses_cma;
    bool has_xpmem;
    const char *environment[MOST_VARIABLES]; /* "NAME=value" */
} machine_t;

typedef struct process {
    int index;
    int host;
    int stops; /* that are in force */
    bool dead;
    fs_list_t threads;
    fs_list_t mappings;
    struct opening *descriptors[MOST_DESCRIPTORS];
    int64_t blocks; /* from malloc */
    int64_t bytes;  /* of those */
} process_t;

typedef enum { RUNNING, DOZING, BLOCKED } thread_state_t;

typedef struct thread {
    fiber_t fiber;
    event_t wake;
    fs_list_t node;
    process_t *process;
    void *(*body)(void *arg);
    void *arg;
    thread_state_t state;
    bool due;               /* it would run if its process were not stopped */
    bool was_signalled;     /* its latest sleep was cut short */
    const void *awaited[4]; /* while it is blocked: files, a thread or a futex */
    int yields;             /* in a row */
    const char *name;
    const char *doing; /* these two for reports */
    int step;
    int64_t since;
    int saved_errno;
    char saved_error[FS_MESSAGE_BYTES];
} thread_t;

extern machine_t machine;
extern process_t *processes;
extern thread_t *this_thread; /* null between turns */
extern random_t machine_random;
extern uint64_t machine_digest; /* of who has run when */

void machine_start(const machine_t *wanted, uint64_t seed);

/* Returns false if the clock passes `*deadline`, or all threads are blocked, before they end. */
bool machine_run(const int64_t *deadline);

thread_t *thread_start(process_t *process, const char *name, void *(*body)(void *), void *arg);
void thread_join(thread_t *thread);

/* Notes what the calling thread is about to do, and since when. */
void thread_begin(const char *doing);

/* It may lose its turn here. */
void thread_count_step(void);

/* It computes: nothing ends this early. */
void thread_sleep(int64_t time);

/* Sleeps until process_wake names something in `awaited`, for `time` at most. */
void thread_block(int64_t time);

/*
 * For a poller that has found nothing. In place of many more polls it pauses until process_stir, or
 * for a share of the time since thread_begin.
 */
void thread_doze(void);
void thread_yield(void);

/* Returns how many threads it woke. */
int process_wake(process_t *process, const void *awaited, int most);

/* Something has happened that its pollers may be looking for. */
void process_stir(process_t *process);

void process_stop(process_t *process);
void process_continue(process_t *process);

/* Its threads end where they are. If the caller is one of them, this does not return. */
void process_kill(process_t *process);

#endif
