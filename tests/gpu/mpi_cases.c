/* MPI with device buffers and windows. The MPI itself knows nothing of GPUs. */
#include <stddef.h>
#include <stdio.h>

#include "../mpi/harness.h"
#include "runtime.h"

enum { COUNT = 20000 };

static double *ramp(kind_t kind, double first, double step)
{
    static double host[COUNT];
    for (int i = 0; i < COUNT; i++)
        host[i] = first + step * i;
    double *memory = runtime_alloc(kind, sizeof host);
    runtime_copy(memory, host, sizeof host);
    return memory;
}

/* Of the first `count` elements, the even ones are `first + step * i` and the odd ones `odd`. */
static void expect(const char *what, const double *memory, int count, double first, double step,
                   double odd)
{
    static double host[COUNT];
    runtime_copy(host, memory, count * (int64_t)sizeof *host);
    for (int i = 0; i < count; i++) {
        double wanted = i % 2 ? odd : first + step * i;
        check_equal(__FILE__, __LINE__, what, host[i] == wanted, true);
    }
}

static MPI_Win expose(double *memory, int dynamic, MPI_Aint *disp)
{
    MPI_Win win;
    MPI_Aint address = 0;
    if (dynamic) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        MPI_Win_attach(win, memory, COUNT * sizeof *memory);
        MPI_Get_address(memory, &address);
    } else {
        MPI_Win_create(memory, COUNT * sizeof *memory, sizeof *memory, MPI_INFO_NULL,
                       MPI_COMM_WORLD, &win);
    }
    MPI_Sendrecv(&address, 1, MPI_AINT, previous, 0, disp, 1, MPI_AINT, next, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return win;
}

static void run(kind_t window_kind, kind_t kind, int dynamic, MPI_Datatype even)
{
    double *window = ramp(window_kind, -1, 0);
    double *source = ramp(kind, rank, 1);
    double *result = ramp(kind, -2, 0);
    MPI_Aint disp;
    MPI_Request request;
    MPI_Win win = expose(window, dynamic, &disp);

    MPI_Win_fence(0, win);
    MPI_Put(source, 1, even, next, disp, 1, even, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    expect("put", window, COUNT, previous, 1, -1);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
    MPI_Accumulate(source, 1, even, next, disp, 1, even, MPI_SUM, win);
    MPI_Get_accumulate(source, 1, even, result, 1, even, next, disp, 1, even, MPI_SUM, win);
    MPI_Win_flush(next, win);
    expect("get_accumulate", result, COUNT, 2 * rank, 2, -2);
    MPI_Rget(result, COUNT, MPI_DOUBLE, next, disp, COUNT, MPI_DOUBLE, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect("rget", result, COUNT, 3 * rank, 3, -1);
    MPI_Fetch_and_op(source + 5, result, MPI_DOUBLE, next, disp, MPI_REPLACE, win);
    MPI_Compare_and_swap(source + 6, source + 5, result + 2, MPI_INT64_T, next, disp, win);
    MPI_Win_unlock(next, win);
    expect("atomics", result, 3, 3 * rank, (5 - 2 * rank) / 2.0, -1);
    MPI_Barrier(MPI_COMM_WORLD);
    expect("compare_and_swap", window, 2, previous + 6, 0, -1);

    if (dynamic)
        MPI_Win_detach(win, window);
    MPI_Win_free(&win);
    runtime_free(window_kind, window);
    runtime_free(kind, source);
    runtime_free(kind, result);
}

/* Only a preload serves these, and only from MPI 4 on. */
static void exchange(kind_t kind, kind_t receive_kind)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    if (!getenv("LD_PRELOAD"))
        return;
    int block = COUNT / ranks;
    double *send = ramp(kind, rank, 0), *receive = ramp(receive_kind, -1, 0);
    MPI_Request request;
    if (rank > 0) /* so the call may wait for nobody */
        MPI_Recv(NULL, 0, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Alltoall_init(send, block, MPI_DOUBLE, receive, block, MPI_DOUBLE, MPI_COMM_WORLD,
                      MPI_INFO_NULL, &request);
    if (next > 0)
        MPI_Send(NULL, 0, MPI_INT, next, 0, MPI_COMM_WORLD);
    expect("before the start", receive, COUNT, -1, 0, -1);
    /* The host carries the first runs, and a plan the rest. */
    for (int run = 0; run < 100; run++) {
        double *fresh = ramp(PAGEABLE, rank + run, 0);
        runtime_copy(send, fresh, COUNT * sizeof *fresh);
        runtime_free(PAGEABLE, fresh);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int peer = 0; peer < ranks; peer++)
            expect("alltoall", receive + (ptrdiff_t)peer * block, block, peer + run, 0, peer + run);
    }
    MPI_Request_free(&request);
    runtime_free(kind, send);
    runtime_free(receive_kind, receive);
#else
    (void)kind, (void)receive_kind;
#endif
}

static void every_pairing(void)
{
    const char *which = getenv("GPU_RUNTIME");
    const char *obstacle = which ? runtime_load(which) : "GPU_RUNTIME is not set";
    if (obstacle || (obstacle = runtime_start())) {
        printf("skipped: %s\n", obstacle);
        return;
    }
    runtime_select(rank);
    MPI_Datatype even;
    MPI_Type_vector(COUNT / 2, 1, 2, MPI_DOUBLE, &even);
    MPI_Type_commit(&even);
    for (int dynamic = 0; dynamic < 2; dynamic++) {
        run(DEVICE, DEVICE, dynamic, even);
        run(DEVICE, PAGEABLE, dynamic, even);
        run(PAGEABLE, DEVICE, dynamic, even);
        run(MANAGED, PINNED, dynamic, even);
    }
    exchange(DEVICE, DEVICE);
    exchange(PAGEABLE, DEVICE);
    exchange(rank == 0 ? DEVICE : PAGEABLE, PAGEABLE);
    exchange(PAGEABLE, rank == 0 ? DEVICE : PAGEABLE);
    exchange(PAGEABLE, PINNED);
    MPI_Type_free(&even);
    runtime_reset(rank);
}

static const test_case_t cases[] = {CASE(every_pairing, ONE_FLAVOR), {0}};
const test_case_t *const case_lists[] = {cases, NULL};
