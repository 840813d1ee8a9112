/* Threads that we start, and those that a library starts for us. */
#include "base/thread.h"
#include "unit.h"

_Thread_local char large_thread_local[20 << 20];

typedef struct finding {
    size_t free_stack;
    sigset_t blocked;
} finding_t;

static void *look_around(void *arg)
{
    finding_t *finding = arg;
    pthread_attr_t own;
    void *lowest;
    size_t bytes;
    pthread_getattr_np(pthread_self(), &own);
    pthread_attr_getstack(&own, &lowest, &bytes);
    pthread_attr_destroy(&own);
    finding->free_stack = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    pthread_sigmask(SIG_BLOCK, NULL, &finding->blocked);
    return large_thread_local;
}

static void check(pthread_t thread, const finding_t *finding)
{
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(finding->free_stack > 1 << 20);
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < FS_COUNT_OF(faults); i++)
        assert_false(sigismember(&finding->blocked, faults[i]));
    const int others[] = {SIGHUP, SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1, SIGPROF};
    for (size_t i = 0; i < FS_COUNT_OF(others); i++)
        assert_true(sigismember(&finding->blocked, others[i]));
}

static void our_thread_has_a_stack_and_takes_only_faults(void **state)
{
    (void)state;
    pthread_t thread;
    finding_t finding;
    assert_true(fs_thread_start(&thread, "test", look_around, &finding));
    check(thread, &finding);
}

static size_t default_stack_bytes(void)
{
    pthread_attr_t defaults;
    size_t bytes;
    pthread_getattr_default_np(&defaults);
    pthread_attr_getstacksize(&defaults, &bytes);
    pthread_attr_destroy(&defaults);
    return bytes;
}

static void so_does_a_librarys_and_the_defaults_come_back(void **state)
{
    size_t usual = default_stack_bytes();
    pthread_t thread;
    finding_t finding;
    sigset_t saved, blocked;
    fs_threads_prepare(&saved);
    our_thread_has_a_stack_and_takes_only_faults(state);
    assert_int_equal(pthread_create(&thread, NULL, look_around, &finding), 0);
    fs_threads_restore(&saved);
    check(thread, &finding);
    assert_int_equal(default_stack_bytes(), usual);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGUSR1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(so_does_a_librarys_and_the_defaults_come_back),
        cmocka_unit_test(our_thread_has_a_stack_and_takes_only_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
