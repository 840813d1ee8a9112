/*
 * rails DEVICE...: the read that flushes a GPU's memory goes through each of these RDMA devices,
 * as their own packet counters show. Host memory stands in for the GPU's.
 */
#include "net/ucx/rails.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "net/ucx/ucx.h"

enum { FLUSHES = 100, PACKETS_IN_A_READ = 2 };

static long packets_of(const char *device)
{
    char text[256];
    usleep(50000); /* the kernel repeats a reading for 10 ms */
    snprintf(text, sizeof text, "/sys/class/infiniband/%s/ports/1/hw_counters/sent_pkts", device);
    FILE *file = fopen(text, "r");
    if (!file || !fgets(text, sizeof text, file)) {
        perror(device);
        exit(1);
    }
    fclose(file);
    return strtol(text, NULL, 10);
}

static void require(farside_status_t status)
{
    if (status != FARSIDE_OK) {
        fprintf(stderr, "%s\n", farside_last_error());
        exit(1);
    }
}

int main(int argc, char **argv)
{
    static uint64_t word;
    fs_ucx_t ucx;
    fs_rails_t *rails;
    int failed = argc < 2;
    require(fs_ucx_start(&ucx, &(fs_topology_t){0}, 1));
    require(fs_rails_open(&ucx, &word, FS_MEMORY_HOST, &rails));
    for (int i = 1; i < argc; i++) {
        long before = packets_of(argv[i]);
        for (int flush = 0; flush < FLUSHES; flush++)
            require(fs_rails_read(rails));
        long packets = packets_of(argv[i]) - before;
        printf("%s sent %ld packets for %d flushes\n", argv[i], packets, FLUSHES);
        failed |= packets < (long)PACKETS_IN_A_READ * FLUSHES;
    }
    fs_rails_close(rails);
    fs_ucx_stop(&ucx);
    return failed;
}
