/* The allocation of an outbox's blocks. */
#include "net/shm/outbox.h"
#include "unit.h"

enum { BYTES = 64 << 10, READERS = 3, BLOCKS = 30 };

typedef struct reader {
    _Atomic uint64_t consumed;
    uint64_t produced;
    fs_reading_t reading;
    fs_block_t blocks[BLOCKS];
} reader_t;

static _Alignas(FS_CACHE_LINE) char memory[BYTES];
static fs_outbox_t outbox;
static reader_t readers[READERS];

static void start(void)
{
    fs_outbox_init(&outbox, memory, BYTES);
    memset(readers, 0, sizeof readers);
    for (reader_t *reader = readers; reader < readers + READERS; reader++) {
        reader->reading.consumed = &reader->consumed;
        for (int i = 0; i < BLOCKS; i++) {
            reader->blocks[i].reading = &reader->reading;
            fs_list_init(&reader->blocks[i].node);
        }
    }
}

static char mark_of(const reader_t *reader, uint64_t number)
{
    return (char)(1 + (reader - readers) * BLOCKS + number % BLOCKS);
}

static bool write_block(reader_t *reader, size_t bytes, size_t used)
{
    fs_block_t *block = &reader->blocks[reader->produced % BLOCKS];
    if (reader->produced - reader->consumed == BLOCKS || !fs_outbox_take(&outbox, block, bytes))
        return false;
    assert_true(block->offset % FS_CACHE_LINE == 0 && block->offset + bytes <= BYTES);
    block->number = reader->produced++;
    fs_outbox_shorten(&outbox, block, used);
    memset(memory + block->offset, mark_of(reader, block->number), block->bytes);
    fs_outbox_prefetch(&outbox, used);
    return true;
}

static void read_block(reader_t *reader)
{
    const fs_block_t *block = &reader->blocks[reader->consumed % BLOCKS];
    for (uint32_t i = 0; i < block->bytes; i++)
        if (memory[block->offset + i] != mark_of(reader, reader->consumed))
            FAIL_TEST("an unread block was overwritten at %u", block->offset + i);
    reader->consumed++;
}

static void unread_blocks_stay_whole(void **state)
{
    (void)state;
    start();
    int written = 0;
    for (uint64_t seed = 1, round = 0; round < 20000; round++) {
        reader_t *reader = &readers[random_between(&seed, 0, READERS - 1)];
        int64_t bytes = random_between(&seed, 1, 8192);
        if (random_between(&seed, 0, 1))
            written += write_block(reader, bytes, random_between(&seed, 1, bytes));
        else if (reader->consumed < reader->produced)
            read_block(reader);
    }
    assert_true(written > 5000);
}

static void a_stopped_reader_holds_up_no_other(void **state)
{
    (void)state;
    start();
    for (int round = 0; round < 1000; round++) {
        if (round < 8)
            assert_true(write_block(&readers[0], 2048, 2048));
        assert_true(write_block(&readers[1], 4096, 4096));
        read_block(&readers[1]);
    }
    while (readers[0].consumed < readers[0].produced)
        read_block(&readers[0]);
    assert_true(write_block(&readers[1], BYTES, BYTES));
    assert_false(write_block(&readers[2], 1, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unread_blocks_stay_whole),
        cmocka_unit_test(a_stopped_reader_holds_up_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
