/* Living in an application's process: its contexts, threads, errors and resets, and ours. */
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

enum { THREADS = 4, SUMS = 200, HIP_INVALID_DEVICE = 101 };

/* A staged copy, a table, a kernel and several pieces: most of the driver's calls. */
static farside_status_t busy_transfer(const area_t *device, const area_t *host)
{
    return fs_device_copy(&device->buffer, 0, &host->buffer, 0, device->stream_bytes);
}

TEST(the_fake_faults_when_the_cpu_touches_device_memory)
{
    NEEDS_FAKE();
    volatile char *memory = runtime_alloc(DEVICE, 8);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL);
        _exit(*memory);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    runtime_free(DEVICE, (void *)memory);
}

TEST(the_current_device_is_left_as_found)
{
    SKIP_UNLESS(runtime.devices > 1, "there is only one device");
    area_t device = area_of_bytes(DEVICE, 64);
    area_t host = area_of_bytes(PAGEABLE, 64);
    runtime_select(1);
    uintptr_t before = runtime_current();
    check_copy(&device, 0, &host, 0, 64);
    renew_gpu();
    assert_int_equal(runtime_current(), before);
    area_free(&device);
    area_free(&host);
}

TEST(the_last_error_is_left_as_found)
{
    SKIP_UNLESS(!runtime.is_cuda, "the CUDA driver has no last error");
    area_t device = area_of_bytes(DEVICE, 64);
    area_t host = area_of_bytes(PAGEABLE, 64);
    for (int pending = 0; pending < 2; pending++) {
        fs_device_t *found;
        void *memory;
        renew_gpu();
        if (pending)
            assert_int_equal(RUNTIME_CALL("hipSetDevice", (int))(-1), HIP_INVALID_DEVICE);
        OK(fs_gpu_locate(gpu, device.memory, &device.buffer.device));
        OK(busy_transfer(&device, &host));
        assert_int_equal(fs_device_alloc(device.buffer.device, (int64_t)1 << 50, &memory),
                         FARSIDE_ERR_NO_MEMORY);
        assert_error_has("hipMalloc");
        OK(fs_gpu_locate(gpu, host.memory, &found));
        assert_int_equal(RUNTIME_CALL("hipGetLastError", (void))(),
                         pending ? HIP_INVALID_DEVICE : 0);
    }
    area_free(&device);
    area_free(&host);
}

static pthread_t worker;

/* It succeeds the second time on a thread. */
static farside_status_t note_worker(void *unused)
{
    (void)unused;
    static _Thread_local int works;
    worker = pthread_self();
    return ++works == 2 ? FARSIDE_OK : FARSIDE_ERR_ARG;
}

TEST(an_unread_error_costs_one_thread_in_all)
{
    SKIP_UNLESS(!runtime.is_cuda, "the CUDA driver has no last error");
    fs_device_t *device = device_at(0);
    assert_int_equal(RUNTIME_CALL("hipSetDevice", (int))(-1), HIP_INVALID_DEVICE);
    (void)fs_device_run(device, note_worker, NULL);
    OK(fs_device_run(device, note_worker, NULL));
    assert_false(pthread_equal(worker, pthread_self()));
    assert_int_equal(RUNTIME_CALL("hipGetLastError", (void))(), HIP_INVALID_DEVICE);
}

TEST(memory_of_another_runtime_is_only_copied)
{
    NEEDS_FAKE();
    SKIP_UNLESS(!runtime.is_cuda, "CUDA knows all memory of its devices");
    int64_t words[4] = {1, 2, 3, 4};
    farside_type_t *every_other = vector_of_bytes(2, 8, 16);
    fs_ipc_handle_t handle;
    fs_buffer_t host = fs_host_bytes(words), foreign = {{NULL, every_other}, NULL};
    foreign.view.base = ((__typeof__(fake_gpu_alloc_foreign) *)runtime_symbol(
        "fake_gpu_alloc_foreign"))(1, sizeof words);
    runtime_copy(foreign.view.base, words, sizeof words);
    OK(fs_gpu_locate(gpu, foreign.view.base, &foreign.device));
    OK(fs_device_reduce(&foreign, 0, &host, 0, 16, FARSIDE_OP_SUM, FARSIDE_ELEMENT_INT64));
    runtime_copy(words, foreign.view.base, sizeof words);
    assert_memory_equal(words, ((int64_t[]){2, 2, 5, 4}), sizeof words);
    assert_int_equal(fs_device_export(foreign.device, foreign.view.base, 8, &handle),
                     FARSIDE_ERR_UNSUPPORTED);
    assert_false(fs_device_visibility(foreign.device).is_possible);
    runtime_free(DEVICE, foreign.view.base);
    OK(farside_type_free(every_other));

    runtime.fake->xnack = true;
    OK(fs_gpu_locate(gpu, words, &host.device));
    runtime.fake->xnack = false;
    assert_null(host.device);
}

