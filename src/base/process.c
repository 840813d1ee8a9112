#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_BYTES = 64, OPEN_FLAGS = O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY };

uint64_t fs_inode_of(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 ? file.st_ino : 0;
}

int fs_process_open(int thread_id, int fd, uint64_t inode)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", thread_id, fd);
    /* Checked first too, since merely opening some other file may have effects. */
    struct stat file;
    if (stat(path, &file) != 0)
        return -1;
    if (file.st_ino == inode) {
        int opened = open(path, OPEN_FLAGS);
        if (opened < 0 || fs_inode_of(opened) == inode)
            return opened;
        close(opened);
    }
    errno = ENOENT;
    return -1;
}

/* /proc/self lists no descriptors once the first thread has left. */
int fs_reopen(int fd)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    return open(path, OPEN_FLAGS);
}

static struct flock lock_on(uint32_t tag, short type)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = tag, .l_len = 1};
}

/* The lock belongs to an opening of the file, which only the mapping keeps alive. */
void *fs_presence_declare(int fd, uint32_t tag)
{
    int own = fs_reopen(fd);
    if (own < 0)
        return NULL;
    struct flock lock = lock_on(tag, F_RDLCK);
    void *page = fcntl(own, F_OFD_SETLK, &lock) == 0 ? mmap(NULL, 1, PROT_NONE, MAP_SHARED, own, 0)
                                                     : MAP_FAILED;
    close(own);
    if (page == MAP_FAILED)
        return NULL;
    madvise(page, 1, MADV_DONTFORK);
    return page;
}

void fs_presence_withdraw(void *presence)
{
    if (presence)
        munmap(presence, 1);
}

bool fs_presence_holds(int fd, uint32_t tag)
{
    struct flock lock = lock_on(tag, F_WRLCK);
    return fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}
