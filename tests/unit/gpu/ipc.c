/* Handles from a real second process, which allocates, exports and frees when told to. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"
#include "gpu/registry.h"

enum { PEER = 7, BYTES = 4096 };

typedef enum verb { ALLOCATE, EXPORT, READ_WORD, FREE } verb_t;

typedef struct message {
    verb_t verb;
    int device;
    char *address;
    int64_t word;
    fs_ipc_handle_t handle;
} message_t;

static int channel = -1;
static pid_t peer;

static farside_status_t serve(message_t *message)
{
    fs_device_t *device;
    farside_status_t status = FARSIDE_OK;
    runtime_select(message->device);
    if (message->verb == ALLOCATE)
        message->address = runtime_alloc(DEVICE, BYTES);
    else if (message->verb == READ_WORD)
        runtime_copy(&message->word, message->address, 8);
    else if (message->verb == FREE)
        runtime_free(DEVICE, message->address);
    else if ((status = fs_gpu_locate(gpu, message->address, &device)) == FARSIDE_OK)
        status = fs_device_export(device, message->address, 8, &message->handle);
    return status;
}

void start_peer(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0 || (peer = fork()) < 0)
        abort();
    channel = ends[peer == 0];
    close(ends[peer != 0]);
    if (peer)
        return;
    message_t message;
    if (runtime_start() || fs_gpu_create(&(fs_settings_t){.gpu = true}, &gpu) != FARSIDE_OK)
        _exit(EXIT_FAILURE);
    while (recv(channel, &message, sizeof message, 0) > 0 && serve(&message) == FARSIDE_OK)
        send(channel, &message, sizeof message, MSG_NOSIGNAL);
    _exit(EXIT_SUCCESS);
}

void stop_peer(void)
{
    if (peer > 0) {
        close(channel);
        waitpid(peer, NULL, 0);
    }
}

static message_t ask(verb_t verb, char *address, int device)
{
    message_t message = {.verb = verb, .device = device, .address = address};
    assert_int_equal(send(channel, &message, sizeof message, MSG_NOSIGNAL), sizeof message);
    assert_int_equal(recv(channel, &message, sizeof message, 0), sizeof message);
    return message;
}

static farside_status_t try_import(char *address, fs_ipc_mapping_t **mapping, fs_buffer_t *memory)
{
    message_t answer = ask(EXPORT, address, 0);
    return fs_gpu_import(gpu, PEER, &answer.handle, mapping, memory);
}

/* Imports a word, and checks that a copy and then a sum both reach the peer. */
static fs_ipc_mapping_t *import_and_write(char *address)
{
    int64_t value = (int64_t)random_below(1000000);
    fs_buffer_t source = fs_host_bytes(&value);
    fs_ipc_mapping_t *mapping = NULL;
    fs_buffer_t memory;
    OK(try_import(address, &mapping, &memory));
    OK(fs_device_copy(&memory, 0, &source, 0, 8));
    OK(fs_device_reduce(&memory, 0, &source, 0, 8, FARSIDE_OP_SUM, FARSIDE_ELEMENT_INT64));
    assert_int_equal(ask(READ_WORD, address, 0).word, 2 * value);
    return mapping;
}

TEST(windows_in_one_allocation_share_a_handle_until_the_last_goes)
{
    char *base = ask(ALLOCATE, NULL, 0).address;
    fs_ipc_mapping_t *inner = import_and_write(base + 1000);
    fs_ipc_mapping_t *last = import_and_write(base + BYTES - 8);
    assert_ptr_equal(inner, last);
    fs_gpu_release(gpu, inner);
    fs_gpu_release(gpu, import_and_write(base));
    assert_true(!runtime.fake || runtime.fake->counts.opens == 1);
    fs_gpu_release(gpu, last);
    assert_int_equal(gpu->mapping_count, 0);
    ask(FREE, base, 0);
}

TEST(a_reused_address_is_not_stale)
{
    char *first = ask(ALLOCATE, NULL, 0).address;
    message_t before = ask(EXPORT, first, 0);
    fs_gpu_release(gpu, import_and_write(first));
    ask(FREE, first, 0);
    char *second = ask(ALLOCATE, NULL, 0).address;
    message_t after = ask(EXPORT, second, 0);
    assert_true(!runtime.fake || second == first);
    assert_memory_not_equal(&before.handle, &after.handle, sizeof after.handle);
    fs_gpu_release(gpu, import_and_write(second));
    ask(FREE, second, 0);
}

