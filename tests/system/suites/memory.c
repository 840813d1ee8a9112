/* Memory from farside: when it is new, across a fork, in a core dump, and under limits. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/process.h"

static char *allocate(int64_t bytes, int fill)
{
    void *memory;
    OK(farside_alloc(world.context, bytes, 0, &memory));
    return memset(memory, fill, (size_t)bytes);
}

/* The child returns once the parent has called release_child(). */
static pid_t fork_and_hold(int go[2])
{
    char byte;
    CHECK_EQ(pipe(go), 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0)
        CHECK_EQ(read(go[0], &byte, 1), 1);
    return child;
}

static void release_child(pid_t child, const int go[2])
{
    int status = -1;
    CHECK_EQ(write(go[1], "", 1), 1);
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
    close(go[0]);
    close(go[1]);
}

static void check_fork_of(int64_t bytes)
{
    int go[2];
    char *kept = allocate(bytes, 1), *freed_by_parent = allocate(bytes, 2),
         *freed_by_child = allocate(bytes, 3);
    pid_t child = fork_and_hold(go);
    if (child == 0) {
        CHECK_FILLED(kept, 1, bytes);
        CHECK_FILLED(freed_by_parent, 2, bytes);
        memset(kept, 4, (size_t)bytes);
        OK(farside_free(world.context, freed_by_child));
        allocate(bytes, 5);
        allocate(2 * bytes, 5);
        CHECK_FILLED(kept, 4, bytes);
        _exit(0);
    }
    memset(kept, 6, (size_t)bytes);
    OK(farside_free(world.context, freed_by_parent));
    char *later = allocate(2 * bytes, 7);
    release_child(child, go);
    CHECK_FILLED(kept, 6, bytes);
    CHECK_FILLED(freed_by_child, 3, bytes);
    CHECK_FILLED(later, 7, 2 * bytes);
    OK(farside_free(world.context, kept));
    OK(farside_free(world.context, freed_by_child));
    OK(farside_free(world.context, later));
}

static void fork_copies_allocations(void)
{
    check_fork_of(8);
    check_fork_of(MIB + 1);
    check_fork_of(33 * MIB);
}

static void fork_leaves_untouched_pages_alone(void)
{
    int go[2];
    char *sparse;
    OK(farside_alloc(world.context, GIB, 0, (void **)&sparse));
    sparse[GIB / 2] = 9;
    int64_t before = KIB * field_of("/proc/self/status", "VmRSS");
    pid_t child = fork_and_hold(go);
    if (child == 0) {
        CHECK_EQ(sparse[GIB / 2], 9);
        CHECK_BELOW(KIB * field_of("/proc/self/status", "VmRSS") - before, 64 * MIB);
        _exit(0);
    }
    release_child(child, go);
    OK(farside_free(world.context, sparse));
}

/*
 * The memory that lies beside a window must be there in the child too. An allocated window is not
 * copied, so the child may or may not see the put.
 */
static void child_changes_only_shared_windows(void)
{
    int go[2];
    int64_t value = 3;
    window_t w = open_locked(64 * KIB);
    words_of(&w)[0] = 1;
    pid_t child = fork_and_hold(go);
    if (child == 0) {
        CHECK_EQ(words_of(&w)[0], 1);
        if (world.flavor != ALLOCATE)
            CHECK_EQ(words_of(&w)[1], world.flavor == SHARED ? value : 0);
        words_of(&w)[0] = 2;
        _exit(0);
    }
    barrier();
    put_word(&w, &value, world.next, 1);
    settle(&w);
    release_child(child, go);
    CHECK_EQ(words_of(&w)[0], world.flavor == SHARED ? 2 : 1);
    CHECK_EQ(words_of(&w)[1], value);
    close_locked(&w);
}

static window_t open_untouched(int64_t bytes, uint64_t hints)
{
    farside_win_options_t options = {.struct_size = sizeof options, .hints = hints};
    window_t w = {0};
    OK((world.flavor == SHARED ? farside_win_allocate_shared : farside_win_allocate)(
        world.context, &world.group, bytes, 1, &options, &w.base, &w.win));
    return w;
}

