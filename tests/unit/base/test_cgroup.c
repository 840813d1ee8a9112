/* The linker sends fopen here, so that the files of /proc come from a folder of the test's own. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/heap.h"
#include "unit.h"

enum { MIB = 1 << 20 };

static char folder[64];
static int looks_until_full; /* if positive, counts down the reads of memory.current */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(fopen) __real_fopen, __wrap_fopen;

FILE *__wrap_fopen(const char *path, const char *mode)
{
    static const char proc[] = "/proc/thread-self/";
    if (strstr(path, "memory.current") && looks_until_full > 0 && --looks_until_full == 0)
        path = "full";
    return __real_fopen(strncmp(path, proc, strlen(proc)) ? path : path + strlen(proc), mode);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int enter_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/farside-cgroup-XXXXXX");
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    (void)state;
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_file(const char *path, const char *text)
{
    char parent[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, S_IRWXU);
    }
    FILE *file = fopen(path, "we");
    REQUIRE(file);
    fputs(text, file);
    fclose(file);
}

static void assert_memory(int64_t ram, int64_t swap, int64_t both, int64_t room)
{
    fs_cgroup_memory_t memory = fs_cgroup_memory();
    assert_int_equal(memory.ram, ram);
    assert_int_equal(memory.swap, swap);
    assert_int_equal(memory.both, both);
    assert_int_equal(memory.room, room);
}

static void version_2_counts_every_ancestor(void **state)
{
    (void)state;
    write_file("cgroup", "0::/job/step/task\n");
    write_file("mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda rw\n"
                            "2 1 0:9 / v2 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    write_file("v2/job/step/task/memory.max", "max\n");
    write_file("v2/job/step/memory.max", "5000\n");
    write_file("v2/job/step/memory.current", "1000\n");
    write_file("v2/job/memory.max", "9000\n");
    write_file("v2/job/memory.swap.max", "70\n");
    write_file("v2/job/memory.current", "8000\n");
    write_file("v2/job/memory.stat", "file 900\nshmem 600\ninactive_file 200\nactive_file 100\n");
    assert_memory(5000, 70, INT64_MAX, 1300);
}

static void version_1_goes_before_an_empty_version_2(void **state)
{
    (void)state;
    write_file("cgroup", "5:cpu:/other\n4:blkio,memory:/job/step\n0::/\n");
    write_file("mountinfo", "2 1 0:7 / cpu rw - cgroup cgroup rw,cpu\n"
                            "3 1 0:8 / v1 rw - cgroup cgroup rw,blkio,memory\n"
                            "4 1 0:9 / v2 rw - cgroup2 cgroup2 rw\n");
    write_file("cpu/job/memory.limit_in_bytes", "1\n");
    write_file("v1/job/step/memory.limit_in_bytes", "9223372036854771712\n");
    assert_memory(INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX);
    write_file("v1/job/memory.limit_in_bytes", "9000\n");
    write_file("v1/job/memory.usage_in_bytes", "8000\n");
    write_file("v1/job/memory.stat", "active_file 1\nhierarchical_memsw_limit 9500\n"
                                     "total_inactive_file 200\ntotal_active_file 100\n");
    assert_memory(9000, INT64_MAX, 9500, 1300);
}

static void a_container_mounts_only_its_own_cgroup(void **state)
{
    (void)state;
    write_file("cgroup", "4:memory:/pod\\x2d1/box\n");
    write_file("mountinfo", "2 1 0:8 /pod other ro - cgroup cgroup rw,memory\n"
                            "3 1 0:8 /pod\\134x2d1/box my\\040box ro - cgroup cgroup rw,memory\n");
    write_file("other/memory.limit_in_bytes", "1\n");
    write_file("my box/memory.stat", "hierarchical_memory_limit 9000\n");
    write_file("my box/memory.usage_in_bytes", "9500\n");
    assert_memory(9000, INT64_MAX, INT64_MAX, 0);
}

/* In a namespace of its own, with 64 MiB. */
static void enter_container(const char *use)
{
    write_file("cgroup", "0::/\n");
    write_file("mountinfo", "2 1 0:9 / v2 ro - cgroup2 cgroup2 rw\n");
    write_file("v2/memory.max", "67108864\n");
    write_file("v2/memory.swap.max", "0\n");
    write_file("v2/memory.current", use);
}

static void a_block_beyond_the_limit_is_refused(void **state)
{
    (void)state;
    fs_heap_t heap;
    void *memory;
    fs_heap_init(&heap);
    assert_ok(fs_heap_alloc(&heap, 65 * MIB, 0, &memory));
    enter_container("0\n");
    assert_fails(fs_heap_alloc(&heap, 65 * MIB, 0, &memory), FARSIDE_ERR_NO_MEMORY, "cgroup");
    assert_ok(fs_heap_alloc(&heap, 64 * MIB, 0, &memory));
    fs_heap_destroy(&heap);
}

/* How many MiB of a block the child has a copy of. Either way its stores must stay its own. */
static int count_copied(char *memory, int mebibytes)
{
    int go[2], status = -1;
    memset(memory, 1, (size_t)mebibytes * MIB);
    REQUIRE(pipe(go) == 0);
    pid_t child = fork();
    if (child == 0) {
        char byte;
        int copied = read(go[0], &byte, 1) == 1 ? 0 : 100;
        for (size_t at = 0; at < (size_t)mebibytes * MIB; at += MIB) {
            copied += memory[at] == 1 ? 1 : memory[at] == 2 ? 0 : 100;
            memory[at] = 3;
        }
        _exit(copied);
    }
    memset(memory, 2, (size_t)mebibytes * MIB);
    REQUIRE(write(go[1], "", 1) == 1 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    close(go[0]);
    close(go[1]);
    for (size_t at = 0; at < (size_t)mebibytes * MIB; at += MIB)
        assert_int_equal(memory[at], 2);
    return WEXITSTATUS(status);
}

static void a_fork_copies_only_while_there_is_room(void **state)
{
    (void)state;
    fs_heap_t heap;
    void *block, *window;
    fs_heap_init(&heap);
    assert_ok(fs_heap_alloc_private(&heap, 20 * MIB, 0, &block));
    assert_ok(fs_heap_alloc_zeros(&heap, 20 * MIB, 0, FS_FORK_VIEWS, &window));
    memset(window, 1, 20 * MIB);
    enter_container("0\n");
    assert_int_equal(count_copied(block, 20), 20);
    write_file("full", "67108864\n");
    looks_until_full = 2;
    assert_in_range(count_copied(block, 20), 1, 19);
    looks_until_full = 1;
    assert_int_equal(count_copied(block, 20), 0);
    fs_heap_destroy(&heap);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(version_2_counts_every_ancestor),
        TEST(version_1_goes_before_an_empty_version_2),
        TEST(a_container_mounts_only_its_own_cgroup),
        TEST(a_block_beyond_the_limit_is_refused),
        TEST(a_fork_copies_only_while_there_is_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
