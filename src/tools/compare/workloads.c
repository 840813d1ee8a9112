/*
 * The workloads of farside-compare: a plain MPI program that does what one-sided applications do,
 * and checks what it reads. Each rank works on the one that is half the job away, which is on
 * another node if the job has several.
 *
 *   mpiexec -n 2 workloads allocate|create WORKLOAD...
 *   mpiexec -n 2 workloads describe
 *
 * Rank 0 prints "WORKLOAD MICROSECONDS", or "WORKLOAD wrong". Without arguments it lists them.
 * To describe the job, it prints "job of N ranks", "mpi VERSION", and "host NAME" for each rank.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A window has a counter, a matrix that is only read, and one that is written. */
enum {
    SIDE = 1024,
    CELLS = SIDE * SIDE,
    TICKET = 0,
    CONSTANTS = 512,
    SCRATCH = CONSTANTS + CELLS,
    WORDS = SCRATCH + CELLS
};

enum { TILE = 2048, BATCH = 1000, PATCH = 40, SAMPLES = 5 };

typedef struct job {
    int rank;
    int target;
    int origin; /* whose target this rank is */
    MPI_Win win;
    int64_t *window;
    int64_t *local;
    int64_t step;  /* equal on all ranks */
    int64_t added; /* to the target's scratch */
    uint64_t random;
    bool wrong;
} job_t;

static int64_t constant(int rank, int64_t cell)
{
    return cell * 1000003 + rank;
}

static int64_t random_below(job_t *job, int64_t limit)
{
    job->random = job->random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((job->random >> 32) * (uint64_t)limit >> 32);
}

/* A fixed number of steps, not a fixed time, so that what a progress thread takes is counted. */
static void work(job_t *job, int64_t steps)
{
    uint64_t state = job->random;
    while (steps-- > 0)
        state = (state ^ state >> 7) * 0x2545f4914f6cdd1dU;
    job->random ^= state & 1;
}

static void check_constants(job_t *job, int64_t first, int count)
{
    for (int i = 0; i < count; i += 8)
        job->wrong |= job->local[i] != constant(job->target, first + i);
}

static void get_block(job_t *job, int count)
{
    int64_t first = random_below(job, CELLS - count);
    MPI_Get(job->local, count, MPI_INT64_T, job->target, CONSTANTS + first, count, MPI_INT64_T,
            job->win);
    MPI_Win_flush_local(job->target, job->win);
    check_constants(job, first, count);
}

static void draw_ticket(job_t *job, int rank)
{
    int64_t one = 1, ticket = -1;
    MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, rank, TICKET, MPI_SUM, job->win);
    MPI_Win_flush(rank, job->win);
    job->wrong |= ticket < job->step;
}

static void counter(job_t *job, int unused)
{
    (void)unused;
    draw_ticket(job, job->target);
}

/* As Global Arrays programs do. */
static void task(job_t *job, int steps)
{
    draw_ticket(job, 0);
    get_block(job, TILE);
    work(job, steps / 2 + random_below(job, steps));
    for (int i = 0; i < TILE; i++)
        job->local[i] = 1;
    MPI_Accumulate(job->local, TILE, MPI_INT64_T, job->target,
                   SCRATCH + random_below(job, CELLS - TILE), TILE, MPI_INT64_T, MPI_SUM, job->win);
    MPI_Win_flush_local(job->target, job->win);
    job->added += TILE;
}

static void overlap(job_t *job, int steps)
{
    MPI_Request request;
    int64_t first = random_below(job, CELLS - TILE);
    MPI_Rget(job->local, TILE, MPI_INT64_T, job->target, CONSTANTS + first, TILE, MPI_INT64_T,
             job->win, &request);
    work(job, steps);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Rget. */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_constants(job, first, TILE);
}

static void histogram(job_t *job, int count)
{
    static const int64_t one = 1;
    for (int i = 0; i < count; i++)
        MPI_Accumulate(&one, 1, MPI_INT64_T, job->target, SCRATCH + random_below(job, CELLS), 1,
                       MPI_INT64_T, MPI_SUM, job->win);
    MPI_Win_flush(job->target, job->win);
    job->added += count;
}

