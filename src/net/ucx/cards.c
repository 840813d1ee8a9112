#include "net/ucx/cards.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/resources.h"

enum { MOST_PORTS = 32, MOST_DEVICES = 64 /* UCX aborts on a longer list */ };

typedef struct port {
    char name[80];   /* as UCX has it, such as "mlx5_0:1" */
    char subnet[40]; /* its prefix and its manager; empty unless it is InfiniBand */
    double rate;
    bool is_near;
} port_t;

static bool is_among(const char *devices, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = devices; (at = strstr(at, name)); at++)
        if ((at == devices || at[-1] == ',') && (at[length] == ',' || !at[length]))
            return true;
    return strcmp(devices, "all") == 0;
}

/* Nothing here tells whether two Ethernet ports reach each other. */
static void read_subnet(const char *folder, port_t *port)
{
    char layer[16], prefix[20], manager[16];
    fs_read_line(folder, "link_layer", layer, sizeof layer);
    fs_read_line(folder, "gids/0", prefix, sizeof prefix);
    fs_read_line(folder, "sm_lid", manager, sizeof manager);
    *port->subnet = '\0';
    if (strcmp(layer, "InfiniBand") == 0)
        snprintf(port->subnet, sizeof port->subnet, "%s %s", prefix, manager);
}

/* `folder` ends in "CARD/ports/NUMBER". Returns whether the port is active. */
static bool read_port(const char *folder, const char *card, const fs_topology_t *topology,
                      port_t *port)
{
    char line[1024];
    snprintf(port->name, sizeof port->name, "%.*s:%s", (int)strcspn(card, "/"), card,
             strrchr(card, '/') + 1);
    read_subnet(folder, port);
    fs_read_line(folder, "rate", line, sizeof line);
    port->rate = strtod(line, NULL);
    fs_read_line(folder, "../../device/local_cpulist", line, sizeof line);
    port->is_near = !topology || fs_topology_shares_socket(topology, line);
    fs_read_line(folder, "state", line, sizeof line);
    return strstr(line, "ACTIVE") != NULL;
}

static int list_ports(const char *sysfs, const fs_topology_t *topology, const char *devices,
                      port_t *ports)
{
    char pattern[PATH_MAX];
    int before = snprintf(pattern, sizeof pattern, "%s/infiniband/", sysfs), count = 0;
    snprintf(pattern + before, sizeof pattern - (size_t)before, "*/ports/*");
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return 0;
    for (size_t i = 0; i < found.gl_pathc && count < MOST_PORTS; i++)
        count +=
            read_port(found.gl_pathv[i], found.gl_pathv[i] + before, topology, &ports[count]) &&
            is_among(devices, ports[count].name);
    globfree(&found);
    return count;
}

int fs_cards_count(const char *sysfs, const char *devices)
{
    port_t ports[MOST_PORTS];
    return list_ports(sysfs, NULL, devices, ports);
}

static bool is_worth_choosing(const port_t *ports, int count)
{
    double fastest[2] = {0, 0}; /* of the far ones, and of the near */
    for (int i = 0; i < count; i++) {
        if (!*ports[i].subnet || strcmp(ports[i].subnet, ports->subnet) != 0)
            return false;
        if (ports[i].rate > fastest[ports[i].is_near])
            fastest[ports[i].is_near] = ports[i].rate;
    }
    return fastest[false] > 0 && fastest[true] >= fastest[false];
}

/* Returns how much the list would hold. */
static size_t append(char *list, size_t used, size_t room, const char *name)
{
    return used < room
               ? used + (size_t)snprintf(list + used, room - used, "%s%s", used ? "," : "", name)
               : used;
}

bool fs_cards_keep_near(const char *sysfs, const fs_topology_t *topology, const char *devices,
                        char *kept, size_t room)
{
    port_t ports[MOST_PORTS];
    int count = list_ports(sysfs, topology, devices, ports);
    if (!is_worth_choosing(ports, count))
        return false;
    size_t used = 0;
    for (int i = 0; i < count; i++)
        if (ports[i].is_near)
            used = append(kept, used, room, ports[i].name);
    /* Ranks without a card are still reached by TCP. */
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/net/*", sysfs);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return used < room;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (is_among(devices, strrchr(found.gl_pathv[i], '/') + 1))
            used = append(kept, used, room, strrchr(found.gl_pathv[i], '/') + 1);
    bool fits = used < room && (size_t)count + found.gl_pathc <= MOST_DEVICES;
    globfree(&found);
    return fits;
}
