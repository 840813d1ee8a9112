/* Copies that finish later. */
#include "gpu/queue.h"

#include "fixture.h"

static void finish(fs_device_queue_t *queue)
{
    while (queue->engine)
        OK(fs_device_queue_test(queue));
}

static void enqueue(fs_device_queue_t *queue, const area_t *to, const area_t *from,
                    int64_t position, int64_t bytes)
{
    if (!fs_device_enqueue(queue, &to->buffer, position, &from->buffer, position, bytes)) {
        finish(queue);
        assert_true(
            fs_device_enqueue(queue, &to->buffer, position, &from->buffer, position, bytes));
    }
    fs_view_copy(to->model_view, position, from->model_view, position, bytes);
}

/* Together the pieces are more than the queue's memory holds. */
TEST(pieces_of_any_layout_go_each_way)
{
    const int64_t total = 3 * MIB;
    farside_type_t *types[] = {vector_of_bytes(1, total, total), vector_of_bytes(total / 8, 8, 24),
                               vector_of_bytes(total / KIB, KIB, 2 * KIB), irregular_runs(3000, 8)};
    for (size_t i = 0; i < FS_COUNT_OF(types); i++) {
        for (int way = 0; way < 3; way++) {
            area_t to = area_new(way == 0 ? PAGEABLE : DEVICE, types[i], 1, 0);
            area_t from = area_new(way == 1 ? PAGEABLE : DEVICE, types[i], 1, 0);
            fs_device_queue_t queue = {0};
            fs_device_prepare(way == 0 ? from.buffer.device : to.buffer.device);
            int64_t most = types[i]->size < total ? KIB : FS_LARGEST_STAGED;
            for (int64_t at = 0, bytes; at < types[i]->size; at += bytes) {
                bytes = fs_min(1 + (int64_t)random_below(most), types[i]->size - at);
                enqueue(&queue, &to, &from, at, bytes);
            }
            finish(&queue);
            area_check(&to);
            area_free(&to);
            area_free(&from);
        }
        OK(farside_type_free(types[i]));
    }
}

TEST(large_host_memory_is_queued_only_if_it_is_pinned)
{
    area_t device = area_of_bytes(DEVICE, MIB), pinned = area_of_bytes(PINNED, MIB);
    area_t pageable = area_of_bytes(PAGEABLE, MIB);
    fs_device_queue_t queue = {0};
    assert_false(fs_device_enqueue(&queue, &device.buffer, 0, &pageable.buffer, 0, MIB));
    enqueue(&queue, &device, &pinned, 0, MIB);
    OK(fs_device_queue_finish(&queue));
    area_check(&device);
    area_free(&device);
    area_free(&pinned);
    area_free(&pageable);
}

TEST(a_failure_reaches_each_queue_that_it_hits_and_no_later_one)
{
    NEEDS_FAKE();
    area_t device = area_of_bytes(DEVICE, 64), host = area_of_bytes(PAGEABLE, 64);
    fs_device_queue_t queues[2] = {{0}, {0}};
    for (int i = 0; i < 2; i++)
        assert_true(fs_device_enqueue(&queues[i], &host.buffer, 0, &device.buffer, 0, 64));
    runtime.fake->always_failing = by_vendor("cuEventQuery", "hipEventQuery");
    assert_int_equal(fs_device_queue_test(&queues[0]), FARSIDE_ERR_DEVICE);
    runtime.fake->always_failing = NULL;
    assert_int_equal(fs_device_queue_test(&queues[1]), FARSIDE_ERR_DEVICE);
    assert_error_has("EventQuery");
    area_check(&host);
    enqueue(&queues[0], &host, &device, 0, 64);
    finish(&queues[0]);
    area_check(&host);
    area_free(&device);
    area_free(&host);
}

int run_queue_tests(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(pieces_of_any_layout_go_each_way),
        ENTRY(large_host_memory_is_queued_only_if_it_is_pinned),
        ENTRY(a_failure_reaches_each_queue_that_it_hits_and_no_later_one),
    };
    return cmocka_run_group_tests_name("queue", tests, NULL, NULL);
}
