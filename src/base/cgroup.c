#include "base/cgroup.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The number that follows `key` at the start of a line. "max" is none. */
static int64_t read_number(const char *folder, const char *name, const char *key, int64_t otherwise)
{
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX;
    FILE *file = fits ? fopen(path, "re") : NULL;
    if (!file)
        return otherwise;
    int64_t number = otherwise;
    size_t length = strlen(key);
    for (char line[128]; fgets(line, sizeof line, file);)
        if (strncmp(line, key, length) == 0 && isdigit((unsigned char)line[length]))
            number = strtoll(line + length, NULL, 10);
    fclose(file);
    return number;
}

/* Version 1 writes no limit as the last page below 2^63. */
static int64_t read_limit(const char *folder, const char *name, const char *key)
{
    int64_t limit = read_number(folder, name, key, INT64_MAX);
    return limit > INT64_MAX / 2 ? INT64_MAX : limit;
}

static int64_t read_use(const char *folder, const char *name, const char *active_files,
                        const char *inactive_files)
{
    int64_t cached = read_number(folder, "memory.stat", active_files, 0) +
                     read_number(folder, "memory.stat", inactive_files, 0);
    return fs_max(0, read_number(folder, name, "", 0) - cached);
}

static void limit_ram(fs_cgroup_memory_t *memory, int64_t limit, int64_t use)
{
    memory->ram = fs_min(memory->ram, limit);
    memory->room = fs_min(memory->room, fs_max(0, limit - use));
}

/* These limits include those of ancestors that a container does not show. */
static void read_version_1(const char *folder, fs_cgroup_memory_t *memory)
{
    int64_t limit = fs_min(read_limit(folder, "memory.limit_in_bytes", ""),
                           read_limit(folder, "memory.stat", "hierarchical_memory_limit "));
    if (limit == INT64_MAX)
        return;
    limit_ram(
        memory, limit,
        read_use(folder, "memory.usage_in_bytes", "total_active_file ", "total_inactive_file "));
    memory->both =
        fs_min(memory->both, read_limit(folder, "memory.stat", "hierarchical_memsw_limit "));
}

static void read_version_2(const char *folder, fs_cgroup_memory_t *memory)
{
    int64_t limit = read_limit(folder, "memory.max", "");
    if (limit < INT64_MAX)
        limit_ram(memory, limit,
                  read_use(folder, "memory.current", "active_file ", "inactive_file "));
    memory->swap = fs_min(memory->swap, read_limit(folder, "memory.swap.max", ""));
}

/* Takes the list apart. */
static bool lists_memory(char *list)
{
    for (const char *word; (word = strsep(&list, ","));)
        if (strcmp(word, "memory") == 0)
            return true;
    return false;
}

/* Gives the version that governs our memory, or zero. Lines are "id:controllers:path". */
static int find_cgroup(char path[PATH_MAX])
{
    FILE *file = fopen("/proc/thread-self/cgroup", "re");
    if (!file)
        return 0;
    int version = 0;
    for (char line[PATH_MAX]; version != 1 && fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        int found = !rest ? 0 : !*controllers ? 2 : lists_memory(controllers);
        if (found) {
            version = found;
            snprintf(path, PATH_MAX, "%s", strsep(&rest, "\n"));
        }
    }
    fclose(file);
    return version;
}

/* Takes the field after `skipped` others. The kernel writes spaces and backslashes in octal. */
static char *take_field(char **line, int skipped)
{
    while (skipped-- > 0)
        strsep(line, " ");
    char *field = strsep(line, " \n");
    for (char *at = field; at && (at = strchr(at, '\\')) && strspn(at + 1, "01234567") >= 3; at++) {
        *at = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
    return field;
}

/* The rest of `path` below `root`; null if it lies elsewhere. */
static const char *path_below(const char *root, const char *path)
{
    size_t length = strcmp(root, "/") ? strlen(root) : 0;
    bool below = strncmp(root, path, length) == 0 && (!path[length] || path[length] == '/');
    if (!below || strncmp(path + length, "/..", 3) == 0)
        return NULL;
    return strcmp(path, "/") ? path + length : "";
}

/* Our cgroup, and its ancestors up to the mount point. */
static void read_upwards(int version, const char *mount_point, const char *path,
                         fs_cgroup_memory_t *memory)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s", mount_point, path) >= PATH_MAX)
        return;
    for (char *end = strchr(folder, '\0'); end; end = strrchr(folder + strlen(mount_point), '/')) {
        *end = '\0';
        (version == 1 ? read_version_1 : read_version_2)(folder, memory);
    }
}

/* A line is "id parent device root mount-point ... - type source options". */
static void read_mount(char *line, int version, const char *path, fs_cgroup_memory_t *memory)
{
    const char *type = version == 1 ? " - cgroup " : " - cgroup2 ";
    char *tail = strstr(line, type);
    char *options = tail ? take_field(&tail, 4) : NULL;
    if (!options || (version == 1 && !lists_memory(options)))
        return;
    const char *root = take_field(&line, 3), *mount_point = take_field(&line, 0);
    const char *below = mount_point ? path_below(root, path) : NULL;
    if (below)
        read_upwards(version, mount_point, below, memory);
}

fs_cgroup_memory_t fs_cgroup_memory(void)
{
    fs_cgroup_memory_t memory = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
    char path[PATH_MAX];
    int version = find_cgroup(path);
    FILE *mounts = version ? fopen("/proc/thread-self/mountinfo", "re") : NULL;
    if (!mounts)
        return memory;
    for (char line[PATH_MAX]; fgets(line, sizeof line, mounts);)
        read_mount(line, version, path, &memory);
    fclose(mounts);
    return memory;
}
