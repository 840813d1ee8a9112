#include "launch/pin.h"

#include <hwloc.h>
#include <sched.h>
#include <unistd.h>

#include "base/topology.h"

int fs_allowed_processors(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return (int)fs_max(1, sysconf(_SC_NPROCESSORS_ONLN));
}

static void pin_within(hwloc_topology_t hwloc, hwloc_cpuset_t allowed, int rank, int ranks)
{
    if (hwloc_get_cpubind(hwloc, allowed, HWLOC_CPUBIND_THREAD) != 0 ||
        hwloc_topology_restrict(hwloc, allowed, 0) != 0)
        return;
    hwloc_obj_type_t unit =
        hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_CORE) >= ranks ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    int units = hwloc_get_nbobjs_by_type(hwloc, unit);
    if (units > 0)
        hwloc_set_cpubind(hwloc, hwloc_get_obj_by_type(hwloc, unit, rank % units)->cpuset, 0);
}

void fs_pin_rank(int rank, int ranks)
{
    fs_topology_t topology = {0};
    fs_topology_load(&topology);
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    if (topology.hwloc && allowed)
        pin_within(topology.hwloc, allowed, rank, ranks);
    hwloc_bitmap_free(allowed);
    fs_topology_unload(&topology);
}
