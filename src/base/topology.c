#include "base/topology.h"

#include <fcntl.h>
#include <hwloc.h>
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/resources.h"

enum { USUAL_L2_BYTES = 512 << 10 };

static uint64_t machine_identity(void)
{
    char boot_id[64] = "";
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, boot_id, sizeof boot_id);
    close(fd);
    return length > 0 ? fs_hash(0, boot_id, (size_t)length) : 0;
}

/* It covers whatever would keep a process out of our /proc/PID/fd. */
static uint64_t host_identity(uint64_t machine)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    struct stat pids = {0};
    struct stat users = {0};
    bool reachable = stat("/proc/thread-self/ns/pid", &pids) == 0 && prctl(PR_GET_DUMPABLE) == 1;
    stat("/proc/thread-self/ns/user", &users);
    uint64_t facts[] = {pids.st_ino, users.st_ino, geteuid(), getegid(),
                        reachable ? 0 : (uint64_t)fs_now() ^ (uint64_t)getpid() << 40};
    return fs_hash(fs_hash(machine, name, strlen(name)), facts, sizeof facts);
}

static uint64_t network_identity(uint64_t machine)
{
    struct stat network;
    if (!machine || stat("/proc/thread-self/ns/net", &network) != 0)
        return 0;
    return fs_hash(machine, &network.st_ino, sizeof network.st_ino);
}

static hwloc_topology_t load_hwloc(void)
{
    hwloc_topology_t hwloc;
    if (hwloc_topology_init(&hwloc) != 0)
        return NULL;
#if HWLOC_API_VERSION >= 0x00020500
    hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
#endif
    if (hwloc_topology_load(hwloc) == 0)
        return hwloc;
    hwloc_topology_destroy(hwloc);
    return NULL;
}

void fs_topology_load(fs_topology_t *topology)
{
    if (topology->processors)
        return;
    topology->machine = machine_identity();
    topology->host = host_identity(topology->machine);
    topology->network = network_identity(topology->machine);
    topology->l2_bytes = USUAL_L2_BYTES;
    topology->processors = (int)fs_max(1, sysconf(_SC_NPROCESSORS_ONLN));
    topology->numa_nodes = 1;
    topology->hwloc = load_hwloc();
    if (!topology->hwloc)
        return;
    hwloc_obj_t l2 = hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_L2CACHE, 0);
    if (l2 && l2->attr->cache.size)
        topology->l2_bytes = (int64_t)l2->attr->cache.size;
    topology->processors = (int)fs_max(1, hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_PU));
    topology->numa_nodes = hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE);
}

void fs_topology_unload(fs_topology_t *topology)
{
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    *topology = (fs_topology_t){0};
}

/* The calling thread's processors, to be freed; null if unknown. */
static hwloc_cpuset_t own_binding(const fs_topology_t *topology)
{
    hwloc_cpuset_t set = topology->hwloc ? hwloc_bitmap_alloc() : NULL;
    if (set && hwloc_get_cpubind(topology->hwloc, set, HWLOC_CPUBIND_THREAD) != 0) {
        hwloc_bitmap_free(set);
        return NULL;
    }
    return set;
}

/* Without the strict flag a binding is a preference, so a full node is no failure. */
static bool set_policy(const fs_topology_t *topology, void *memory, size_t bytes,
                       hwloc_const_nodeset_t nodes, hwloc_membind_policy_t policy)
{
    uintptr_t start = fs_align_up((uintptr_t)memory, fs_page_bytes());
    uintptr_t end = ((uintptr_t)memory + bytes) & ~(fs_page_bytes() - 1);
    return start < end && hwloc_set_area_membind(topology->hwloc, (void *)start, end - start, nodes,
                                                 policy, HWLOC_MEMBIND_BYNODESET) == 0;
}

/* A core may have several nodes, such as one of high bandwidth, of which the first is usual. */
static hwloc_obj_t node_holding(const fs_topology_t *topology, hwloc_const_cpuset_t processors)
{
    hwloc_obj_t node = NULL;
    while ((node = hwloc_get_next_obj_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE, node)) &&
           !hwloc_bitmap_isincluded(processors, node->cpuset))
        continue;
    return node;
}

bool fs_topology_place(const fs_topology_t *topology, void *memory, size_t bytes)
{
    /* Each placed range is a mapping of its own, of which a process has only so many. */
    enum { WORTH_PLACING = 64 << 10 };
    hwloc_cpuset_t set =
        topology->numa_nodes > 1 && bytes >= WORTH_PLACING ? own_binding(topology) : NULL;
    hwloc_obj_t node = set ? node_holding(topology, set) : NULL;
    hwloc_bitmap_free(set);
    return node && set_policy(topology, memory, bytes, node->nodeset, HWLOC_MEMBIND_BIND);
}

void fs_topology_unplace(const fs_topology_t *topology, void *memory, size_t bytes)
{
    set_policy(topology, memory, bytes, hwloc_topology_get_topology_nodeset(topology->hwloc),
               HWLOC_MEMBIND_DEFAULT);
}

/* The calling thread's processors, with all others of the same cores or sockets; null if unknown.
 */
static hwloc_cpuset_t widened_binding(const fs_topology_t *topology, hwloc_obj_type_t type)
{
    hwloc_cpuset_t set = own_binding(topology);
    hwloc_obj_t part = NULL;
    while (set &&
           (part = hwloc_get_next_obj_covering_cpuset_by_type(topology->hwloc, set, type, part)))
        hwloc_bitmap_or(set, set, part->cpuset);
    return set;
}

bool fs_topology_shares_socket(const fs_topology_t *topology, const char *processors)
{
    hwloc_cpuset_t ours = widened_binding(topology, HWLOC_OBJ_PACKAGE),
                   theirs = hwloc_bitmap_alloc();
    bool shares = !ours || !theirs || hwloc_bitmap_list_sscanf(theirs, processors) != 0 ||
                  hwloc_bitmap_iszero(theirs) || hwloc_bitmap_intersects(ours, theirs);
    hwloc_bitmap_free(ours);
    hwloc_bitmap_free(theirs);
    return shares;
}

void fs_topology_widen_binding(const fs_topology_t *topology)
{
    hwloc_cpuset_t set = widened_binding(topology, HWLOC_OBJ_CORE);
    if (set)
        hwloc_set_cpubind(topology->hwloc, set, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(set);
}
