#include "system.h"

#include <sys/wait.h>
#include <unistd.h>

#define MEMORY(kind) \
    static void *allocate_##kind(int64_t bytes) \
    { \
        return runtime_alloc(kind, bytes); \
    } \
    static void release_##kind(void *memory) \
    { \
        runtime_free(kind, memory); \
    }
MEMORY(PAGEABLE)
MEMORY(PINNED)
MEMORY(MANAGED)
MEMORY(DEVICE)
MEMORY(POOLED)

#define TABLE(kind) [kind] = {allocate_##kind, release_##kind, runtime_copy, runtime_copy}
const memory_t memory_of[KINDS] = {TABLE(PAGEABLE), TABLE(PINNED), TABLE(MANAGED), TABLE(DEVICE),
                                   TABLE(POOLED)};

void join_gpu(void)
{
    CHECK(runtime_start() == NULL);
    runtime_select(world.rank);
}

window_t open_on(kind_t kind, flavor_t flavor, int64_t bytes)
{
    world.flavor = flavor;
    return open_as((window_spec_t){.bytes = bytes, .memory = &memory_of[kind]});
}

int64_t *series_on(kind_t kind, int64_t count, int64_t first, int64_t step)
{
    int64_t *host = series(count, first, step);
    int64_t *memory = runtime_alloc(kind, 8 * count);
    runtime_copy(memory, host, 8 * count);
    free(host);
    return memory;
}

int64_t read_word(const void *memory, int64_t index)
{
    int64_t word;
    runtime_copy(&word, (const int64_t *)memory + index, sizeof word);
    return word;
}

void check_series_on(const void *memory, int64_t count, int64_t first, int64_t step)
{
    int64_t *found = filled(8 * count, 0);
    runtime_copy(found, memory, 8 * count);
    CHECK_SERIES(found, count, first, step);
    free(found);
}

/* A child asks, because ranks could not use a driver that was started before they were forked. */
static bool has_device(void)
{
    pid_t child = fork();
    if (child == 0) {
        const char *obstacle = runtime_start();
        if (obstacle)
            printf("skipped: %s\n", obstacle);
        fflush(stdout);
        _exit(obstacle ? EXIT_SKIP : EXIT_SUCCESS);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status) == EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static const suite_t *const suites[] = {&pairings_suite, &operations_suite, &driver_suite};
    if (argc < 2 || argv[1][0] == '-') {
        fprintf(stderr, "usage: %s cuda|hip|LIBRARY ARGUMENTS; --help after it lists those\n",
                argv[0]);
        return 2;
    }
    const char *obstacle = runtime_load(argv[1]);
    if (obstacle)
        printf("skipped: %s\n", obstacle);
    if (obstacle || !has_device())
        return EXIT_SKIP;
    argv[1] = argv[0];
    return harness_main(suites, COUNT_OF(suites), argc - 1, argv + 1);
}
