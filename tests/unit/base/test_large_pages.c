/* A block that is filled in order gets large pages, and one that is not costs no more for it. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/heap.h"
#include "unit.h"

enum { MIB = 1 << 20, BYTES = 128 * MIB, PAGE = 4096 };

static fs_heap_t heap;
static char *block;

static int open_heap(void **state)
{
    (void)state;
    fs_heap_init(&heap);
    heap.wants_large_pages = true;
    return fs_heap_alloc(&heap, BYTES, 0, (void **)&block) != FARSIDE_OK;
}

static int close_heap(void **state)
{
    (void)state;
    fs_heap_destroy(&heap);
    return 0;
}

static int64_t resident_bytes(void)
{
    struct stat status;
    REQUIRE(fstat(heap.file.fd, &status) == 0);
    return status.st_blocks * 512;
}

/* An emulator may accept the advice and ignore it. */
static bool system_collapses(void)
{
    enum { COLLAPSE = 25 };
    struct stat status;
    int fd = memfd_create("probe", 0);
    REQUIRE(fd >= 0 && ftruncate(fd, FS_LARGE_PAGE) == 0);
    char *piece = fs_map_for_large_pages(fd, 0, FS_LARGE_PAGE);
    REQUIRE(piece != MAP_FAILED);
    *piece = 1;
    madvise(piece, FS_LARGE_PAGE, COLLAPSE);
    REQUIRE(fstat(fd, &status) == 0);
    munmap(piece, FS_LARGE_PAGE);
    close(fd);
    return status.st_blocks * 512 == FS_LARGE_PAGE;
}

static void need_follower(void)
{
    if (!system_collapses() || !heap.follower.joinable) {
        print_message("this system has no MADV_COLLAPSE, or has turned large pages off\n");
        skip();
    }
}

/* Whether, in time, more is resident than has been touched. */
static bool grows_beyond(int64_t touched)
{
    for (int tries = 0; tries < 300 && resident_bytes() <= touched; tries++)
        usleep(1000);
    return resident_bytes() > touched;
}

static void a_begun_piece_is_made_whole_and_keeps_its_data(void **state)
{
    (void)state;
    need_follower();
    int64_t touched = 0;
    /* The kernel may find a piece busy. */
    for (int64_t pieces = 2; pieces == 2 || !grows_beyond(touched); pieces++) {
        assert_true(pieces < 8);
        for (; touched < pieces * FS_LARGE_PAGE + 16 * PAGE; touched += PAGE)
            block[touched] = (char)(1 + touched / PAGE % 100);
    }
    assert_false(grows_beyond(touched + 6 * MIB));
    for (int64_t at = 0; at < touched + 6 * MIB; at += PAGE)
        assert_int_equal(block[at], at < touched ? 1 + at / PAGE % 100 : 0);
    assert_true(fs_heap_free(&heap, block));
    assert_int_equal(resident_bytes(), 0);
}

static void sparse_use_costs_only_its_pages(void **state)
{
    (void)state;
    need_follower();
    char *first = (char *)fs_align_up((uintptr_t)block, FS_LARGE_PAGE);
    first[BYTES / 2] = 1;
    if (resident_bytes() > PAGE) {
        print_message("this system gives shared memory large pages by itself\n");
        skip();
    }
    int64_t touched = 0;
    for (int64_t at = 0; at < BYTES - FS_LARGE_PAGE; at += at < 2 * MIB ? PAGE : 16 * PAGE) {
        first[at] = 1;
        touched += PAGE;
    }
    assert_false(grows_beyond(touched));
}

static void a_block_may_be_freed_while_it_is_followed(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++) {
        for (int64_t at = 0; at < 3 * MIB + round * 100 * PAGE; at += PAGE) {
            assert_int_equal(block[at], 0);
            block[at] = 1;
        }
        assert_true(fs_heap_free(&heap, block));
        assert_int_equal(resident_bytes(), 0);
        assert_int_equal(fs_heap_alloc(&heap, BYTES, 0, (void **)&block), FARSIDE_OK);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_heap, close_heap)
    const struct CMUnitTest tests[] = {
        TEST(a_begun_piece_is_made_whole_and_keeps_its_data),
        TEST(sparse_use_costs_only_its_pages),
        TEST(a_block_may_be_freed_while_it_is_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
