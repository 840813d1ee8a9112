/* The property test, briefly and as a soak. */
#include "support/property.h"
#include "support/harness.h"
#include "support/process.h"

static void small_slots(void)
{
    property_run(&(property_t){
        .rounds = 60, .slot_bytes = 8 * KIB, .buffer_memory = {&heap_memory, &mapped_memory}});
}

/* Operations that span several frames and bounce buffers. */
static void large_slots(void)
{
    property_run(&(property_t){.rounds = 12, .slot_bytes = 2 * MIB});
}

static const case_t cases[] = {
    CASE(small_slots, 1, EACH_FLAVOR), CASE(small_slots, 2, EACH_FLAVOR),
    CASE(small_slots, 3, BOTH_KINDS),  CASE(small_slots, 4, EACH_FLAVOR),
    CASE(large_slots, 2, BOTH_KINDS),
};
SUITE(property, cases);

/* Pools and caches fill in the first quarter of the time; after that nothing may grow. */
static void four_ranks_stay_right_and_flat(void)
{
    int64_t quarter = world.seconds / 4, mark = 0, descriptors = 0, operations = 0;
    for (int part = 0; part < 2; part++, world.seed++) {
        farside_stats_t stats =
            property_run(&(property_t){.rounds = 100,
                                       .seconds = part ? world.seconds - quarter : quarter,
                                       .slot_bytes = 256 * KIB,
                                       .buffer_memory = {&heap_memory, &mapped_memory}});
        operations +=
            (int64_t)(stats.direct.operations + stats.rdma.operations + stats.frames.operations);
        if (part == 0) {
            mark = mark_memory();
            descriptors = count_entries("/proc/self/fd");
        }
    }
    printf("rank %d: %lld operations; %lld KiB resident after a quarter, at most %lld KiB later\n",
           world.rank, (long long)operations, (long long)(mark / KIB),
           (long long)field_of("/proc/self/status", "VmHWM"));
    CHECK_GROWTH(mark, 32 * MIB);
    CHECK_BELOW(count_entries("/proc/self/fd"), descriptors + 1);
}

static const case_t soak_cases[] = {CASE(four_ranks_stay_right_and_flat, 4, ALONE | BOTH_KINDS)};
SUITE(soak, soak_cases);
