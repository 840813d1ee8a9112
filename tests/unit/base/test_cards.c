/* Which cards a rank keeps, on a made-up host of two sockets with four processors each. */
#include <ftw.h>
#include <hwloc.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "net/ucx/cards.h"
#include "unit.h"

#define NEAR "4-7"
#define FAR "0-3"
#define SUBNET "fe80:0000:0000:0000"

static char sysfs[32], kept[256];
static fs_topology_t topology;
static const char *binding;

int __wrap_hwloc_get_cpubind(hwloc_topology_t hwloc, hwloc_cpuset_t set, int flags)
{
    (void)hwloc;
    (void)flags;
    return hwloc_bitmap_list_sscanf(set, binding);
}

static void write_file(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", sysfs, folder, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    REQUIRE(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static void add_card(const char *folder, const char *processors, const char *rate)
{
    write_file(folder, "device/local_cpulist", processors);
    write_file(folder, "ports/1/state", "4: ACTIVE");
    write_file(folder, "ports/1/rate", rate);
    write_file(folder, "ports/1/link_layer", "InfiniBand");
    write_file(folder, "ports/1/sm_lid", "0x1");
    char address[64];
    snprintf(address, sizeof address, SUBNET ":0c42:a103:0017:000%c", folder[strlen(folder) - 1]);
    write_file(folder, "ports/1/gids/0", address);
}

static int make_host(void **state)
{
    (void)state;
    snprintf(sysfs, sizeof sysfs, "/tmp/farside-sysfs-XXXXXX");
    binding = "5";
    if (!mkdtemp(sysfs))
        return -1;
    add_card("infiniband/mlx5_0", FAR, "200 Gb/sec (4X HDR)");
    add_card("infiniband/mlx5_1", NEAR, "200 Gb/sec (4X HDR)");
    write_file("net/eth0", "mtu", "1500");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int remove_host(void **state)
{
    (void)state;
    return nftw(sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static bool chooses(const char *devices)
{
    return fs_cards_keep_near(sysfs, &topology, devices, kept, sizeof kept);
}

static void far_cards_go_and_the_rest_stays(void **state)
{
    (void)state;
    assert_true(chooses("all"));
    assert_string_equal(kept, "mlx5_1:1,eth0");
    assert_true(chooses("mlx5_0:1,mlx5_1:1"));
    assert_string_equal(kept, "mlx5_1:1");
    assert_false(chooses("mlx5_0:1,mlx5_1:10"));
    assert_false(fs_cards_keep_near(sysfs, &topology, "all", kept, 10));
    binding = "0-7";
    assert_false(chooses("all"));
}

static void ucx_gets_no_list_that_it_would_abort_on(void **state)
{
    (void)state;
    for (int i = 0; i < 64; i++) {
        char name[16];
        snprintf(name, sizeof name, "net/%d", i);
        write_file(name, "mtu", "1500");
    }
    assert_false(chooses("all"));
}

static void a_slow_or_dead_or_separate_card_is_no_substitute(void **state)
{
    (void)state;
    add_card("infiniband/mlx5_1", NEAR, "25 Gb/sec (1X EDR)");
    assert_false(chooses("all"));
    add_card("infiniband/mlx5_1", NEAR, "200 Gb/sec (4X HDR)");
    write_file("infiniband/mlx5_1", "ports/1/gids/0", "fe80:0000:0000:0001:0c42:a103:0017:0001");
    assert_false(chooses("all"));
    assert_int_equal(fs_cards_count(sysfs, "all"), 2);
    add_card("infiniband/mlx5_1", NEAR, "200 Gb/sec (4X HDR)");
    write_file("infiniband/mlx5_1", "ports/1/sm_lid", "0x2");
    assert_false(chooses("all"));
    add_card("infiniband/mlx5_1", NEAR, "200 Gb/sec (4X HDR)");
    write_file("infiniband/mlx5_1", "ports/1/link_layer", "Ethernet");
    assert_false(chooses("all"));
    write_file("infiniband/mlx5_0", "ports/1/link_layer", "Ethernet");
    assert_false(chooses("all"));
    write_file("infiniband/mlx5_1", "ports/1/state", "1: DOWN");
    assert_false(chooses("all"));
    assert_int_equal(fs_cards_count(sysfs, "all"), 1);
    assert_int_equal(fs_cards_count(sysfs, "eth0"), 0);
}

int main(void)
{
    setenv("HWLOC_SYNTHETIC", "package:2 core:4 pu:1", 1);
    fs_topology_load(&topology);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(ucx_gets_no_list_that_it_would_abort_on, make_host,
                                        remove_host),
        cmocka_unit_test_setup_teardown(far_cards_go_and_the_rest_stays, make_host, remove_host),
        cmocka_unit_test_setup_teardown(a_slow_or_dead_or_separate_card_is_no_substitute, make_host,
                                        remove_host),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    fs_topology_unload(&topology);
    return failed;
}
