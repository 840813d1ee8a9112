#include "hosts.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

/* The namespaces have no names: they go with the last process and descriptor that holds them. */
typedef struct {
    int net;
    int ipc;
} host_t;

static host_t hosts[2];

#define IP(...) run_ip((const char *[]){"ip", __VA_ARGS__, NULL})

static bool run_ip(const char *const *arguments)
{
    pid_t child;
    int status;
    return posix_spawnp(&child, "ip", NULL, NULL, (char *const *)arguments, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static host_t current_host(void)
{
    return (host_t){open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC),
                    open("/proc/self/ns/ipc", O_RDONLY | O_CLOEXEC)};
}

static void move_to(host_t host)
{
    CHECK_EQ(setns(host.net, CLONE_NEWNET), 0);
    CHECK_EQ(setns(host.ipc, CLONE_NEWIPC), 0);
}

static void release(host_t host)
{
    close(host.net);
    close(host.ipc);
}

static bool lay_cable(void)
{
    static const char *const addresses[] = {"192.0.2.1/24", "192.0.2.2/24"};
    char far_end[64];
    snprintf(far_end, sizeof far_end, "/proc/%d/fd/%d", (int)getpid(), hosts[1].net);
    move_to(hosts[0]);
    bool done = IP("link", "add", HOSTS_DEVICE, "type", "veth", "peer", "name", HOSTS_DEVICE,
                   "netns", far_end);
    for (int i = 0; done && i < 2; i++) {
        move_to(hosts[i]);
        done = IP("address", "add", addresses[i], "dev", HOSTS_DEVICE) &&
               IP("link", "set", HOSTS_DEVICE, "up") && IP("link", "set", "lo", "up");
    }
    return done;
}

const char *hosts_create(void)
{
    host_t home = current_host();
    for (int i = 0; i < 2; i++) {
        if (unshare(CLONE_NEWNET | CLONE_NEWIPC) != 0) {
            release(home);
            return "making network namespaces needs privileges that this process lacks";
        }
        hosts[i] = current_host();
    }
    bool joined = lay_cable();
    move_to(home);
    release(home);
    return joined ? NULL : "a veth pair needs iproute2's ip on the PATH, and the kernel's support";
}

void hosts_destroy(void)
{
    release(hosts[0]);
    release(hosts[1]);
}

/* UCX ignores a device until the kernel has marked it as running, which it does lazily. */
static void await_carrier(void)
{
    for (char state[8] = ""; strncmp(state, "up", 2) != 0; usleep(1000)) {
        int file = open("/sys/class/net/" HOSTS_DEVICE "/operstate", O_RDONLY | O_CLOEXEC);
        CHECK(read(file, state, sizeof state) > 0);
        close(file);
    }
}

void hosts_enter(int host)
{
    const char *name = host ? "west" : "east";
    move_to(hosts[host]);
    CHECK_EQ(unshare(CLONE_NEWUTS | CLONE_NEWNS), 0);
    CHECK_EQ(sethostname(name, strlen(name)), 0);
    /* UCX lists devices from sysfs, which shows the namespace that mounted it. */
    CHECK_EQ(mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
    CHECK_EQ(mount("sysfs", "/sys", "sysfs", MS_RDONLY, NULL), 0);
    await_carrier();
}

void hosts_cut_link(void)
{
    CHECK(IP("link", "set", HOSTS_DEVICE, "down"));
}
