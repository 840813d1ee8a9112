/* mpi_test [--threads] [CASE...]: runs the cases on every window flavour. */
#include "harness.h"

#include <stdatomic.h>
#include <stdio.h>

typedef enum memory { ALLOCATE, CREATE, CREATE_ALLOC_MEM, DYNAMIC, MEMORY_KINDS } memory_t;
static const char *const memory_names[] = {"allocate", "create", "create on Alloc_mem", "dynamic"};

int rank, ranks, next, previous;
void (*after_finalize)(void);
static memory_t memory;
static const char *running = "start";
static atomic_int failures;

void check_failed(const char *file, int line, const char *text, long long got, long long expected)
{
    if (failures++ < 5)
        fprintf(stderr, "%s:%d: %s (%s), rank %d: %s is %lld, not %lld\n", file, line, running,
                memory_names[memory], rank, text, got, expected);
}

bool has_failed(void)
{
    return failures > 0;
}

bool is_component(void)
{
    const char *chosen = getenv("OMPI_MCA_osc");
    return chosen && strcmp(chosen, "farside") == 0;
}

int error_class(int code)
{
    MPI_Error_class(code, &code);
    return code;
}

void *allocate(size_t count, size_t size)
{
    void *block = calloc(count ? count : 1, size);
    if (!block)
        abort();
    return block;
}

void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

MPI_Group group_of(int member)
{
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    MPI_Group_free(&world);
    return group;
}

MPI_Datatype strided(int count, int stride, MPI_Datatype element)
{
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride, element, &type);
    return committed(type);
}

int window_flavor(void)
{
    if (memory == ALLOCATE)
        return MPI_WIN_FLAVOR_ALLOCATE;
    return memory == DYNAMIC ? MPI_WIN_FLAVOR_DYNAMIC : MPI_WIN_FLAVOR_CREATE;
}

window_t window_open(size_t bytes)
{
    window_t window = {MPI_WIN_NULL, NULL, allocate(ranks, sizeof(MPI_Aint))};
    MPI_Aint size = (MPI_Aint)bytes, start = 0;
    if (memory == CREATE_ALLOC_MEM)
        MPI_Alloc_mem(size, MPI_INFO_NULL, &window.base);
    else if (memory != ALLOCATE && bytes > 0)
        window.base = allocate(bytes, 1);

    if (memory == ALLOCATE) {
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.base, &window.win);
    } else if (memory == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        if (bytes > 0)
            MPI_Win_attach(window.win, window.base, size);
        MPI_Get_address(window.base, &start);
    } else {
        MPI_Win_create(window.base, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    }
    if (window.base)
        memset(window.base, 0, bytes);
    MPI_Allgather(&start, 1, MPI_AINT, window.start, 1, MPI_AINT, MPI_COMM_WORLD);
    return window;
}

void window_close(window_t *window)
{
    CHECK_CLASS(MPI_Win_free(&window->win), MPI_SUCCESS);
    CHECK(window->win == MPI_WIN_NULL);
    if (memory == CREATE_ALLOC_MEM)
        MPI_Free_mem(window->base);
    else if (memory != ALLOCATE)
        free(window->base);
    free(window->start);
}

window_t window_open_locked(size_t bytes)
{
    window_t window = window_open(bytes);
    MPI_Win_lock_all(0, window.win);
    return window;
}

void window_close_locked(window_t *window)
{
    CHECK_CLASS(MPI_Win_unlock_all(window->win), MPI_SUCCESS);
    window_close(window);
}

void settle(const window_t *window)
{
    CHECK_CLASS(MPI_Win_flush_all(window->win), MPI_SUCCESS);
    MPI_Win_sync(window->win);
    barrier();
    MPI_Win_sync(window->win);
}

static bool is_chosen(const test_case_t *test, int count, char **names)
{
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], test->name) == 0)
            return true;
    return count == 0 && !(test->flags & BY_NAME);
}

static int run_cases(const test_case_t *cases, bool threads, int count, char **names)
{
    int runs = 0;
    for (const test_case_t *test = cases; test->name; test++) {
        if (!is_chosen(test, count, names) || (test->flags & THREADS && !threads))
            continue;
        bool skipped = test->flags & OWN_BINDINGS && is_component();
        running = test->name;
        if (rank == 0)
            printf("%s%s\n", running, skipped ? ": skipped, as it needs farside's bindings" : "");
        fflush(stdout);
        if (skipped)
            continue;
        memory_t kinds = test->flags & ONE_FLAVOR ? ALLOCATE + 1 : MEMORY_KINDS;
        for (memory = ALLOCATE; memory < kinds; memory++, runs++)
            test->run();
    }
    memory = ALLOCATE;
    return runs;
}

int main(int argc, char **argv)
{
    bool threads = argc > 1 && strcmp(argv[1], "--threads") == 0;
    int granted, wanted = threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, wanted, &granted);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    CHECK(granted >= wanted && ranks >= 2);

    int runs = 0, mine, all;
    for (int i = 0; case_lists[i]; i++)
        runs += run_cases(case_lists[i], threads, argc - 1 - threads, argv + 1 + threads);
    CHECK(runs > 0);
    mine = failures;
    MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        puts(all ? "FAILED" : "passed");
    fflush(stdout);
    MPI_Finalize();
    if (after_finalize)
        after_finalize();
    return all != 0;
}
