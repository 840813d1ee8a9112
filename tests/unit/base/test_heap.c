#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "allocations.h"
#include "base/heap.h"
#include "unit.h"

static fs_heap_t heap;

static int open_heap(void **state)
{
    (void)state;
    fs_heap_init(&heap);
    return 0;
}

static int close_heap(void **state)
{
    (void)state;
    fs_heap_destroy(&heap);
    return allocations.live != 0;
}

static void blocks_are_aligned_and_disjoint(void **state)
{
    (void)state;
    uint64_t seed = 2;
    struct {
        unsigned char *memory;
        size_t bytes;
    } blocks[100] = {{0}};
    for (int step = 0; step < 3000; step++) {
        int i = (int)random_between(&seed, 0, FS_COUNT_OF(blocks) - 1);
        if (blocks[i].memory) {
            for (size_t at = 0; at < blocks[i].bytes; at++)
                REQUIRE(blocks[i].memory[at] == i);
            assert_true(fs_heap_free(&heap, blocks[i].memory));
        }
        uint64_t alignment = UINT64_C(1) << random_between(&seed, 0, 14);
        blocks[i].bytes = random_between(&seed, 0, 1 << random_between(&seed, 0, 16));
        assert_ok(fs_heap_alloc(&heap, blocks[i].bytes, alignment, (void **)&blocks[i].memory));
        assert_int_equal((uintptr_t)blocks[i].memory % alignment, 0);
        memset(blocks[i].memory, i, blocks[i].bytes);
    }
}

static void only_live_blocks_can_be_freed(void **state)
{
    (void)state;
    char *memory, outside;
    assert_ok(fs_heap_alloc(&heap, 100, 0, (void **)&memory));
    assert_false(fs_heap_free(&heap, memory + 1));
    assert_false(fs_heap_free(&heap, &outside));
    assert_true(fs_heap_free(&heap, memory));
    assert_false(fs_heap_free(&heap, memory));
}

static void a_share_maps_the_same_bytes(void **state)
{
    (void)state;
    char *first, *memory, *mapped;
    assert_ok(fs_heap_alloc(&heap, 5000, 0, (void **)&first));
    assert_ok(fs_heap_alloc(&heap, 5000, 0, (void **)&memory));
    fs_share_t share = fs_heap_share(&heap, memory + 10, 100);
    assert_ok(fs_map_file(heap.file.fd, share.extent_offset, share.extent_bytes, (void **)&mapped));
    memory[10] = 42;
    assert_int_equal(mapped[share.offset], 42);
    munmap(mapped, share.extent_bytes);
    assert_int_equal(fs_heap_share(&heap, &share, 1).extent_bytes, 0);
    assert_int_equal(fs_heap_share(&heap, memory, share.extent_bytes + 1).extent_bytes, 0);

    struct stat file;
    assert_int_equal(fstat(heap.file.fd, &file), 0);
    assert_int_equal(file.st_mode & (S_IRWXG | S_IRWXO), 0);
}

static void large_blocks_give_their_pages_back(void **state)
{
    (void)state;
    void *memory;
    struct stat file;
    assert_ok(fs_heap_alloc(&heap, 40 << 20, 0, &memory));
    memset(memory, 1, 1 << 20);
    assert_true(fs_heap_free(&heap, memory));
    assert_int_equal(fstat(heap.file.fd, &file), 0);
    assert_int_equal(file.st_blocks, 0);
}

static void every_size_has_a_class_that_wastes_little(void **state)
{
    (void)state;
    for (uint64_t bytes = 1 << 20; bytes <= 32 << 20; bytes += bytes / 7 + 1) {
        void *memory;
        assert_ok(fs_heap_alloc(&heap, bytes, 0, &memory));
        assert_in_range(fs_heap_share(&heap, memory, bytes).extent_bytes, bytes, bytes / 4 * 5);
        assert_true(fs_heap_free(&heap, memory));
    }
}

static void gaps_in_the_file_are_used_again(void **state)
{
    (void)state;
    enum { BYTES = 40 << 20 };
    char *blocks[4], *joined;
    for (int i = 0; i < 4; i++) {
        assert_ok(fs_heap_alloc(&heap, BYTES, 0, (void **)&blocks[i]));
        blocks[i][0] = 1;
    }
    assert_true(fs_heap_free(&heap, blocks[1]));
    assert_true(fs_heap_free(&heap, blocks[2]));
    assert_ok(fs_heap_alloc(&heap, 2 * BYTES, 0, (void **)&joined));
    assert_int_equal(fs_heap_share(&heap, joined, 1).extent_offset, BYTES);
    assert_int_equal(heap.file.bytes, 4 * BYTES);
    assert_int_equal(joined[0] + joined[BYTES], 0);
    assert_int_equal(blocks[0][0] + blocks[3][0], 2);
}