static bool has_been_released(void *released)
{
    return *(bool *)released;
}

/* The program's streams take every hardware queue of HIP's. */
TEST(transfers_pass_kernels_that_wait_for_a_peer)
{
    NEEDS_FAKE();
    enum { STREAMS = 4 };
    void *streams[STREAMS];
    bool released = false;
    farside_type_t *type = vector_of_bytes(8, 8, 16);
    area_t device = area_new(DEVICE, type, 1, 0), host = area_of_bytes(PAGEABLE, 64);
    fs_device_prepare(device.buffer.device);
    for (int i = 0; i < STREAMS; i++) {
        RUNTIME_CALL(by_vendor("cuStreamCreate", "hipStreamCreateWithFlags"), (void **, unsigned))
        (&streams[i], 1);
        ((__typeof__(fake_gpu_enqueue) *)runtime_symbol("fake_gpu_enqueue"))(
            streams[i], has_been_released, &released);
    }
    OK(busy_transfer(&device, &host));
    released = true;
    for (int i = 0; i < STREAMS; i++) {
        RUNTIME_CALL(by_vendor("cuStreamSynchronize", "hipStreamSynchronize"), (void *))
        (streams[i]);
        RUNTIME_CALL(by_vendor("cuStreamDestroy_v2", "hipStreamDestroy"), (void *))(streams[i]);
    }
    fs_view_copy(device.model_view, 0, host.model_view, 0, type->size);
    area_check(&device);
    area_free(&device);
    area_free(&host);
    OK(farside_type_free(type));
}

/* The thread has no context of its own, like the helper. */
static void *add_ones(void *arg)
{
    const int64_t one = 1;
    fs_buffer_t operand = fs_host_bytes(&one);
    fs_buffer_t target = {{arg, NULL}, NULL};
    farside_status_t status = fs_gpu_locate(gpu, arg, &target.device);
    for (int i = 0; i < SUMS && status == FARSIDE_OK; i++)
        status = fs_device_reduce(&target, 0, &operand, 0, sizeof one, FARSIDE_OP_SUM,
                                  FARSIDE_ELEMENT_INT64);
    return status == FARSIDE_OK && runtime_current() == 0 ? NULL : arg;
}

TEST(threads_work_in_the_context_of_the_buffer)
{
    int64_t sums[THREADS] = {0};
    pthread_t threads[THREADS];
    runtime_select(1);
    int64_t *words = runtime_alloc(DEVICE, sizeof sums);
    runtime_copy(words, sums, sizeof sums);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_ones, words + i), 0);
    for (int i = 0; i < THREADS; i++) {
        void *failed;
        pthread_join(threads[i], &failed);
        assert_null(failed);
    }
    runtime_copy(sums, words, sizeof sums);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(sums[i], SUMS);
    runtime_free(DEVICE, words);
}

TEST(a_context_that_the_application_made_and_destroys_is_used)
{
    SKIP_UNLESS(runtime.is_cuda, "HIP has one context for each device");
    int ordinal_0;
    void *context;
    area_t primary = area_of_bytes(DEVICE, 64);
    assert_int_equal(RUNTIME_CALL("cuDeviceGet", (int *, int))(&ordinal_0, 0), 0);
    assert_int_equal(
        RUNTIME_CALL("cuCtxCreate_v2", (void **, unsigned, int))(&context, 0, ordinal_0), 0);
    farside_type_t *type = vector_of_bytes(8, 8, 16);
    area_t own = area_new(DEVICE, type, 1, 0);
    assert_ptr_not_equal(own.buffer.device, primary.buffer.device);
    check_copy(&own, 0, &primary, 0, 64);
    area_free(&own);
    assert_int_equal(RUNTIME_CALL("cuCtxDestroy_v2", (void *))(context), 0);
    area_free(&primary);
    OK(farside_type_free(type));
}

