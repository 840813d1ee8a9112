#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_BYTES = 64, FIELDS_FROM_STATE_TO_THREADS = 17 };

/* A main thread that has left while others run on also shows as a zombie. */
static bool is_zombie(const char *state)
{
    if (*state != 'Z' && *state != 'X')
        return false;
    const char *field = state;
    for (int i = 0; field && i < FIELDS_FROM_STATE_TO_THREADS; i++)
        field = strchr(field + 1, ' ');
    return !field || strtol(field, NULL, 10) <= 1;
}

bool fs_process_alive(int pid)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT && errno != ESRCH;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    return !name_end || !name_end[1] || !is_zombie(name_end + 2);
}

uint64_t fs_inode_of(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 ? file.st_ino : 0;
}

bool fs_process_holds(int pid, int fd, uint64_t inode)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    struct stat file;
    return stat(path, &file) == 0 ? file.st_ino == inode : errno != ENOENT;
}

int fs_process_open(int pid, int fd, uint64_t inode)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    /* Checked first too, since merely opening some other file may have effects. */
    int opened = -1;
    errno = ENOENT;
    if (fs_process_holds(pid, fd, inode))
        opened = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (opened < 0 || fs_inode_of(opened) == inode)
        return opened;
    close(opened);
    errno = ENOENT;
    return -1;
}
