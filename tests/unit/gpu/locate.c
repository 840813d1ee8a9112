/* Telling memory kinds and devices apart, and what each device can do. */
#include "fixture.h"

static fs_device_t *device_of(const void *address)
{
    fs_device_t *device = (fs_device_t *)&device;
    OK(fs_gpu_locate(gpu, address, &device));
    return device;
}

TEST(each_kind_is_recognised_to_its_last_byte)
{
    assert_true(fs_gpu_possible(gpu));
    assert_null(device_of(NULL));
    for (kind_t kind = 0; kind < KINDS; kind++) {
        char *memory = runtime_alloc(kind, 1000);
        fs_device_t *device = device_of(memory);
        assert_int_equal(fs_device_kind(device), kind <= PINNED ? FS_MEMORY_HOST : vendor_kind());
        assert_ptr_equal(device_of(memory + 999), device);
        runtime_free(kind, memory);
    }
}

TEST(a_reused_address_is_asked_about_again)
{
    NEEDS_FAKE();
    void *memory = runtime_alloc(DEVICE, 64);
    assert_non_null(device_of(memory));
    runtime_free(DEVICE, memory);
    assert_ptr_equal(runtime_alloc(PINNED, 64), memory);
    assert_null(device_of(memory));
    runtime_free(PINNED, memory);
}

TEST(one_device_has_one_engine_however_it_is_reached)
{
    void *plain = runtime_alloc(DEVICE, 64);
    void *pooled = runtime_alloc(POOLED, 64);
    fs_device_t *first = device_of(plain);
    assert_ptr_equal(device_of(pooled), first);
    assert_ptr_equal(device_at(0), first);
    runtime_free(DEVICE, plain);
    runtime_free(POOLED, pooled);
}

TEST(devices_have_their_own_identities)
{
    fs_device_t *devices[2];
    SKIP_UNLESS(runtime.devices > 1, "there is only one device");
    for (int i = 0; i < 2; i++)
        devices[i] = device_at(i);
    assert_memory_not_equal(fs_device_identity(devices[0]), fs_device_identity(devices[1]),
                            sizeof(fs_identity_t));
}

TEST(a_failed_query_is_an_error_that_names_the_call)
{
    NEEDS_FAKE();
    fs_device_t *device;
    runtime.fake->always_failing = by_vendor("cuPointerGetAttributes", "hipPointerGetAttributes");
    assert_int_equal(fs_gpu_locate(gpu, &device, &device), FARSIDE_ERR_DEVICE);
    assert_error_has(runtime.fake->always_failing);
    assert_error_has(by_vendor("CUDA_ERROR_UNKNOWN", "hipErrorUnknown"));
}

TEST(the_setting_turns_every_query_off)
{
    NEEDS_FAKE();
    fs_gpu_destroy(gpu);
    OK(fs_gpu_create(&(fs_settings_t){.gpu = false}, &gpu));
    assert_false(fs_gpu_possible(gpu));
    assert_null(device_of(&gpu));
    assert_int_equal(runtime.fake->counts.calls + runtime.fake->counts.queries, 0);
    assert_int_equal(start_for_import(), FARSIDE_ERR_UNSUPPORTED);
    assert_error_has("FARSIDE_GPU");
}

TEST(visibility_follows_the_attributes)
{
    static const struct {
        int supported, ordering, flush_options;
        fs_visibility_t expected;
    } cases[] = {{0, 200, 1, {false, true, false}}, {1, 200, 1, {true, true, false}},
                 {1, 100, 1, {true, true, true}},   {1, 0, 3, {true, false, true}},
                 {1, 0, 2, {true, false, false}},   {1, 100, 0, {true, true, false}}};
    NEEDS_FAKE();
    for (size_t i = 0; i < FS_COUNT_OF(cases); i++) {
        fs_visibility_t expected =
            runtime.is_cuda ? cases[i].expected : (fs_visibility_t){.is_possible = true};
        runtime.fake->rdma_supported = cases[i].supported;
        runtime.fake->rdma_ordering = cases[i].ordering;
        runtime.fake->rdma_flush_options = cases[i].flush_options;
        renew_gpu();
        clear_counts();
        fs_device_t *device = device_at(0);
        fs_visibility_t found = fs_device_visibility(device);
        assert_memory_equal(&found, &expected, sizeof found);
        OK(fs_device_flush_writes(device));
        assert_int_equal(runtime.fake->counts.flushes, expected.needs_flush);
    }
}

TEST(a_device_that_offers_a_flush_does_it)
{
    fs_device_t *device;
    device = device_at(0);
    SKIP_UNLESS(fs_device_visibility(device).needs_flush, "the device offers none");
    OK(fs_device_flush_writes(device));
}

TEST(managed_memory_is_never_for_the_network_card)
{
    area_t area = area_of_bytes(MANAGED, 64);
    assert_false(fs_device_visibility(area.buffer.device).is_possible);
    area_free(&area);
}

static bool is_third_look(void *looks)
{
    return ++*(int *)looks == 3;
}

TEST(streams_and_memory_are_lent_to_other_libraries)
{
    fs_device_t *device;
    void *memory;
    fs_marker_t marker, another;
    bool passed = false;
    device = device_at(runtime.devices - 1);
    OK(fs_device_alloc(device, 100, &memory));
    assert_ptr_equal(device_of(memory), device);
    OK(fs_marker_open(device, &marker));
    OK(fs_marker_open(device, &another));
    assert_ptr_equal(marker.stream, another.stream);
    fs_marker_close(device, &another);
    if (runtime.fake) {
        int looks = 0;
        ((__typeof__(fake_gpu_enqueue) *)runtime_symbol("fake_gpu_enqueue"))(marker.stream,
                                                                             is_third_look, &looks);
        OK(fs_marker_place(device, &marker));
        OK(fs_marker_test(device, &marker, &passed));
        assert_false(passed);
        fs_marker_drain(device, &marker);
        assert_int_equal(looks, 3);
    }
    OK(fs_marker_test(device, &marker, &passed));
    assert_true(passed);
    fs_marker_close(device, &marker);
    fs_device_free(device, memory);
    assert_int_equal(fs_device_alloc(device, (int64_t)1 << 50, &memory), FARSIDE_ERR_NO_MEMORY);
    assert_error_has(by_vendor("cuMemAlloc gave CUDA_ERROR_OUT_OF_MEMORY", "hipMalloc gave hip"));
}

int run_locate_tests(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(each_kind_is_recognised_to_its_last_byte),
        ENTRY(a_reused_address_is_asked_about_again),
        ENTRY(one_device_has_one_engine_however_it_is_reached),
        ENTRY(devices_have_their_own_identities),
        ENTRY(a_failed_query_is_an_error_that_names_the_call),
        ENTRY(the_setting_turns_every_query_off),
        ENTRY(visibility_follows_the_attributes),
        ENTRY(a_device_that_offers_a_flush_does_it),
        ENTRY(managed_memory_is_never_for_the_network_card),
        ENTRY(streams_and_memory_are_lent_to_other_libraries),
    };
    return cmocka_run_group_tests_name("locate", tests, NULL, NULL);
}