static void lookups(job_t *job, int count)
{
    int64_t *cells = job->local + count;
    for (int i = 0; i < count; i++) {
        cells[i] = random_below(job, CELLS);
        MPI_Get(&job->local[i], 1, MPI_INT64_T, job->target, CONSTANTS + cells[i], 1, MPI_INT64_T,
                job->win);
    }
    MPI_Win_flush(job->target, job->win);
    for (int i = 0; i < count; i++)
        job->wrong |= job->local[i] != constant(job->target, cells[i]);
}

static void get_with_new_type(job_t *job, int count, int64_t first, MPI_Datatype type)
{
    MPI_Type_commit(&type);
    MPI_Get(job->local, count, MPI_INT64_T, job->target, CONSTANTS + first, 1, type, job->win);
    MPI_Type_free(&type);
    MPI_Win_flush_local(job->target, job->win);
}

static void patch(job_t *job, int side)
{
    MPI_Datatype type;
    int64_t first = random_below(job, SIDE - side) * SIDE + random_below(job, SIDE - side);
    MPI_Type_vector(side, side, SIDE, MPI_INT64_T, &type);
    get_with_new_type(job, side * side, first, type);
    for (int64_t row = 0; row < side; row++)
        job->wrong |= job->local[row * side] != constant(job->target, first + row * SIDE);
}

static void sparse(job_t *job, int count)
{
    int cells[BATCH];
    MPI_Datatype type;
    for (int i = 0; i < count; i++)
        cells[i] = 100 * i + (int)random_below(job, 98);
    MPI_Type_create_indexed_block(count, 2, cells, MPI_INT64_T, &type);
    get_with_new_type(job, 2 * count, 0, type);
    for (int i = 0; i < count; i++)
        job->wrong |= job->local[2 * i + 1] != constant(job->target, cells[i] + 1);
}

/* A column of the matrix, as a stencil code sends it. Two columns are used in turn. */
static void halo(job_t *job, int rows)
{
    static MPI_Datatype column = MPI_DATATYPE_NULL;
    if (column == MPI_DATATYPE_NULL) {
        MPI_Type_vector(rows, 1, SIDE + 8, MPI_INT64_T, &column);
        MPI_Type_commit(&column);
    }
    int64_t first = SCRATCH + job->step % 2 * 4;
    for (int i = 0; i < rows; i++)
        job->local[i] = job->step + i;
    MPI_Put(job->local, rows, MPI_INT64_T, job->target, first, 1, column, job->win);
    MPI_Win_fence(0, job->win);
    for (int64_t i = 0; i < rows; i++)
        job->wrong |= job->window[first + i * (SIDE + 8)] != job->step + i;
}

static void exchange(job_t *job, int count)
{
    int64_t first = SCRATCH + job->step % 2 * count;
    for (int i = 0; i < count; i += 8)
        job->local[i] = job->step + i;
    MPI_Put(job->local, count, MPI_INT64_T, job->target, first, count, MPI_INT64_T, job->win);
    MPI_Win_fence(0, job->win);
    for (int i = 0; i < count; i += 8)
        job->wrong |= job->window[first + i] != job->step + i;
}

