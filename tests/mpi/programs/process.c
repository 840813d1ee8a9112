/*
 * process SCENE: farside shares a process with the program, and must leave it as it is. Two ranks.
 *
 *   state       signal handlers, the environment and the like are the same after a window
 *   traps       the program traps floating-point exceptions
 *   protected   a sleeping target's window is write-protected, and its handler opens the pages
 *   delivery    data arrives in memory that was never initialised, for Memcheck to judge
 *   neglected   the same, and then the program reads a byte that nobody has delivered
 *   overrun     the program writes past an allocation, for AddressSanitizer to find
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fenv.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BYTES = 1 << 20, SLEEP_MICROSECONDS = 100 * 1000, HANDLER_STACK_BYTES = 256 << 10 };

static int rank, failures;

#define CHECK(condition) \
    ((condition) ? 0 : (failures++, fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition)))

static void exchange_ranks(void)
{
    static _Alignas(64) int cell;
    MPI_Win win;
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK(cell == 1 - rank);
    MPI_Win_free(&win);
}

static const int wanted_by_ucx[] = {SIGHUP, SIGILL, SIGBUS, SIGFPE, SIGSEGV};

static void on_signal(int number)
{
    _exit(128 + number);
}

/* As text, to be freed. */
static char *describe_state(void)
{
    char *text;
    size_t length, stack_bytes;
    FILE *out = open_memstream(&text, &length);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0)
            fprintf(out, "signal %d: %jx, blocked %d\n", number,
                    (uintmax_t)(uintptr_t)action.sa_handler, sigismember(&blocked, number));
    }
    stack_t alternate;
    sigaltstack(NULL, &alternate);
    fprintf(out, "signal stack: %p\n", alternate.ss_sp);
    pthread_attr_t defaults;
    pthread_getattr_default_np(&defaults);
    pthread_attr_getstacksize(&defaults, &stack_bytes);
    pthread_attr_destroy(&defaults);
    cpu_set_t processors;
    sched_getaffinity(0, sizeof processors, &processors);
    fprintf(out, "stacks: %zu, processors: %d\n", stack_bytes, CPU_COUNT(&processors));
    fprintf(out, "rounding: %d, traps: %x\n", fegetround(), fegetexcept());
    for (char **entry = environ; *entry; entry++)
        fprintf(out, "%s\n", *entry);
    fclose(out);
    return text;
}

static void state(void)
{
    char *before = describe_state();
    exchange_ranks();
    char *after = describe_state();
    size_t same = 0;
    while (before[same] && before[same] == after[same])
        same++;
    while (same > 0 && before[same - 1] != '\n' && strcmp(before, after) != 0)
        same--;
    if (CHECK(strcmp(before, after) == 0))
        fprintf(stderr, "was: %.60s\nis: %.60s\n", before + same, after + same);
    free(before);
    free(after);
    for (size_t i = 0; i < sizeof wanted_by_ucx / sizeof *wanted_by_ucx; i++)
        CHECK(signal(wanted_by_ucx[i], SIG_DFL) == on_signal);
}

static char *pages;
static volatile sig_atomic_t faults;

/* It needs a fair amount of stack, on whichever thread it runs. */
static void open_pages(int number)
{
    volatile char work[HANDLER_STACK_BYTES];
    for (int i = HANDLER_STACK_BYTES - 1; i >= 0; i -= 1024)
        work[i] = (char)number;
    faults += work[HANDLER_STACK_BYTES - 1] == SIGSEGV;
    mprotect(pages, BYTES, PROT_READ | PROT_WRITE);
}

/* The target makes no call until the data is there, so only a thread of farside's can store it. */
static void protected(void)
{
    MPI_Win win;
    pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Win_create(pages, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = open_pages}, NULL);
    mprotect(pages, BYTES, PROT_READ);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        usleep(SLEEP_MICROSECONDS);
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
        MPI_Put("x", 1, MPI_CHAR, 1, 0, 1, MPI_CHAR, win);
        MPI_Win_unlock(1, win);
    }
    while (rank == 1 && *(volatile char *)pages != 'x')
        usleep(1000);
    MPI_Win_free(&win);
    CHECK(faults == rank);
}

