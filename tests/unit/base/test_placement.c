/* Where a rank's part of a window is placed, on hwloc's synthetic topologies. */
#include <hwloc.h>

#include "base/heap.h"
#include "base/topology.h"
#include "unit.h"

enum { BYTES = 1 << 20 };

static const char *binding;
static struct {
    int count;
    uintptr_t start;
    size_t bytes;
    unsigned long nodes;
    hwloc_membind_policy_t policy;
    int flags;
} asked;

int __wrap_hwloc_get_cpubind(hwloc_topology_t topology, hwloc_cpuset_t set, int flags)
{
    (void)topology, (void)flags;
    return hwloc_bitmap_list_sscanf(set, binding);
}

int __wrap_hwloc_set_area_membind(hwloc_topology_t topology, const void *start, size_t bytes,
                                  hwloc_const_bitmap_t set, hwloc_membind_policy_t policy,
                                  int flags)
{
    (void)topology;
    asked.count++;
    asked.start = (uintptr_t)start;
    asked.bytes = bytes;
    asked.nodes = hwloc_bitmap_to_ulong(set);
    asked.policy = policy;
    asked.flags = flags;
    return 0;
}

static fs_topology_t load(const char *description, const char *processors)
{
    fs_topology_t topology = {0};
    setenv("HWLOC_SYNTHETIC", description, 1);
    fs_topology_load(&topology);
    binding = processors;
    asked.count = 0;
    return topology;
}

static void only_a_rank_within_one_node_is_placed(void **state)
{
    (void)state;
    static const struct {
        const char *topology;
        const char *binding;
        unsigned long nodes;
    } cases[] = {
        {"package:2 [numa] core:4 pu:2", "9", 2},
        {"package:2 [numa] core:4 pu:2", "0-7", 1},
        {"package:2 [numa] core:4 pu:2", "7-8", 0},
        {"package:2 [numa] core:4 pu:2", "0-15", 0},
        {"package:2 group:2 [numa] core:4 pu:1", "8-15", 0},
        {"package:2 [numa] [numa] core:4 pu:1", "5", 4},
        {"package:1 [numa] core:4 pu:1", "1", 0},
    };
    for (size_t i = 0; i < FS_COUNT_OF(cases); i++) {
        fs_topology_t topology = load(cases[i].topology, cases[i].binding);
        assert_int_equal(fs_topology_place(&topology, (void *)(uintptr_t)BYTES, BYTES),
                         !!cases[i].nodes);
        assert_int_equal(asked.count ? asked.nodes : 0, cases[i].nodes);
        fs_topology_unload(&topology);
    }
}

static void pages_shared_with_a_neighbour_are_left_alone(void **state)
{
    (void)state;
    fs_topology_t topology = load("package:2 [numa] core:4 pu:1", "0");
    void *part = (void *)(uintptr_t)(BYTES + 8);
    assert_true(fs_topology_place(&topology, part, BYTES));
    assert_int_equal(asked.start, BYTES + fs_page_bytes());
    assert_int_equal(asked.bytes, BYTES - fs_page_bytes());
    assert_int_equal(asked.flags, HWLOC_MEMBIND_BYNODESET);
    fs_topology_unplace(&topology, part, BYTES);
    assert_int_equal(asked.policy, HWLOC_MEMBIND_DEFAULT);
    assert_int_equal(asked.bytes, BYTES - fs_page_bytes());
    fs_topology_unload(&topology);
}

static void the_heap_leaves_its_memory_to_first_touch(void **state)
{
    (void)state;
    fs_topology_t topology = load("package:2 [numa] core:4 pu:1", "0");
    fs_heap_t heap;
    void *memory;
    fs_heap_init(&heap);
    assert_ok(fs_heap_alloc_private(&heap, BYTES, 0, &memory));
    assert_ok(fs_heap_alloc(&heap, BYTES, 0, &memory));
    assert_int_equal(asked.count, 0);
    fs_heap_destroy(&heap);
    fs_topology_unload(&topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_rank_within_one_node_is_placed),
        cmocka_unit_test(pages_shared_with_a_neighbour_are_left_alone),
        cmocka_unit_test(the_heap_leaves_its_memory_to_first_touch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