/* No one-sided call: the host's own messages must be as fast beside a window of farside's. */
static void messages(job_t *job, int unused)
{
    (void)unused;
    int64_t received = -1;
    MPI_Sendrecv(&job->step, 1, MPI_INT64_T, job->target, 0, &received, 1, MPI_INT64_T, job->origin,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    job->wrong |= received != job->step;
}

typedef struct workload {
    const char *name;
    void (*step)(job_t *job, int size);
    int size;
    bool fenced;
} workload_t;

static const workload_t workloads[] = {
    {"counter", counter, 0, false},
    {"get_512", get_block, 64, false},
    {"get_16k", get_block, TILE, false},
    {"get_1m", get_block, 128 << 10, false},
    {"histogram", histogram, BATCH, false},
    {"lookups", lookups, BATCH, false},
    {"patch", patch, PATCH, false},
    {"sparse", sparse, 200, false},
    {"overlap", overlap, 10000, false},
    {"short_tasks", task, 10000, false},
    {"long_tasks", task, 200000, false},
    {"halo", halo, 500, true},
    {"exchange_64k", exchange, 8 << 10, true},
    {"exchange_2m", exchange, 256 << 10, true},
    {"messages", messages, 0, false},
};

enum { WORKLOADS = sizeof workloads / sizeof *workloads };

/* On the slowest rank. */
static double seconds_for(job_t *job, const workload_t *workload, int64_t steps)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime(), own, slowest;
    for (int64_t end = job->step + steps; job->step < end; job->step++)
        workload->step(job, workload->size);
    if (!workload->fenced)
        MPI_Win_flush_all(job->win);
    own = MPI_Wtime() - start;
    MPI_Allreduce(&own, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return slowest;
}

static int compare_times(const void *a, const void *b)
{
    double difference = *(const double *)a - *(const double *)b;
    return difference < 0 ? -1 : difference > 0;
}

static double median_step(job_t *job, const workload_t *workload)
{
    const double long_enough = 0.01;
    double times[SAMPLES];
    int64_t steps = 1;
    seconds_for(job, workload, 2);
    while (seconds_for(job, workload, steps) < long_enough)
        steps *= 2;
    for (int i = 0; i < SAMPLES; i++)
        times[i] = seconds_for(job, workload, steps) / (double)steps;
    qsort(times, SAMPLES, sizeof *times, compare_times);
    return times[SAMPLES / 2];
}

static void reset(job_t *job)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, job->rank, 0, job->win);
    memset(job->window, 0, WORDS * sizeof *job->window);
    for (int64_t cell = 0; cell < CELLS; cell++)
        job->window[CONSTANTS + cell] = constant(job->rank, cell);
    MPI_Win_unlock(job->rank, job->win);
    job->step = job->added = 0;
    job->wrong = false;
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Every rank adds as much as every other. */
static void check_sum(job_t *job)
{
    int64_t sum = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, job->rank, 0, job->win);
    for (int64_t cell = 0; cell < CELLS; cell++)
        sum += job->window[SCRATCH + cell];
    MPI_Win_unlock(job->rank, job->win);
    job->wrong |= sum != job->added;
}

static void run(job_t *job, const workload_t *workload)
{
    reset(job);
    if (workload->fenced)
        MPI_Win_fence(MPI_MODE_NOPRECEDE, job->win);
    else
        MPI_Win_lock_all(0, job->win);
    double seconds = median_step(job, workload);
    if (workload->fenced)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, job->win);
    else
        MPI_Win_unlock_all(job->win);
    if (job->added)
        check_sum(job);
    int wrong = job->wrong, any_wrong;
    MPI_Allreduce(&wrong, &any_wrong, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (job->rank == 0 && any_wrong)
        printf("%s wrong\n", workload->name);
    else if (job->rank == 0)
        printf("%s %.5g\n", workload->name, seconds * 1e6);
    fflush(stdout);
}

static void describe(int rank, int size)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    char host[MPI_MAX_PROCESSOR_NAME] = "";
    int length;
    MPI_Get_processor_name(host, &length);
    if (rank != 0) {
        MPI_Send(host, sizeof host, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Get_library_version(version, &length);
    printf("job of %d ranks\nmpi %.*s\n", size, (int)strcspn(version, ",\n"), version);
    for (int from = 0; from < size; from++) {
        if (from)
            MPI_Recv(host, sizeof host, MPI_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("host %s\n", host);
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        for (int i = 0; i < WORKLOADS; i++)
            puts(workloads[i].name);
        return 0;
    }
    int size;
    job_t job = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(argv[1], "describe") == 0) {
        describe(job.rank, size);
        return MPI_Finalize();
    }
    job.target = (job.rank + size / 2) % size;
    job.origin = (job.rank + size - size / 2) % size;
    job.random = (uint64_t)job.rank;
    MPI_Aint bytes = WORDS * sizeof(int64_t);
    job.local = calloc(CELLS + WORDS, sizeof *job.local);
    if (!job.local) {
        perror("workloads");
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    job.window = job.local + CELLS;
    if (strcmp(argv[1], "allocate") == 0)
        MPI_Win_allocate(bytes, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &job.window, &job.win);
    else
        MPI_Win_create(job.window, bytes, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &job.win);
    for (int argument = 2; argument < argc; argument++)
        for (int i = 0; i < WORKLOADS; i++)
            if (strcmp(argv[argument], workloads[i].name) == 0)
                run(&job, &workloads[i]);
    MPI_Win_free(&job.win);
    free(job.local);
    return MPI_Finalize();
}