/* The allocation beside it is still copied. */
static void fork_copies_no_allocated_window(void)
{
    int go[2];
    window_t w = open_untouched(64 * MIB, 0);
    char *beside = allocate(MIB, 2);
    memset(w.base, 1, 64 * MIB);
    int64_t before = KIB * field_of("/proc/self/status", "RssAnon");
    pid_t child = fork_and_hold(go);
    if (child == 0) {
        CHECK_BELOW(KIB * field_of("/proc/self/status", "RssAnon") - before, 16 * MIB);
        CHECK_FILLED(beside, 2, MIB);
        CHECK_FILLED(w.base, 1, 64 * MIB);
        memset(w.base, 4, MIB);
        _exit(0);
    }
    memset(beside, 3, MIB);
    release_child(child, go);
    CHECK_FILLED(w.base, 1, 64 * MIB);
    OK(farside_free(world.context, beside));
    close_window(&w);
}

/* Earlier windows leave all of their pages behind, or only some. */
static void check_zeros(int64_t bytes, uint64_t hints)
{
    const int64_t steps[] = {1, bytes / 3 + 1, 1, bytes};
    for (int round = 0; round < COUNT_OF(steps); round++) {
        window_t w = open_untouched(bytes, hints);
        if (round != 1)
            CHECK_FILLED(w.base, 0, bytes);
        for (int64_t at = bytes - 1; at >= 0; at -= steps[round])
            ((char *)w.base)[at] = 1;
        close_window(&w);
    }
}

static void new_windows_hold_zeros(void)
{
    const int64_t sizes[] = {1, 1000, 20 * KIB + 1, 100 * KIB + 1, 2 * MIB + 1};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        world.flavor = ALLOCATE;
        check_zeros(sizes[i], 0);
        world.flavor = SHARED;
        check_zeros(sizes[i], 0);
        check_zeros(sizes[i], FARSIDE_HINT_SHARED_NONCONTIG);
    }
}

/* A dump would read every page of these mappings, and so make the untouched ones too. */
static int64_t heap_bytes_in_core(const void *wanted, bool *holds_wanted)
{
    int64_t total = 0;
    uintptr_t start = 0, end = 0;
    FILE *maps = fopen("/proc/self/smaps", "re");
    CHECK(maps != NULL);
    *holds_wanted = false;
    for (char line[512], *rest; fgets(line, sizeof line, maps);) {
        if (strstr(line, " rw-") && strstr(line, "/memfd:farside")) {
            start = strtoull(line, &rest, 16);
            end = strtoull(rest + 1, NULL, 16);
        } else if (strstr(line, "VmFlags:")) {
            uintptr_t bytes = strstr(line, " dd") ? 0 : end - start;
            total += (int64_t)bytes;
            *holds_wanted |= (uintptr_t)wanted - start < bytes;
            start = end = 0;
        }
    }
    fclose(maps);
    return total;
}

static void check_core(const void *wanted, int64_t limit)
{
    bool holds_wanted;
    CHECK_BELOW(heap_bytes_in_core(wanted, &holds_wanted), limit);
    CHECK(holds_wanted);
}

static void core_holds_data_but_little_untouched_memory(void)
{
    enum { BLOCKS = 200 };
    int go[2];
    void *blocks[BLOCKS];
    window_t small = open_locked(100), large = open_untouched(GIB, 0);
    OK(farside_win_lock_all(large.win, 0));
    get_word(&large, world.next, 0);
    check_core(small.base, 2 * MIB);
    check_core(large.base, 2 * MIB);
    for (int i = 0; i < BLOCKS; i++)
        OK(farside_alloc(world.context, (i + 1) * 20 * KIB, 0, &blocks[i]));
    char *cells = allocate(16 * KIB, 1);
    check_core(cells + 16 * KIB - 1, 8 * MIB + 1);
    pid_t child = fork_and_hold(go);
    if (child == 0) {
        check_core(small.base, 8 * MIB + 1);
        _exit(0);
    }
    release_child(child, go);
    for (int i = 0; i < BLOCKS; i++)
        OK(farside_free(world.context, blocks[i]));
    OK(farside_free(world.context, cells));
    close_locked(&large);
    close_locked(&small);
}

