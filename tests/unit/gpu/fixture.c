#include "fixture.h"

#include "gpu/registry.h"

enum { MARGIN = 256 };

fs_gpu_t *gpu;

static fake_gpu_t fake_before;
static uint64_t random_state;

void renew_gpu(void)
{
    fs_gpu_destroy(gpu);
    OK(fs_gpu_create(&(fs_settings_t){.gpu = true}, &gpu));
}

void clear_counts(void)
{
    memset(&runtime.fake->counts, 0, sizeof runtime.fake->counts);
}

int set_up(void **state)
{
    (void)state;
    random_state = 0x9e3779b97f4a7c15;
    runtime_select(0);
    renew_gpu();
    if (runtime.fake) {
        clear_counts();
        fake_before = *runtime.fake;
    }
    return 0;
}

int tear_down(void **state)
{
    (void)state;
    fs_gpu_destroy(gpu);
    gpu = NULL;
    if (!runtime.fake)
        return 0;
    long leaked = runtime.fake->live_objects - fake_before.live_objects;
    fake_before.live_objects = runtime.fake->live_objects;
    fake_before.active_contexts = runtime.fake->active_contexts;
    *runtime.fake = fake_before;
    assert_int_equal(leaked, 0);
    return 0;
}

fs_device_t *device_at(int ordinal)
{
    fs_device_t *device;
    runtime_select(ordinal);
    void *memory = runtime_alloc(DEVICE, 1);
    OK(fs_gpu_locate(gpu, memory, &device));
    runtime_free(DEVICE, memory);
    runtime_select(0);
    return device;
}

farside_status_t start_for_import(void)
{
    return fs_gpu_importer(gpu, vendor_kind(), &(fs_identity_t){0}, &(fs_engine_t *){NULL});
}

uint64_t random_below(uint64_t limit)
{
    random_state ^= random_state << 13;
    random_state ^= random_state >> 7;
    random_state ^= random_state << 17;
    return random_state % limit;
}

area_t area_new(kind_t kind, const farside_type_t *type, int64_t count, int64_t skew)
{
    fs_span_t span = {count, 0, count, true};
    assert_true(!type || fs_span_of(type, count, &span));
    int64_t lead = MARGIN + skew - span.lower;
    area_t area = {.kind = kind, .bytes = lead + span.upper + MARGIN, .stream_bytes = span.bytes};
    area.memory = runtime_alloc(kind, area.bytes);
    area.model = malloc((size_t)area.bytes + sizeof(uint64_t));
    assert_non_null(area.model);
    for (int64_t at = 0; at < area.bytes; at += sizeof(uint64_t))
        memcpy(area.model + at, &(uint64_t){random_below(UINT64_MAX)}, sizeof(uint64_t));
    area.buffer.view = (fs_view_t){fs_offset(area.memory, lead), type};
    area.model_view = (fs_view_t){fs_offset(area.model, lead), type};
    area_upload(&area);
    OK(fs_gpu_locate(gpu, area.memory, &area.buffer.device));
    return area;
}

area_t area_of_bytes(kind_t kind, int64_t bytes)
{
    return area_new(kind, NULL, bytes, 0);
}

void area_upload(const area_t *area)
{
    runtime_copy(area->memory, area->model, area->bytes);
}

void area_check(const area_t *area)
{
    char *found = malloc((size_t)area->bytes);
    assert_non_null(found);
    assert_true(!runtime.fake || runtime.fake->queued == 0);
    runtime_copy(found, area->memory, area->bytes);
    int64_t at = memcmp(found, area->model, (size_t)area->bytes) ? 0 : area->bytes;
    while (at < area->bytes && found[at] == area->model[at])
        at++;
    free(found);
    if (at < area->bytes)
        fail_msg("%s memory differs at byte %ld of %ld", kind_names[area->kind], at, area->bytes);
}

void area_free(area_t *area)
{
    runtime_free(area->kind, area->memory);
    free(area->model);
}

void check_copy(const area_t *to, int64_t to_position, const area_t *from, int64_t from_position,
                int64_t bytes)
{
    OK(fs_buffer_copy(&to->buffer, to_position, &from->buffer, from_position, bytes));
    fs_view_copy(to->model_view, to_position, from->model_view, from_position, bytes);
    fake_gpu_counts_t counts = runtime.fake ? runtime.fake->counts : (fake_gpu_counts_t){0};
    area_check(to);
    area_check(from);
    if (runtime.fake)
        runtime.fake->counts = counts;
}

farside_type_t *vector_of_bytes(int64_t count, int64_t length, int64_t stride)
{
    farside_type_t *type = NULL;
    OK(farside_type_vector(count, length, stride, FARSIDE_TYPE(BYTE), &type));
    return type;
}

farside_type_t *irregular_runs(int64_t count, int64_t unit)
{
    int64_t *offsets = calloc(2 * (size_t)count, sizeof *offsets);
    assert_non_null(offsets);
    int64_t *lengths = offsets + count;
    for (int64_t i = 0, at = 0; i < count; at += lengths[i++]) {
        offsets[i] = at += unit * (1 + (int64_t)random_below(3));
        lengths[i] = unit * (1 + (int64_t)random_below(5));
    }
    farside_type_t *type = NULL;
    OK(farside_type_indexed(count, lengths, offsets, FARSIDE_TYPE(BYTE), &type));
    free(offsets);
    return type;
}
