/*
 * A hash table spread over all ranks, with linear probing. An insertion claims a slot by
 * compare_and_swap and puts the value; a look-up gets slots. Each step waits for the one before.
 */
#include <string.h>

#include "buffer.h"
#include "catalog.h"
#include "timing.h"

/* On each rank; the table ends up half full. */
enum { KEYS = 512, SLOTS = 2 * KEYS };

typedef struct slot {
    uint64_t key; /* zero when free */
    uint64_t value;
} slot_t;

typedef struct table {
    const bench_t *bench;
    window_t window;
    uint64_t slots; /* in all */
} table_t;

typedef struct place {
    int rank;
    int64_t disp;
} place_t;

/* Distinct and never zero. Numbers from KEYS on are not inserted. */
static uint64_t key_of(int rank, int number)
{
    return scramble(((uint64_t)rank << 32) + (uint64_t)number + 1);
}

static place_t place_of(const table_t *table, uint64_t key, uint64_t probe)
{
    expect_word(table->bench, "the count of full laps around the table", probe / table->slots, 0);
    uint64_t slot = (key % table->slots + probe) % table->slots;
    int rank = (int)(slot / SLOTS);
    return (place_t){rank, table->window.starts[rank] + (int64_t)(slot % SLOTS * sizeof(slot_t))};
}

static void insert(const table_t *table, slot_t entry)
{
    farside_win_t *win = table->window.win;
    const uint64_t free_key = 0;
    place_t place;
    uint64_t found;
    uint64_t probe = 0;
    do {
        place = place_of(table, entry.key, probe++);
        must(farside_compare_and_swap(win, &entry.key, &free_key, &found, FARSIDE_ELEMENT_UINT64,
                                      place.rank, place.disp));
        must(farside_win_flush(win, place.rank));
    } while (found != free_key);
    must(farside_put_bytes(win, &entry.value, sizeof entry.value, place.rank,
                           place.disp + (int64_t)offsetof(slot_t, value)));
    must(farside_win_flush_local(win, place.rank));
}

/* Zero for a key that is absent. */
static uint64_t look_up(const table_t *table, uint64_t key)
{
    slot_t slot;
    uint64_t probe = 0;
    do {
        place_t place = place_of(table, key, probe++);
        must(farside_get_bytes(table->window.win, &slot, sizeof slot, place.rank, place.disp));
        must(farside_win_flush(table->window.win, place.rank));
    } while (slot.key != key && slot.key != 0);
    return slot.value;
}

static void build_table(void *arg, int64_t iterations)
{
    const table_t *table = arg;
    for (int64_t i = 0; i < iterations; i++) {
        memset(table->window.memory.data, 0, (size_t)table->window.memory.bytes);
        window_settle(table->bench, &table->window);
        for (int number = 0; number < KEYS; number++) {
            uint64_t key = key_of(table->bench->rank, number);
            insert(table, (slot_t){key, scramble(key)});
        }
        must(farside_win_flush_all(table->window.win));
        window_settle(table->bench, &table->window);
    }
}

/* Looks up the next rank's keys, from number `first` on. */
static void search(const table_t *table, int first, int64_t iterations)
{
    int inserter = (table->bench->rank + 1) % table->bench->ranks;
    for (int64_t i = 0; i < iterations; i++) {
        for (int number = first; number < first + KEYS; number++) {
            uint64_t key = key_of(inserter, number);
            expect_word(table->bench, "the value of a key", look_up(table, key),
                        number < KEYS ? scramble(key) : 0);
        }
    }
}

static void search_present(void *arg, int64_t iterations)
{
    search(arg, 0, iterations);
}

static void search_absent(void *arg, int64_t iterations)
{
    search(arg, KEYS, iterations);
}

void run_hash(bench_t *bench, int variant)
{
    (void)variant;
    static const char *const names[] = {"insert", "find", "miss"};
    table_t table = {.bench = bench,
                     .window = window_create(bench, SLOTS * sizeof(slot_t), word_hints(bench)),
                     .slots = (uint64_t)bench->ranks * SLOTS};
    timing_t timings[] = {{.run = build_table, .arg = &table},
                          {.run = search_present, .arg = &table},
                          {.run = search_absent, .arg = &table}};
    must(farside_win_lock_all(table.window.win, 0));
    measure(bench, timings, COUNT_OF(timings));
    must(farside_win_unlock_all(table.window.win));
    window_destroy(bench, &table.window);

    for (int i = 0; i < COUNT_OF(timings); i++) {
        double each = timings[i].seconds / KEYS;
        cell_t row[] = {TEXT_CELL("name", "Operation", names[i]),
                        NUMBER_CELL("latency_us", "Time (us)", 1e6 * each, 3),
                        NUMBER_CELL("rate_mops", "Rate (M/s)", 1e-6 * bench->ranks / each, 3)};
        report_row(&bench->report, row, COUNT_OF(row));
    }
}
