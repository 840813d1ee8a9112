#include "base/resources.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/cgroup.h"

size_t fs_page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

uint64_t fs_count_resident(char *memory, uint64_t bytes)
{
    unsigned char resident[256];
    uint64_t page = fs_page_bytes(), at = 0;
    while (at < bytes) {
        uint64_t pages = (uint64_t)fs_min((int64_t)((bytes - at) / page), sizeof resident);
        if (mincore(memory + at, pages * page, resident) != 0)
            return at;
        for (uint64_t i = 0; i < pages; i++, at += page)
            if (!(resident[i] & 1))
                return at;
    }
    return at;
}

void fs_read_line(const char *folder, const char *name, char *line, size_t room)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, (int)room, file))
        *line = '\0';
    line[strcspn(line, "\n")] = '\0';
    if (file)
        fclose(file);
}

static int64_t limit_of(int resource)
{
    struct rlimit limit;
    bool limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX;
    return limited ? (int64_t)limit.rlim_cur : INT64_MAX;
}

int64_t fs_file_size_limit(void)
{
    return limit_of(RLIMIT_FSIZE);
}

int64_t fs_address_space_limit(void)
{
    return limit_of(RLIMIT_AS);
}

int64_t fs_cache_allowance(int64_t wanted)
{
    return fs_min(wanted, fs_address_space_limit() / 64);
}

static int64_t available_on_machine(void)
{
    static const char key[] = "MemAvailable:";
    int64_t bytes = INT64_MAX;
    FILE *file = fopen("/proc/meminfo", "re");
    if (!file)
        return bytes;
    for (char line[128]; fgets(line, sizeof line, file);)
        if (strncmp(line, key, strlen(key)) == 0)
            bytes = strtoll(line + strlen(key), NULL, 10) * 1024;
    fclose(file);
    return bytes;
}

int64_t fs_available_memory(void)
{
    return fs_min(available_on_machine(), fs_cgroup_memory().room);
}

farside_status_t fs_check_machine_holds(uint64_t bytes)
{
    /* No job has less, and reading the cgroup's files takes longer than such an allocation. */
    enum { SURELY_HELD = 16 << 20 };
    struct sysinfo system;
    if (bytes <= SURELY_HELD)
        return FARSIDE_OK;
    uint64_t ram = INT64_MAX, swap = 0;
    if (sysinfo(&system) == 0) {
        ram = (uint64_t)system.totalram * system.mem_unit;
        swap = (uint64_t)system.totalswap * system.mem_unit;
    }
    if (bytes > ram + swap)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                       "cannot allocate %" PRIu64 " bytes on a machine with %" PRIu64, bytes,
                       ram + swap);
    fs_cgroup_memory_t limits = fs_cgroup_memory();
    int64_t allowed =
        fs_min(limits.both, fs_min(limits.ram, (int64_t)ram) + fs_min(limits.swap, (int64_t)swap));
    if (bytes > (uint64_t)allowed)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                       "cannot allocate %" PRIu64 " bytes in a cgroup that is limited to %" PRId64,
                       bytes, allowed);
    return FARSIDE_OK;
}

farside_status_t fs_check_descriptors(void)
{
    int fds[2];
    if (pipe2(fds, O_CLOEXEC) != 0)
        return FS_FAIL(FARSIDE_ERR_LIMIT,
                       "this process has run out of descriptors (see ulimit -n)");
    close(fds[0]);
    close(fds[1]);
    return FARSIDE_OK;
}