TEST(a_device_may_be_reset_between_transfers_and_before_the_end)
{
    farside_type_t *type = vector_of_bytes(8, 8, 16);
    for (int i = 0; i < 2; i++) {
        runtime_select(0);
        area_t device = area_new(DEVICE, type, 1, 0);
        area_t host = area_of_bytes(PAGEABLE, 64);
        check_copy(&device, 0, &host, 0, 64);
        area_free(&device);
        area_free(&host);
        runtime_reset(0);
    }
    OK(farside_type_free(type));
}

TEST(a_graph_that_is_being_captured_is_not_spoiled)
{
    NEEDS_FAKE();
    area_t device = area_of_bytes(DEVICE, 64);
    area_t host = area_of_bytes(PAGEABLE, 64);
    runtime.fake->capturing = true;
    check_copy(&device, 0, &host, 0, 64);
    runtime.fake->capturing = false;
    int mode = 0;
    RUNTIME_CALL(
        by_vendor("cuThreadExchangeStreamCaptureMode", "hipThreadExchangeStreamCaptureMode"),
        (int *))
    (&mode);
    assert_int_equal(mode, 0);
    area_free(&device);
    area_free(&host);
}

static void check_failure(farside_status_t status, const char *failed)
{
    char call[64] = "";
    assert_int_equal(status, FARSIDE_ERR_DEVICE);
    assert_error_has(strncat(call, failed, strcspn(failed, "_")));
    assert_error_has(by_vendor("CUDA_ERROR_UNKNOWN", "hipErrorUnknown"));
}

TEST(any_call_may_fail_and_the_next_transfer_works)
{
    NEEDS_FAKE();
    farside_type_t *type = irregular_runs(40000, 8);
    area_t device = area_new(DEVICE, type, 1, 0);
    area_t host = area_of_bytes(PAGEABLE, type->size);
    uintptr_t context = runtime_current();
    int errors = 0;
    runtime.fake->failed = "";
    for (long call = 1; runtime.fake->failed; call++) {
        renew_gpu();
        OK(fs_gpu_locate(gpu, device.memory, &device.buffer.device));
        runtime.fake->failed = NULL;
        runtime.fake->fail_countdown = call;
        farside_status_t status = busy_transfer(&device, &host);
        runtime.fake->fail_countdown = 0;
        if (status != FARSIDE_OK)
            check_failure(status, runtime.fake->failed);
        errors += status != FARSIDE_OK;
        assert_int_equal(runtime.fake->queued, 0);
        assert_int_equal(runtime_current(), context);
        if (status == FARSIDE_OK)
            fs_view_copy(device.model_view, 0, host.model_view, 0, type->size);
        else
            area_upload(&device);
        check_copy(&device, 8 * call, &host, 0, KIB);
    }
    assert_in_range(errors, 12, 30);
    area_free(&device);
    area_free(&host);
    OK(farside_type_free(type));
}

int run_manners_tests(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(the_fake_faults_when_the_cpu_touches_device_memory),
        ENTRY(the_current_device_is_left_as_found),
        ENTRY(the_last_error_is_left_as_found),
        ENTRY(an_unread_error_costs_one_thread_in_all),
        ENTRY(memory_of_another_runtime_is_only_copied),
        ENTRY(transfers_pass_kernels_that_wait_for_a_peer),
        ENTRY(threads_work_in_the_context_of_the_buffer),
        ENTRY(a_context_that_the_application_made_and_destroys_is_used),
        ENTRY(a_device_may_be_reset_between_transfers_and_before_the_end),
        ENTRY(a_graph_that_is_being_captured_is_not_spoiled),
        ENTRY(any_call_may_fail_and_the_next_transfer_works),
    };
    return cmocka_run_group_tests_name("manners", tests, NULL, NULL);
}
