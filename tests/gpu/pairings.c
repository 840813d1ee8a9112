/* The property test for each pairing of window and buffer memory. */
#include "support/property.h"
#include "system.h"

static void run_pairing(kind_t window, kind_t first, kind_t second, int64_t rounds,
                        int64_t slot_bytes)
{
    world.seed++;
    property_run(&(property_t){.rounds = rounds,
                               .seconds = world.seconds,
                               .slot_bytes = slot_bytes,
                               .window_memory = &memory_of[window],
                               .buffer_memory = {&memory_of[first], &memory_of[second]}});
}

/* The second kind of buffer varies, so that an origin and a result of any two kinds meet. */
static void every_window_with_every_buffer(void)
{
    join_gpu();
    for (kind_t window = 0; window < KINDS; window++)
        for (kind_t buffer = 0; buffer < KINDS; buffer++) {
            world.flavor = (window + buffer) % 3 ? CREATE_HEAP : DYNAMIC_HEAP;
            run_pairing(window, buffer, (buffer + window) % KINDS, 3, 4 * KIB);
        }
}

static void mapped_windows_with_device_buffers(void)
{
    join_gpu();
    world.flavor = ALLOCATE;
    run_pairing(PAGEABLE, DEVICE, MANAGED, 10, 8 * KIB);
}

static void ranks_with_different_windows(void)
{
    static const kind_t kinds[] = {DEVICE, PAGEABLE, MANAGED};
    join_gpu();
    for (int dynamic = 0; dynamic < 2; dynamic++) {
        world.flavor = dynamic ? DYNAMIC_HEAP : CREATE_HEAP;
        run_pairing(kinds[world.rank], DEVICE, PAGEABLE, 6, 8 * KIB);
    }
}

/* Operations that span several frames, bounce buffers and pinned slots. */
static void large_operations(void)
{
    join_gpu();
    world.flavor = CREATE_HEAP;
    run_pairing(DEVICE, DEVICE, PAGEABLE, 4, 3 * MIB);
    run_pairing(PAGEABLE, DEVICE, DEVICE, 2, MIB);
}

static const case_t cases[] = {
    CASE(every_window_with_every_buffer, 2),
    CASE(mapped_windows_with_device_buffers, 2),
    CASE(large_operations, 2),
    CASE(ranks_with_different_windows, 3),
};
SUITE(pairings, cases);
