/* The ways of having no GPU, or none yet. Each case needs a process in which nothing has started.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "fixture.h"

static const char *library;
static const char *second_library;
static bool has_amd_driver;

/* The link puts this in place of access(), to decide whether /dev/kfd exists. */
int __wrap_access(const char *path, int mode);
int __wrap_access(const char *path, int mode)
{
    (void)mode;
    return has_amd_driver && strcmp(path, "/dev/kfd") == 0 ? 0 : -1;
}

enum { QUERIES = 10000 };
static int linker_asked;

__typeof__(dl_iterate_phdr) __real_dl_iterate_phdr, __wrap_dl_iterate_phdr;
int __wrap_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *arg)
{
    linker_asked++;
    return __real_dl_iterate_phdr(visit, arg);
}

/* A real HIP runtime, whose file name has a minor version, leaks when it finds no device. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libamdhip64.so.*.*.*";
}

static void keep_vendors_line(void *line, const char *section, const char *key, const char *value)
{
    if (strcmp(section, "gpu") == 0 && strcmp(key, by_vendor("CUDA", "HIP")) == 0)
        snprintf(line, FS_MESSAGE_BYTES, "%s", value);
}

static void assert_described_as(const char *text)
{
    char line[FS_MESSAGE_BYTES] = "";
    fs_gpu_describe(gpu, keep_vendors_line, line);
    print_message("%s\n", line);
    assert_non_null(strstr(line, text));
}

static fs_device_t *device_of(const void *address)
{
    fs_device_t *device = (fs_device_t *)&device;
    OK(fs_gpu_locate(gpu, address, &device));
    return device;
}

static void use_a_device(void)
{
    assert_null(runtime_start());
    runtime_select(0);
    area_t device = area_of_bytes(DEVICE, 64);
    area_t host = area_of_bytes(PAGEABLE, 64);
    assert_int_equal(fs_device_kind(device.buffer.device), vendor_kind());
    check_copy(&device, 0, &host, 0, 64);
    area_free(&device);
    area_free(&host);
}

TEST(no_driver)
{
    SKIP_UNLESS(!dlopen("libcuda.so.1", RTLD_LAZY), "this machine has a CUDA driver");
    renew_gpu();
    assert_false(fs_gpu_possible(gpu));
    assert_null(device_of(&gpu));
    assert_null(dlopen("libamdhip64.so.5", RTLD_LAZY | RTLD_NOLOAD));
}

/* The stub, a real runtime on a machine without a GPU, or a fake with no devices. */
TEST(no_device)
{
    assert_null(runtime_load(library));
    renew_gpu();
    assert_null(device_of(&gpu));
    SKIP_UNLESS(runtime_start(), "this machine has a GPU");
    assert_null(device_of(&gpu));
    assert_int_not_equal(start_for_import(), FARSIDE_OK);
    assert_described_as(
        by_vendor("built; no device: cu", "built; no device: hipGetDeviceCount gave"));
}

TEST(host_only)
{
    assert_null(runtime_load(library));
    renew_gpu();
    assert_true(fs_gpu_possible(gpu));
    assert_null(device_of(&gpu));
    assert_false(runtime.fake->initialised);
    assert_int_equal(runtime.fake->counts.queries, 0);
    assert_described_as(", 2 devices");
    assert_int_equal(runtime.fake->active_contexts + runtime.fake->live_objects, 0);
}

TEST(devices_chosen_later)
{
    assert_null(runtime_load(library));
    renew_gpu();
    assert_null(device_of(&gpu));
    setenv("HIP_VISIBLE_DEVICES", "1", 1);
    use_a_device();
    assert_int_equal(runtime.devices, 1);
}

TEST(initialised_later)
{
    assert_null(runtime_load(library));
    renew_gpu();
    assert_null(device_of(&gpu));
    use_a_device();
}

TEST(loaded_later)
{
    has_amd_driver = true;
    renew_gpu();
    assert_true(fs_gpu_possible(gpu));
    assert_null(device_of(&gpu));
    assert_null(dlopen("libamdhip64.so.5", RTLD_LAZY | RTLD_NOLOAD));
    for (int i = 0; i < QUERIES; i++)
        assert_null(device_of(&gpu));
    assert_true(linker_asked < QUERIES / 10);
    assert_null(runtime_load(library));
    use_a_device();
}

TEST(both_vendors)
{
    assert_null(runtime_load(second_library));
    runtime_t second = runtime;
    assert_null(runtime_load(library));
    renew_gpu();
    assert_null(runtime_start());
    runtime_select(0);
    area_t source = area_of_bytes(DEVICE, 64);
    runtime_t first = runtime;
    runtime = second;
    area_t target = area_of_bytes(DEVICE, 64);
    assert_int_not_equal(fs_device_kind(source.buffer.device),
                         fs_device_kind(target.buffer.device));
    OK(fs_device_copy(&target.buffer, 0, &source.buffer, 0, 64));
    fs_view_copy(target.model_view, 0, source.model_view, 0, 64);
    area_check(&target);
    area_free(&target);
    runtime = first;
    area_free(&source);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_driver),           cmocka_unit_test(no_device),
        cmocka_unit_test(host_only),           cmocka_unit_test(initialised_later),
        cmocka_unit_test(loaded_later),        cmocka_unit_test(both_vendors),
        cmocka_unit_test(devices_chosen_later)};
    library = argc > 2 ? argv[2] : NULL;
    second_library = argc > 3 ? argv[3] : NULL;
    for (size_t i = 0; argc > 1 && i < FS_COUNT_OF(tests); i++)
        if (strcmp(argv[1], tests[i].name) == 0) {
            const struct CMUnitTest chosen[] = {tests[i]};
            int failures = cmocka_run_group_tests(chosen, NULL, NULL);
            fs_gpu_destroy(gpu);
            return failures;
        }
    fprintf(stderr, "usage: %s CASE [LIBRARY...]\n", argv[0]);
    return 2;
}
