#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "net/shm/fd_server.h"
#include "unit.h"

static fs_fd_server_t server;
static fs_address_t address;

static int start_server(void **state)
{
    (void)state;
    address = (fs_address_t){.id = (uint64_t)getpid()};
    for (int i = 0; i < FS_ADDRESS_FILES; i++) {
        int fd = memfd_create("served", MFD_CLOEXEC);
        address.files[i] = (fs_address_file_t){fd, fs_inode_of(fd)};
    }
    return !fs_fd_server_start(&server, &address);
}

static int stop_server(void **state)
{
    (void)state;
    fs_fd_server_stop(&server);
    for (int i = 0; i < FS_ADDRESS_FILES; i++)
        close((int)address.files[i].fd);
    return 0;
}

static void the_secret_gets_the_files(void **state)
{
    (void)state;
    int fds[FS_ADDRESS_FILES];
    assert_true(fs_fd_server_ask(&address, fds));
    for (int i = 0; i < FS_ADDRESS_FILES; i++) {
        assert_int_not_equal(fds[i], address.files[i].fd);
        assert_int_equal(fs_inode_of(fds[i]), address.files[i].inode);
        close(fds[i]);
    }
}

/* The descriptors must not even be sent, whatever the asker would make of them. */
static bool is_refused(const fs_address_t *shown)
{
    int fds[FS_ADDRESS_FILES];
    return !fs_fd_server_ask(shown, fds) && errno == EACCES && fds[0] < 0;
}

static void a_wrong_secret_gets_nothing(void **state)
{
    (void)state;
    for (int half = 0; half < 2; half++) {
        fs_address_t guess = address;
        guess.secret[half] ^= 1;
        assert_true(is_refused(&guess));
    }
}

static void another_user_gets_nothing(void **state)
{
    (void)state;
    enum { NOBODY = 65534 };
    int status = -1;
    if (getuid() != 0) {
        print_message("becoming another user needs root\n");
        skip();
    }
    pid_t child = fork();
    if (child == 0)
        _exit(setuid(NOBODY) != 0 || !is_refused(&address));
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_server_that_is_gone_refuses_the_connection(void **state)
{
    (void)state;
    int fds[FS_ADDRESS_FILES];
    fs_fd_server_stop(&server);
    assert_false(fs_fd_server_ask(&address, fds));
    assert_int_equal(errno, ECONNREFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_secret_gets_the_files, start_server, stop_server),
        cmocka_unit_test_setup_teardown(a_wrong_secret_gets_nothing, start_server, stop_server),
        cmocka_unit_test_setup_teardown(another_user_gets_nothing, start_server, stop_server),
        cmocka_unit_test_setup_teardown(a_server_that_is_gone_refuses_the_connection, start_server,
                                        stop_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