static int64_t resident_bytes(void)
{
    struct stat file;
    assert_int_equal(fstat(heap.file.fd, &file), 0);
    return file.st_blocks * 512;
}

/* A block that was written all over keeps its pages, so that the next window is fast. */
static void zeros_take_no_new_pages(void **state)
{
    (void)state;
    enum { BYTES = 16 << 20 };
    char *memory;
    assert_ok(fs_heap_alloc_zeros(&heap, BYTES, 0, FS_FORK_VIEWS, (void **)&memory));
    assert_int_equal(resident_bytes(), 0);
    memory[0] = memory[BYTES - 1] = 1;
    int64_t sparse = resident_bytes();
    assert_true(fs_heap_free(&heap, memory));
    assert_ok(fs_heap_alloc_zeros(&heap, BYTES, 0, FS_FORK_VIEWS, (void **)&memory));
    assert_in_range(resident_bytes(), 0, sparse);
    assert_int_equal(memory[0] + memory[BYTES - 1], 0);
    memset(memory, 1, BYTES);
    assert_true(fs_heap_free(&heap, memory));
    assert_ok(fs_heap_alloc_zeros(&heap, BYTES, 0, FS_FORK_VIEWS, (void **)&memory));
    assert_int_equal(resident_bytes(), BYTES);
    REQUIRE(memory[0] == 0 && memcmp(memory, memory + 1, BYTES - 1) == 0);
}

/* The child stores through read(), which fails where a store of its own would crash. */
static void a_child_without_memory_cannot_write_to_its_parent(void **state)
{
    (void)state;
    char *window, *block;
    int store[2], status = -1;
    struct rlimit usual;
    assert_ok(fs_heap_alloc_zeros(&heap, 1, 0, FS_FORK_VIEWS, (void **)&window));
    assert_ok(fs_heap_alloc_private(&heap, 1, 0, (void **)&block));
    *window = *block = 1;
    REQUIRE(pipe(store) == 0 && write(store[1], "xx", 2) == 2);
    REQUIRE(getrlimit(RLIMIT_DATA, &usual) == 0);
    REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){1, usual.rlim_max}) == 0);
    pid_t child = fork();
    setrlimit(RLIMIT_DATA, &usual);
    if (child == 0)
        _exit(*window + *block != 2 || read(store[0], window, 1) + read(store[0], block, 1) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    assert_int_equal(*window + *block, 2);
    close(store[0]);
    close(store[1]);
}

static void a_lack_of_memory_is_an_error(void **state)
{
    (void)state;
    void *memory;
    assert_fails(fs_heap_alloc(&heap, INT64_MAX, 0, &memory), FARSIDE_ERR_NO_MEMORY, "allocate");
    allocations.fail_in = 1;
    assert_fails(fs_heap_alloc(&heap, 64, 0, &memory), FARSIDE_ERR_NO_MEMORY, "no memory");
    assert_ok(fs_heap_alloc(&heap, 64, 0, &memory));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(blocks_are_aligned_and_disjoint, open_heap, close_heap),
        cmocka_unit_test_setup_teardown(only_live_blocks_can_be_freed, open_heap, close_heap),
        cmocka_unit_test_setup_teardown(a_share_maps_the_same_bytes, open_heap, close_heap),
        cmocka_unit_test_setup_teardown(large_blocks_give_their_pages_back, open_heap, close_heap),
        cmocka_unit_test_setup_teardown(every_size_has_a_class_that_wastes_little, open_heap,
                                        close_heap),
        cmocka_unit_test_setup_teardown(gaps_in_the_file_are_used_again, open_heap, close_heap),
        cmocka_unit_test_setup_teardown(zeros_take_no_new_pages, open_heap, close_heap),
        cmocka_unit_test_setup_teardown(a_child_without_memory_cannot_write_to_its_parent,
                                        open_heap, close_heap),
        cmocka_unit_test_setup_teardown(a_lack_of_memory_is_an_error, open_heap, close_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
