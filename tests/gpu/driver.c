/* What farside asks of the driver, and what it does when the driver refuses. It needs a fake. */
#include <sys/mman.h>
#include <unistd.h>

#include "system.h"

enum { NOT_NEIGHBOURS = WITH_TCP | WITH_HOSTS | WITH_RDMA | WITH_FRAMES | WITH_MIXED };

static fake_gpu_t *fake(void)
{
    if (!runtime.fake)
        skip("only a fake can show or cause this");
    return runtime.fake;
}

static void clear_counts(void)
{
    fake_gpu_counts_t *counts = &fake()->counts;
    counts->calls = counts->queries = counts->copies = counts->launches = counts->synchronisations =
        0;
}

static void exchange_host_words(uint64_t hints, int64_t *word)
{
    world.flavor = CREATE_HEAP;
    window_t w = open_as((window_spec_t){.bytes = 16, .hints = hints});
    OK(farside_win_lock_all(w.win, 0));
    clear_counts();
    barrier();
    *word = 42;
    put_word(&w, word, world.next, 0);
    OK(farside_win_flush(w.win, world.next));
    CHECK_EQ(fetch_word(&w, 1, world.next, 1, FARSIDE_OP_SUM), 0);
    CHECK_EQ(get_word(&w, world.next, 0), 42);
    close_locked(&w);
}

