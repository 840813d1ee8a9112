#include "net/shm/fd_server.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/process.h"
#include "base/thread.h"

enum { FDS_BYTES = FS_ADDRESS_FILES * sizeof(int), ASK_AGAIN_MICROSECONDS = 100 * 1000 };

typedef struct name {
    struct sockaddr_un address;
    socklen_t bytes;
} name_t;

/* A datagram. The kernel adds its sender's credentials, and drops descriptors that have no room. */
typedef struct letter {
    name_t peer;
    uint64_t secret[2];
    struct iovec body;
    struct msghdr header;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(FDS_BYTES)];
} letter_t;

static name_t name_of(const fs_address_t *address)
{
    name_t name = {.address.sun_family = AF_UNIX};
    int length = snprintf(name.address.sun_path + 1, sizeof name.address.sun_path - 1,
                          "farside-%016" PRIx64, address->id);
    name.bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    return name;
}

static int open_socket(void)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    return fd;
}

static bool receive(int fd, letter_t *letter, size_t control_bytes)
{
    *letter = (letter_t){.body = {letter->secret, sizeof letter->secret}};
    letter->header = (struct msghdr){.msg_name = &letter->peer.address,
                                     .msg_namelen = sizeof letter->peer.address,
                                     .msg_iov = &letter->body,
                                     .msg_iovlen = 1,
                                     .msg_control = letter->control,
                                     .msg_controllen = control_bytes};
    return recvmsg(fd, &letter->header, MSG_CMSG_CLOEXEC) >= 0;
}

/* Copies at most `bytes` of that kind of control message. */
static void unpack(letter_t *letter, int type, void *to, size_t bytes)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&letter->header); part;
         part = CMSG_NXTHDR(&letter->header, part))
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == type)
            memcpy(to, CMSG_DATA(part),
                   (size_t)fs_min((int64_t)bytes, (int64_t)(part->cmsg_len - CMSG_LEN(0))));
}

static bool is_trusted(letter_t *letter, const fs_address_t *address)
{
    struct ucred sender = {.uid = (uid_t)-1};
    unpack(letter, SCM_CREDENTIALS, &sender, sizeof sender);
    return sender.uid == getuid() && ((letter->secret[0] ^ address->secret[0]) |
                                      (letter->secret[1] ^ address->secret[1])) == 0;
}

/* The request goes back to its sender, with the descriptors or without. */
static void answer(const fs_fd_server_t *server, letter_t *letter)
{
    bool trusted = is_trusted(letter, &server->address);
    int fds[FS_ADDRESS_FILES];
    for (int i = 0; i < FS_ADDRESS_FILES; i++)
        fds[i] = (int)server->address.files[i].fd;
    struct cmsghdr *part = (struct cmsghdr *)(void *)letter->control;
    *part = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(FDS_BYTES), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(part), fds, sizeof fds);
    letter->header.msg_controllen = trusted ? CMSG_SPACE(FDS_BYTES) : 0;
    sendmsg(server->socket, &letter->header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void *serve(void *arg)
{
    fs_fd_server_t *server = arg;
    server->address.thread = (int32_t)syscall(SYS_gettid);
    sem_post(&server->started);
    while (!atomic_load(&server->stopping)) {
        letter_t letter;
        if (receive(server->socket, &letter, CMSG_SPACE(sizeof(struct ucred))))
            answer(server, &letter);
        else if (errno != EINTR)
            break;
    }
    return NULL;
}

/* A child that kept the socket open would leave those who ask a dead parent waiting. */
static void on_fork(fs_fork_hook_t *hook, fs_fork_stage_t stage)
{
    fs_fd_server_t *server = FS_CONTAINER_OF(hook, fs_fd_server_t, fork_hook);
    if (stage == FS_IN_CHILD && server->socket >= 0) {
        close(server->socket);
        server->socket = -1;
    }
}

bool fs_fd_server_start(fs_fd_server_t *server, fs_address_t *address)
{
    if (getrandom(address->secret, sizeof address->secret, GRND_NONBLOCK) != sizeof address->secret)
        return false;
    *server =
        (fs_fd_server_t){.socket = open_socket(), .address = *address, .fork_hook.run = on_fork};
    if (server->socket < 0)
        return false;
    name_t name = name_of(address);
    sem_init(&server->started, 0, 0);
    if (bind(server->socket, (struct sockaddr *)&name.address, name.bytes) != 0 ||
        !fs_thread_start(&server->thread, "farside-fds", serve, server)) {
        close(server->socket);
        return false;
    }
    fs_fork_hook_add(&server->fork_hook);
    while (sem_wait(&server->started) != 0)
        continue;
    address->thread = server->address.thread;
    return server->running = true;
}

void fs_fd_server_stop(fs_fd_server_t *server)
{
    if (!server->running)
        return;
    server->running = false;
    fs_fork_hook_remove(&server->fork_hook);
    if (server->socket < 0)
        return;
    atomic_store(&server->stopping, true);
    shutdown(server->socket, SHUT_RD);
    pthread_join(server->thread, NULL);
    close(server->socket);
}

/* Asking again is how the death of a server that has not answered comes to light. */
static bool converse(int fd, const fs_address_t *address, letter_t *reply)
{
    name_t name = name_of(address);
    struct timeval patience = {0, ASK_AGAIN_MICROSECONDS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&name.address, name.bytes) != 0)
        return false;
    for (;;) {
        if (send(fd, address->secret, sizeof address->secret, MSG_NOSIGNAL) >= 0 &&
            receive(fd, reply, sizeof reply->control))
            return true;
        if (errno == EPIPE || errno == ECONNRESET)
            errno = ECONNREFUSED;
        if (errno != EINTR && errno != EAGAIN)
            return false;
    }
}

static bool take_fds(letter_t *reply, const fs_address_t *address, int fds[FS_ADDRESS_FILES])
{
    memset(fds, -1, FDS_BYTES);
    unpack(reply, SCM_RIGHTS, fds, FDS_BYTES);
    bool right = is_trusted(reply, address);
    for (int i = 0; i < FS_ADDRESS_FILES; i++)
        right = right && fs_inode_of(fds[i]) == address->files[i].inode;
    if (right)
        return true;
    for (int i = 0; i < FS_ADDRESS_FILES; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    errno = reply->header.msg_flags & MSG_CTRUNC ? EMFILE : EACCES;
    return false;
}

bool fs_fd_server_ask(const fs_address_t *address, int fds[FS_ADDRESS_FILES])
{
    int fd = open_socket();
    if (fd < 0)
        return false;
    letter_t reply;
    bool taken = converse(fd, address, &reply) && take_fds(&reply, address, fds);
    int error = errno;
    close(fd);
    errno = error;
    return taken;
}