TEST(the_cache_is_bounded_and_evicts_nothing_in_use)
{
    NEEDS_FAKE();
    char *base = ask(ALLOCATE, NULL, 0).address;
    message_t answer = ask(EXPORT, base, 0);
    fs_ipc_mapping_t *mapping;
    fs_buffer_t memory;
    for (uint64_t owner = 0; owner < FS_MAX_MAPPINGS; owner++)
        OK(fs_gpu_import(gpu, owner, &answer.handle, &mapping, &memory));
    assert_int_equal(runtime.fake->counts.opens, FS_MAX_MAPPINGS);
    assert_int_equal(fs_gpu_import(gpu, UINT64_MAX, &answer.handle, &mapping, &memory),
                     FARSIDE_ERR_LIMIT);
    import_and_write(base);
    fs_gpu_release(gpu, mapping);
    OK(fs_gpu_import(gpu, UINT64_MAX, &answer.handle, &mapping, &memory));
    renew_gpu();
    ask(FREE, base, 0);
}

TEST(a_peer_on_another_device_is_opened_in_our_own_context)
{
    NEEDS_FAKE();
    char *base = ask(ALLOCATE, NULL, 1).address;
    area_t own = area_of_bytes(DEVICE, 8);
    fs_ipc_mapping_t *mapping;
    fs_buffer_t memory;
    runtime.fake->lacks_peer_access = true;
    assert_int_equal(try_import(base, &mapping, &memory), FARSIDE_ERR_DEVICE);
    assert_error_has("IpcOpenMemHandle");
    runtime.fake->lacks_peer_access = false;
    OK(try_import(base, &mapping, &memory));
    assert_ptr_equal(memory.device, own.buffer.device);
    fs_gpu_release(gpu, mapping);
    area_free(&own);
    ask(FREE, base, 1);
}

TEST(a_process_without_a_context_takes_the_owners_device)
{
    SKIP_UNLESS(runtime.is_cuda, "HIP always has a current device");
    char *base = ask(ALLOCATE, NULL, 1).address;
    fs_ipc_mapping_t *mapping;
    fs_buffer_t memory;
    fs_device_t *owners;
    assert_int_equal(RUNTIME_CALL("cuCtxSetCurrent", (void *))(NULL), 0);
    OK(try_import(base, &mapping, &memory));
    assert_int_equal(runtime_current(), 0);
    owners = device_at(1 % runtime.devices);
    assert_ptr_equal(memory.device, owners);
    fs_gpu_release(gpu, mapping);
    ask(FREE, base, 1);
}

TEST(a_handle_that_a_reset_closed_is_not_closed_again)
{
    char *base = ask(ALLOCATE, NULL, 0).address;
    fs_ipc_mapping_t *mapping = import_and_write(base);
    runtime_reset(0);
    fs_gpu_release(gpu, mapping);
    assert_int_equal(gpu->mapping_count, 0);
    ask(FREE, base, 0);
}

TEST(what_cannot_be_shared_says_so)
{
    fs_ipc_handle_t handle;
    area_t managed = area_of_bytes(MANAGED, 8);
    area_t pooled = area_of_bytes(POOLED, 8);
    area_t plain = area_of_bytes(DEVICE, 8);
    assert_int_equal(fs_device_export(managed.buffer.device, managed.memory, 8, &handle),
                     FARSIDE_ERR_UNSUPPORTED);
    assert_int_equal(fs_device_export(plain.buffer.device, plain.memory, 64 * MIB, &handle),
                     FARSIDE_ERR_UNSUPPORTED);
    if (runtime.fake || runtime.is_cuda)
        assert_int_equal(fs_device_export(pooled.buffer.device, pooled.memory, 8, &handle),
                         FARSIDE_ERR_UNSUPPORTED);
    area_free(&managed);
    area_free(&pooled);
    area_free(&plain);
}

int run_ipc_tests(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(windows_in_one_allocation_share_a_handle_until_the_last_goes),
        ENTRY(a_reused_address_is_not_stale),
        ENTRY(the_cache_is_bounded_and_evicts_nothing_in_use),
        ENTRY(a_peer_on_another_device_is_opened_in_our_own_context),
        ENTRY(a_process_without_a_context_takes_the_owners_device),
        ENTRY(a_handle_that_a_reset_closed_is_not_closed_again),
        ENTRY(what_cannot_be_shared_says_so),
    };
    return cmocka_run_group_tests_name("ipc", tests, NULL, NULL);
}