/* Nothing but a driver can tell what lies in such a mapping. */
static int64_t *mapped_word(void)
{
    return mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void known_host_memory_needs_no_query(void)
{
    static int64_t in_data;
    int64_t on_stack, *from_farside, *in_brk_heap = sbrk(4096);
    join_gpu();
    OK(farside_alloc(world.context, 8, 0, (void **)&from_farside));
    int64_t *words[] = {&in_data, &on_stack, in_brk_heap, from_farside};
    for (int i = 0; i < COUNT_OF(words); i++) {
        exchange_host_words(0, words[i]);
        /* The heap is looked up on the way to a first query. */
        CHECK_EQ(fake()->counts.queries, words[i] == from_farside);
    }
    exchange_host_words(0, from_farside);
    CHECK_EQ(fake()->counts.queries, 0);
    OK(farside_free(world.context, from_farside));
}

static void a_host_program_makes_no_context(void)
{
    exchange_host_words(0, mapped_word());
    CHECK_EQ(fake()->counts.queries, 0);
    CHECK(!fake()->initialised);
    CHECK_EQ(fake()->active_contexts + fake()->live_objects, 0);
}

static void the_hint_for_host_origins_stops_all_queries(void)
{
    join_gpu();
    exchange_host_words(FARSIDE_HINT_HOST_ORIGINS, mapped_word());
    CHECK_EQ(fake()->counts.queries + fake()->counts.calls, 0);
}

/* The window was made while there was no device memory to be had. */
static void a_driver_may_start_after_the_window(void)
{
    window_t w = open_locked(64);
    put_word(&w, &(int64_t){1}, world.next, 0);
    settle(&w);
    barrier();
    join_gpu();
    int64_t *source = series_on(DEVICE, 8, 5, 1);
    OK(farside_put_bytes(w.win, source, 64, world.next, 0));
    settle(&w);
    CHECK_SERIES(words_of(&w), 8, 5, 1);
    close_locked(&w);
    runtime_free(DEVICE, source);
}

static void a_neighbour_takes_one_copy_or_one_launch(void)
{
    const int64_t count = MIB;
    join_gpu();
    window_t w = open_on(DEVICE, CREATE_HEAP, 8 * count);
    int64_t *source = series_on(DEVICE, count, 1, 1);
    farside_type_t *odd_words = strided(count / 2, 2, WORD);
    OK(farside_win_lock_all(w.win, 0));
    clear_counts();
    OK(farside_put(w.win, source, count, WORD, world.next, 0, count, WORD));
    OK(farside_win_flush(w.win, world.next));
    CHECK_EQ(fake()->counts.copies, 1);
    OK(farside_put(w.win, source, 1, odd_words, world.next, 0, 1, odd_words));
    OK(farside_win_flush(w.win, world.next));
    CHECK_EQ(fake()->counts.launches, 1);
    OK(farside_accumulate(w.win, source, count, WORD, world.next, 0, count, WORD, FARSIDE_OP_SUM));
    settle(&w);
    CHECK_EQ(fake()->counts.launches, 2);
    CHECK_EQ(fake()->counts.copies, 1);
    CHECK_EQ(traffic_of(&w, FARSIDE_ROUTE_DIRECT).operations, 3);
    check_series_on(w.base, count, 2, 2);
    close_locked(&w);
    OK(farside_type_free(odd_words));
    runtime_free(DEVICE, source);
}

/* A frame holds thousands of runs; a call for each would be half a million. */
static void no_route_calls_the_driver_for_each_run(void)
{
    const int64_t count = 500000;
    join_gpu();
    window_t w = open_on(POOLED, CREATE_HEAP, 16 * count);
    int64_t *source = series_on(DEVICE, 2 * count, 0, 1);
    farside_type_t *even_words = strided(count, 2, WORD);
    OK(farside_win_lock_all(w.win, 0));
    clear_counts();
    barrier();
    OK(farside_put(w.win, source, 1, even_words, world.next, 0, 1, even_words));
    settle(&w);
    CHECK_BELOW(fake()->counts.calls, count / 100);
    CHECK_EQ(read_word(w.base, 2 * count - 2), 2 * count - 2);
    CHECK_EQ(read_word(w.base, 2 * count - 1), 0);
    close_locked(&w);
    OK(farside_type_free(even_words));
    runtime_free(DEVICE, source);
}

/* Only rank 0 is an origin, so each rank counts for one role. */
static void move_words(kind_t window_kind, kind_t buffer_kind, bool puts)
{
    enum { COUNT = 1000 };
    window_t w = open_on(window_kind, CREATE_HEAP, 8 * COUNT);
    int64_t *buffer = series_on(buffer_kind, COUNT, puts, puts);
    OK(farside_win_lock_all(w.win, 0));
    clear_counts();
    barrier();
    for (int i = 0; world.rank == 0 && i < COUNT; i++)
        OK(puts ? farside_put_bytes(w.win, &buffer[i], 8, 1, 8 * i)
                : farside_get_bytes(w.win, &buffer[i], 8, 1, 8 * i));
    settle(&w);
    CHECK_BELOW(fake()->counts.synchronisations, with(WITH_TINY) ? COUNT / 10 : 2);
    CHECK_EQ(fake()->queued, 0);
    if (puts && world.rank == 1)
        check_series_on(w.base, COUNT, 1, 1);
    close_locked(&w);
    runtime_free(buffer_kind, buffer);
}

static void a_thousand_operations_cost_one_synchronisation(void)
{
    join_gpu();
    move_words(DEVICE, DEVICE, true);
    move_words(DEVICE, PAGEABLE, true);
    move_words(PAGEABLE, DEVICE, true);
    move_words(PAGEABLE, DEVICE, false);
    if (with(NOT_NEIGHBOURS))
        return;
    move_words(DEVICE, DEVICE, false);
    move_words(DEVICE, PAGEABLE, false);
}

/* If a release waited for the device, it could wait for a kernel that waits for the detaching rank.
 */
static void an_attachment_is_mapped_only_where_its_release_is_prompt(void)
{
    join_gpu();
    window_t w = open_on(DEVICE, DYNAMIC_HEAP, 8);
    OK(farside_win_lock_all(w.win, 0));
    for (int i = 0; i < 3; i++) {
        put_word(&w, &(int64_t){9}, world.next, 0);
        settle(&w);
    }
    CHECK_EQ(fake()->counts.opens, runtime.is_cuda);
    close_locked(&w);
}

static void a_target_has_its_kernel_before_any_frame(void)
{
    join_gpu();
    window_t w = open_on(POOLED, CREATE_HEAP, 8);
    fake()->always_failing = runtime.is_cuda ? "cuModuleLoadData" : "hipModuleLoadData";
    OK(farside_win_lock_all(w.win, 0));
    barrier();
    fetch_word(&w, 1, world.next, 0, FARSIDE_OP_SUM);
    settle(&w);
    CHECK_EQ(fake()->counts.launches, 1);
    close_locked(&w);
}

static void put_with_failing(const char *cuda_call, const char *hip_call)
{
    fake()->always_failing = runtime.is_cuda ? cuda_call : hip_call;
    window_t w = open_on(DEVICE, CREATE_HEAP, 8);
    OK(farside_win_lock_all(w.win, 0));
    put_word(&w, &(int64_t){9}, world.next, 0);
    settle(&w);
    CHECK_EQ(read_word(w.base, 0), 9);
    CHECK_EQ(traffic_of(&w, FARSIDE_ROUTE_FRAMES).operations, 1);
    close_locked(&w);
}

static void without_ipc_frames_carry_it(void)
{
    join_gpu();
    put_with_failing("cuIpcGetMemHandle", "hipIpcGetMemHandle");
    put_with_failing("cuIpcOpenMemHandle", "hipIpcOpenMemHandle");
}

/* Rank `failing` cannot copy. Rank 0 hears of it at the put or at its flush. */
static void put_where_a_copy_fails(int failing)
{
    const char *call = runtime.is_cuda ? "cuMemcpyAsync" : "hipMemcpyAsync";
    window_t w = open_on(POOLED, CREATE_HEAP, 8);
    int64_t *source = series_on(DEVICE, 1, 9, 0);
    OK(farside_win_lock_all(w.win, 0));
    fake()->always_failing = world.rank == failing ? call : NULL;
    barrier();
    if (world.rank == 0) {
        farside_status_t status = farside_put_bytes(w.win, source, 8, 1, 0);
        FAILS(status ? status : farside_win_flush(w.win, 1), FARSIDE_ERR_DEVICE, call);
    }
    barrier();
    fake()->always_failing = NULL;
    barrier();
    OK(farside_put_bytes(w.win, source, 8, world.next, 0));
    settle(&w);
    CHECK_EQ(read_word(w.base, 0), 9);
    close_locked(&w);
    runtime_free(DEVICE, source);
}

static void a_failed_copy_reaches_the_origin_and_the_window_lives_on(void)
{
    join_gpu();
    put_where_a_copy_fails(0);
    put_where_a_copy_fails(1);
}

static void the_context_gives_everything_back(void)
{
    join_gpu();
    window_t w = open_on(DEVICE, CREATE_HEAP, 8);
    OK(farside_win_lock_all(w.win, 0));
    fetch_word(&w, 1, world.next, 0, FARSIDE_OP_SUM);
    close_locked(&w);
    CHECK(fake()->live_objects > 0);
    world_renew_context(NULL);
    CHECK_EQ(fake()->live_objects, 0);
}

static const case_t cases[] = {
    CASE(known_host_memory_needs_no_query, 2, ALONE),
    CASE(a_host_program_makes_no_context, 2, ALONE),
    CASE(a_driver_may_start_after_the_window, 2, ALONE),
    CASE(without_ipc_frames_carry_it, 2, ALONE, .except = NOT_NEIGHBOURS),
    CASE(a_failed_copy_reaches_the_origin_and_the_window_lives_on, 2, ALONE),
    CASE(an_attachment_is_mapped_only_where_its_release_is_prompt, 2, ALONE,
         .except = NOT_NEIGHBOURS),
    CASE(a_target_has_its_kernel_before_any_frame, 2, ALONE),
    CASE(a_thousand_operations_cost_one_synchronisation, 2),
    CASE(the_hint_for_host_origins_stops_all_queries, 2),
    CASE(a_neighbour_takes_one_copy_or_one_launch, 2, .except = NOT_NEIGHBOURS),
    CASE(no_route_calls_the_driver_for_each_run, 2, .except = WITH_TINY),
    CASE(the_context_gives_everything_back, 2),
};
SUITE(driver, cases);