static void limit(int resource, int64_t bytes)
{
    struct rlimit limits;
    CHECK_EQ(getrlimit(resource, &limits), 0);
    limits.rlim_cur = (rlim_t)bytes;
    CHECK_EQ(setrlimit(resource, &limits), 0);
}

/* Their sizes differ, so that a place in the file is cut anew while peers have it mapped. */
static void use_windows_in_turn(int rounds, int64_t about)
{
    for (int64_t round = 1; round <= rounds; round++) {
        int64_t words = (about + round % 7 * about / 8) / 8;
        void *base;
        farside_win_t *win;
        farside_route_t route;
        OK(farside_win_allocate(world.context, &world.group, 8 * words, 8, NULL, &base, &win));
        OK(farside_win_route(win, world.next, 0, &route));
        CHECK_EQ(route, expected_route(world.next));
        OK(farside_win_fence(win, 0));
        OK(farside_put_bytes(win, &round, 8, world.next, words - 1));
        OK(farside_win_fence(win, 0));
        CHECK_EQ(((int64_t *)base)[words - 1], round);
        OK(farside_win_free(win));
    }
}

static void windows_in_turn_fit_a_file_limit(void)
{
    limit(RLIMIT_FSIZE, 128 * MIB);
    use_windows_in_turn(50, 40 * MIB);
    use_windows_in_turn(50, 20 * MIB);
    use_windows_in_turn(50, MIB);
}

static void freed_windows_leave_the_address_space(void)
{
    use_windows_in_turn(1, 8);
    int64_t before = KIB * field_of("/proc/self/status", "VmSize");
    use_windows_in_turn(30, GIB);
    use_windows_in_turn(30, 100 * MIB);
    CHECK_BELOW(KIB * field_of("/proc/self/status", "VmSize") - before, 512 * MIB);
}

static int64_t count_mappings(void)
{
    int64_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    CHECK(maps != NULL);
    for (int character; (character = getc(maps)) != EOF;)
        count += character == '\n';
    fclose(maps);
    return count;
}

static void many_large_blocks_take_few_mappings(void)
{
    enum { BLOCKS = 70000, TOUCHED = 256 };
    char **blocks = filled(BLOCKS * sizeof *blocks, 0);
    int64_t mappings = count_mappings();
    for (int i = 0; i < BLOCKS; i++)
        OK(farside_alloc(world.context, 1000000, 0, (void **)&blocks[i]));
    CHECK_BELOW(count_mappings() - mappings, 500);
    /* Their pages go back, although a neighbour in the same mapping lives on. */
    for (int i = BLOCKS - TOUCHED; i < BLOCKS - 1; i++)
        memset(blocks[i], 1, 1000000);
    for (int i = 0; i < BLOCKS - 1; i++)
        OK(farside_free(world.context, blocks[i]));
    CHECK_BELOW(KIB * field_of("/proc/self/status", "RssShmem"), 32 * MIB);
    OK(farside_free(world.context, blocks[BLOCKS - 1]));
    free(blocks);
}

static const case_t cases[] = {
    CASE(fork_copies_allocations, 1),
    CASE(fork_leaves_untouched_pages_alone, 1),
    CASE(child_changes_only_shared_windows, 2, EACH_FLAVOR),
    CASE(fork_copies_no_allocated_window, 1),
    CASE(new_windows_hold_zeros, 2),
    CASE(core_holds_data_but_little_untouched_memory, 2, ALONE, .except = WITH_VERBS),
    CASE(windows_in_turn_fit_a_file_limit, 2, ALONE, .except = WITH_VERBS),
    CASE(freed_windows_leave_the_address_space, 2, ALONE, .except = WITH_VERBS),
    CASE(many_large_blocks_take_few_mappings, 1, ALONE, .except = WITH_VERBS),
};
SUITE(memory, cases);
