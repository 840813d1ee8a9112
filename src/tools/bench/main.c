/* farside-bench: starts the ranks, each of which runs the same benchmarks. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "catalog.h"
#include "device.h"

/* What test drivers take for a skip. */
enum { EXIT_NO_DEVICE = 77 };

typedef struct job {
    options_t options;
    /* Shared with forked ranks, because the driver must not be started before the fork. */
    atomic_bool *device_missing;
} job_t;

static void choose_network(network_t network)
{
    if (network == NETWORK_AUTO)
        return;
    setenv("UCX_TLS", network == NETWORK_TCP ? "tcp,self" : "shm,self", 1);
    if (network == NETWORK_TCP && !farside_launch_is_managed())
        setenv("UCX_NET_DEVICES", "lo", 0);
}

/* Collective; true if every rank has a device. */
static bool open_device(bench_t *bench)
{
    const memory_kind_t *memory = bench->options.memory;
    memory_kind_t kind = memory[is_device(memory[ORIGIN]) ? ORIGIN : TARGET];
    char why[512] = "";
    bench->device = device_open(kind, bench->rank, why, sizeof why);
    int last_without = (int)largest_of_all(bench, bench->device ? -1 : bench->rank);
    if (last_without == bench->rank)
        fprintf(stderr, "farside-bench: rank %d has no %s device: %s\n", bench->rank,
                memory_names[kind], why);
    return last_without < 0;
}

static int rank_main(const farside_group_t *group, void *arg)
{
    const job_t *job = arg;
    bench_t bench;
    bench_start(&bench, &job->options, group);
    if (uses_device(&bench.options) && !open_device(&bench)) {
        atomic_store(job->device_missing, true);
    } else {
        report_begin(&bench.report, &bench.options, bench.rank, bench.ranks);
        catalog_run(&bench);
        barrier(&bench); /* so that every rank's checks have passed */
        report_end(&bench.report);
    }
    bench_finish(&bench);
    device_close(bench.device);
    check_output();
    return EXIT_SUCCESS;
}

static void list_benchmarks(void)
{
    for (const benchmark_t *benchmark = catalog; benchmark->name; benchmark++)
        printf("  %-10s %s\n", benchmark->name, benchmark->summary);
}

int main(int argc, char **argv)
{
    job_t job;
    options_parse(&job.options, argc, argv, list_benchmarks);
    catalog_check(&job.options);
    check_settings();
    choose_network(job.options.network);

    job.device_missing = mmap(NULL, sizeof *job.device_missing, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (job.device_missing == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map shared memory: %s", strerror(errno));
    farside_launch_options_t launch = {.struct_size = sizeof launch,
                                       .flags = FARSIDE_LAUNCH_JOIN,
                                       .ranks = job.options.ranks,
                                       .timeout_seconds = job.options.timeout};
    if (!job.options.unpinned)
        launch.flags |= FARSIDE_LAUNCH_PIN;
    must(farside_launch(&launch, rank_main, &job));
    return atomic_load(job.device_missing) ? EXIT_NO_DEVICE : EXIT_SUCCESS;
}