/* Memcheck then takes these bytes for uninitialised, whatever they were. */
static void spoil(char *memory, size_t bytes)
{
    char *volatile fresh = malloc(bytes);
    memcpy(memory, fresh, bytes);
    free(fresh);
}

static bool is_filled(const char *memory, int bytes)
{
    return *memory == 7 && memcmp(memory, memory + 1, bytes - 1) == 0;
}

/* Rank 0 puts and gets it back, while rank 1 sleeps or waits in MPI. */
static void deliver(MPI_Win win, char *base, MPI_Aint at, int bytes, bool sleeps)
{
    char *sent = memset(malloc(bytes), 7, bytes), *got = malloc(bytes);
    spoil(base, bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    if (sleeps)
        usleep(rank ? SLEEP_MICROSECONDS : SLEEP_MICROSECONDS / 4);
    if (rank == 0) {
        MPI_Put(sent, bytes, MPI_CHAR, 1, at, bytes, MPI_CHAR, win);
        MPI_Win_flush(1, win);
        MPI_Get(got, bytes, MPI_CHAR, 1, at, bytes, MPI_CHAR, win);
        MPI_Win_flush(1, win);
        CHECK(is_filled(got, bytes));
        MPI_Get_accumulate(sent, 3, MPI_SIGNED_CHAR, got, 3, MPI_SIGNED_CHAR, 1, at, 3,
                           MPI_SIGNED_CHAR, MPI_MAX, win);
        MPI_Win_flush(1, win);
        CHECK(is_filled(got, 3));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
    CHECK(rank == 0 || is_filled(base, bytes));
    free(sent);
    free(got);
}

static void deliver_strided(MPI_Win win, char *base, MPI_Aint at)
{
    MPI_Datatype strided;
    MPI_Type_vector(3, 1, 2, MPI_CHAR, &strided);
    MPI_Type_commit(&strided);
    spoil(base, 5);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Put("abc", 3, MPI_CHAR, 1, at, 1, strided, win);
    MPI_Win_flush(1, win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
    CHECK(rank == 0 || (base[0] == 'a' && base[2] == 'b' && base[4] == 'c'));
    MPI_Type_free(&strided);
}

static void deliver_all(MPI_Win win, char *base, MPI_Aint at)
{
    MPI_Win_lock_all(0, win);
    for (int sleeps = 0; sleeps < 2; sleeps++) {
        deliver(win, base, at, 5, sleeps);
        deliver(win, base, at, 5001, sleeps);
        deliver(win, base, at, BYTES - 1, sleeps);
    }
    deliver_strided(win, base, at);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static void delivery(bool neglects)
{
    MPI_Win win;
    char *base;
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    deliver_all(win, base, 0);
    base = malloc(BYTES);
    MPI_Win_create(base, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    deliver_all(win, base, 0);
    MPI_Aint at = (MPI_Aint)base;
    MPI_Bcast(&at, 1, MPI_AINT, 1, MPI_COMM_WORLD);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, base, BYTES);
    deliver_all(win, base, at);
    if (neglects && rank == 1 && base[BYTES - 1] == 7)
        puts("a stray seven");
    free(base);
}

static void traps(void)
{
    enum { TRAPPED = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(TRAPPED);
    delivery(false);
    CHECK(fedisableexcept(FE_ALL_EXCEPT) == TRAPPED);
}

static void overrun(void)
{
    char *volatile memory = malloc(8);
    exchange_ranks();
    memory[8] = 0;
    free(memory);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    bool neglects = strcmp(scene, "neglected") == 0;
    if (strcmp(scene, "state") == 0)
        for (size_t i = 0; i < sizeof wanted_by_ucx / sizeof *wanted_by_ucx; i++)
            signal(wanted_by_ucx[i], on_signal);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(scene, "state") == 0)
        state();
    else if (strcmp(scene, "traps") == 0)
        traps();
    else if (strcmp(scene, "protected") == 0)
    protected();
    else if (strcmp(scene, "overrun") == 0) overrun();
    else if (CHECK(neglects || strcmp(scene, "delivery") == 0) == 0) delivery(neglects);
    MPI_Finalize();
    puts(failures ? "FAILED" : "passed");
    return failures != 0;
}
