#include "net/wakeup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

farside_status_t fs_wakeup_open(fs_helper_t *helper)
{
    if (pipe2(helper->wakeup_fd, O_CLOEXEC | O_NONBLOCK) != 0)
        return FS_FAIL_ERRNO("cannot make a pipe");
    return FARSIDE_OK;
}

void fs_wakeup_close(fs_helper_t *helper)
{
    close(helper->wakeup_fd[0]);
    close(helper->wakeup_fd[1]);
}

void fs_wakeup_signal(int fd)
{
    /* A full pipe is readable already. */
    while (write(fd, "", 1) < 0 && errno == EINTR)
        continue;
}

void fs_helper_wake(fs_helper_t *helper)
{
    if (helper->running)
        fs_wakeup_signal(helper->wakeup_fd[1]);
}

void fs_wakeup_await(const fs_helper_t *helper, int event_fd, int64_t time, bool consumes)
{
    struct pollfd fds[] = {{helper->wakeup_fd[0], POLLIN, 0}, {event_fd, POLLIN, 0}};
    ppoll(fds, FS_COUNT_OF(fds), &(struct timespec){time / FS_SECOND, time % FS_SECOND}, NULL);
    char signals[256];
    while (consumes && (fds[0].revents & POLLIN) &&
           read(fds[0].fd, signals, sizeof signals) == sizeof signals)
        continue;
}
