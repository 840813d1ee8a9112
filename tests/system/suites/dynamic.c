/* Dynamic windows: attaching, detaching, and addresses that are not attached. */
#include <sys/mman.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/process.h"

/* Nothing is attached yet; `at` says where each rank has `bytes` of zeros. */
static window_t open_bare_with(int64_t bytes, uint64_t flags)
{
    farside_win_options_t options = {.struct_size = sizeof options, .flags = flags};
    window_t w = {.memory = world.flavor == CREATE_HEAP ? &heap_memory : &mapped_memory};
    w.base = memset(w.memory->allocate(bytes), 0, (size_t)bytes);
    OK(farside_win_create_dynamic(world.context, &world.group, &options, &w.win));
    int64_t all[MAX_RANKS] = {0};
    allgather(&(int64_t){(intptr_t)w.base}, all, 8);
    memcpy(w.at, all, sizeof all);
    OK(farside_win_lock_all(w.win, 0));
    return w;
}

static window_t open_bare(int64_t bytes)
{
    return open_bare_with(bytes, 0);
}

/* The fault comes from the call, or else from the flush. */
static void check_out_of_range(const window_t *w, farside_status_t issued)
{
    farside_status_t status = issued ? issued : farside_win_flush(w->win, world.next);
    FAILS(status, FARSIDE_ERR_RANGE, world.next ? "rank 1" : "rank 0");
    OK(farside_win_flush(w->win, world.next));
}

static void check_unreachable(const window_t *w, int64_t offset, int64_t bytes)
{
    int64_t *data = series(bytes / 8, -1, 0), disp = w->at[world.next] + offset;
    check_out_of_range(w, farside_put_bytes(w->win, data, bytes, world.next, disp));
    check_out_of_range(w, farside_get_bytes(w->win, data, bytes, world.next, disp));
    check_out_of_range(w, farside_accumulate(w->win, data, bytes / 8, WORD, world.next, disp,
                                             bytes / 8, WORD, FARSIDE_OP_SUM));
    CHECK_SERIES(data, bytes / 8, -1, 0);
    free(data);
}

static void thousands_of_regions_share_pages(void)
{
    enum { REGIONS = 3000 };
    window_t w = open_bare(16 * REGIONS);
    int64_t *values = series(REGIONS, 1, 1);
    for (int i = 0; i < REGIONS; i++)
        OK(farside_win_attach(w.win, words_of(&w) + 2 * (i * 7 % REGIONS), 8));
    meet(&w);
    for (int i = 0; i < REGIONS; i++)
        put_word(&w, &values[i], world.next, 2 * i);
    settle(&w);
    for (int i = 0; i < 2 * REGIONS; i++)
        CHECK_EQ(words_of(&w)[i], i % 2 ? 0 : 1 + i / 2);
    for (int i = 0; i < REGIONS - 1; i++)
        OK(farside_win_detach(w.win, words_of(&w) + 2 * i));
    meet(&w);
    CHECK_EQ(get_word(&w, world.next, 2 * (REGIONS - 1)), REGIONS);
    check_unreachable(&w, 16 * (REGIONS - 2), 8);
    close_locked(&w);
    free(values);
}

static void only_attached_bytes_are_reached(void)
{
    window_t w = open_bare(4 * MIB);
    check_unreachable(&w, 64, 8);
    barrier();
    OK(farside_win_attach(w.win, (char *)w.base + 64, 2 * MIB));
    meet(&w);
    CHECK_EQ(get_word(&w, world.next, 8), 0);
    check_unreachable(&w, 56, 16);
    check_unreachable(&w, 64 + 2 * MIB - 7, 8);
    check_unreachable(&w, 64, 3 * MIB);
    check_unreachable(&w, -w.at[world.next], 8);
    settle(&w);
    CHECK_FILLED(w.base, 0, 4 * MIB);
    close_locked(&w);
}

static void request_reports_the_fault(void)
{
    window_t w = open_bare(8);
    farside_request_t *request;
    int64_t value;
    farside_status_t status =
        farside_rget_bytes(w.win, &value, 8, world.next, w.at[world.next], &request);
    FAILS(status ? status : farside_request_wait(request), FARSIDE_ERR_RANGE,
          world.next ? "rank 1" : "rank 0");
    status = farside_win_unlock_all(w.win);
    CHECK(status == FARSIDE_OK || status == FARSIDE_ERR_RANGE);
    close_window(&w);
}

static void detach_revokes_access(void)
{
    window_t w = open_bare(64);
    for (int64_t words = 8; words > 0; words--) {
        OK(farside_win_attach(w.win, w.base, 8 * words));
        meet(&w);
        put_word(&w, &words, world.next, words - 1);
        OK(farside_win_flush(w.win, world.next));
        check_unreachable(&w, 8 * words, 8);
        meet(&w);
        OK(farside_win_detach(w.win, w.base));
        meet(&w);
        check_unreachable(&w, 0, 8);
        barrier();
    }
    CHECK_SERIES(words_of(&w), 8, 1, 1);
    close_locked(&w);
}

/* A key that was kept would lead to the pages that used to be there. */
static void new_pages_at_an_old_address(void)
{
    enum { BYTES = 256 * KIB };
    const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
    window_t w = open_bare(8);
    int64_t *pages = mmap(NULL, BYTES, access, flags, -1, 0), at[MAX_RANKS];
    allgather(&(int64_t){(intptr_t)pages}, at, 8);
    for (int64_t round = 1; round <= 10; round++) {
        int64_t *data = series(BYTES / 8, round, 1);
        CHECK(mmap(pages, BYTES, access, flags | MAP_FIXED, -1, 0) == pages);
        OK(farside_win_attach(w.win, pages, BYTES));
        meet(&w);
        OK(farside_put_bytes(w.win, data, BYTES, world.next, at[world.next]));
        settle(&w);
        CHECK_SERIES(pages, BYTES / 8, round, 1);
        OK(farside_win_detach(w.win, pages));
        free(data);
    }
    close_locked(&w);
    munmap(pages, BYTES);
}

/* As in MPI, one datatype may reach into several regions. */
static void one_type_spans_regions(void)
{
    window_t w = open_bare(8 * 1024);
    farside_type_t *ends = strided(2, 1023, WORD);
    int64_t out[2] = {3, 4}, old[2] = {0}, at = w.at[world.next];
    OK(farside_win_attach(w.win, words_of(&w), 8));
    OK(farside_win_attach(w.win, words_of(&w) + 1023, 8));
    meet(&w);
    OK(farside_put(w.win, out, 2, WORD, world.next, at, 1, ends));
    OK(farside_win_flush(w.win, world.next));
    OK(farside_get_accumulate(w.win, out, 2, WORD, old, 2, WORD, world.next, at, 1, ends,
                              FARSIDE_OP_SUM));
    settle(&w);
    CHECK_SERIES(old, 2, 3, 1);
    CHECK(words_of(&w)[0] == 6 && words_of(&w)[1023] == 8);
    close_locked(&w);
    OK(farside_type_free(ends));
}

static void bad_attachments_are_refused(void)
{
    window_t w = open_bare(64), fixed = open_window(8);
    char *base = w.base;
    OK(farside_win_attach(w.win, base + 16, 16));
    FAILS(farside_win_attach(w.win, base + 16, 16), FARSIDE_ERR_ATTACH, "farside_win_attach");
    FAILS(farside_win_attach(w.win, base, 17), FARSIDE_ERR_ATTACH, "farside_win_attach");
    FAILS(farside_win_attach(w.win, base + 31, 8), FARSIDE_ERR_ATTACH, "farside_win_attach");
    FAILS(farside_win_attach(w.win, base, 64), FARSIDE_ERR_ATTACH, "farside_win_attach");
    FAILS(farside_win_attach(w.win, base, -1), FARSIDE_ERR_ARG, "farside_win_attach", "-1");
    FAILS(farside_win_detach(w.win, base + 17), FARSIDE_ERR_ATTACH, "farside_win_detach");
    FAILS(farside_win_attach(fixed.win, base, 8), FARSIDE_ERR_FLAVOR, "farside_win_attach");
    FAILS(farside_win_detach(fixed.win, base), FARSIDE_ERR_FLAVOR, "farside_win_detach");
    OK(farside_win_attach(w.win, base, 16));
    OK(farside_win_attach(w.win, base + 32, 32));
    meet(&w);
    CHECK_EQ(fetch_word(&w, 1, world.next, 2, FARSIDE_OP_SUM), 0);
    close_locked(&w);
    close_window(&fixed);
}

static void empty_regions_get_in_nobodys_way(void)
{
    window_t w = open_bare(64);
    char *base = w.base, *starts[] = {NULL, NULL, base, base, base + 8, base + 32};
    for (int i = 0; i < COUNT_OF(starts); i++) {
        OK(farside_win_attach(w.win, starts[i], 0));
        if (i == 2)
            OK(farside_win_attach(w.win, base, 32));
    }
    for (int i = 0; i < COUNT_OF(starts); i++)
        OK(farside_win_detach(w.win, starts[i]));
    FAILS(farside_win_detach(w.win, NULL), FARSIDE_ERR_ATTACH, "farside_win_detach");
    meet(&w);
    CHECK_EQ(fetch_word(&w, 1, world.next, 3, FARSIDE_OP_SUM), 0);
    check_unreachable(&w, 32, 8);
    meet(&w);
    OK(farside_win_detach(w.win, base));

    /* Here the first detach means the region that is not empty. */
    OK(farside_win_attach(w.win, base, 0));
    OK(farside_win_attach(w.win, base, 32));
    OK(farside_win_detach(w.win, base));
    OK(farside_win_attach(w.win, base + 8, 56));
    OK(farside_win_detach(w.win, base));
    OK(farside_win_attach(w.win, base + 1, 0));
    meet(&w);
    CHECK_EQ(get_word(&w, world.next, 7), 0);
    check_unreachable(&w, 0, 8);
    close_locked(&w);
}

static void optional_attach_serves_what_lies_between(void)
{
    enum { WORDS = 100000, ATTACHED = WORDS / 2 };
    window_t w = open_bare_with(8 * WORDS, FARSIDE_WIN_OPTIONAL_ATTACH);
    int64_t *values = series(ATTACHED, 1, 1), at = w.at[world.next];
    farside_type_t *around = strided(2, ATTACHED + 1, WORD), *onto = strided(2, ATTACHED, WORD);
    OK(farside_win_attach(w.win, words_of(&w) + ATTACHED, 8));
    meet(&w);
    check_unreachable(&w, 0, 8 * WORDS);
    check_unreachable(&w, 8 * ATTACHED - 8, 16);
    check_unreachable(&w, 8 * ATTACHED, 16);
    check_out_of_range(&w, farside_put(w.win, values, 2, WORD, world.next, at, 1, onto));
    settle(&w);
    CHECK_FILLED(w.base, 0, 8 * WORDS);
    barrier();
    OK(farside_put_bytes(w.win, values, 8 * ATTACHED, world.next, at));
    OK(farside_accumulate(w.win, values, 2, WORD, world.next, at, 1, around, FARSIDE_OP_SUM));
    CHECK_EQ(get_word(&w, world.next, 0), 2);
    CHECK_EQ(fetch_word(&w, 5, world.next, ATTACHED + 1, FARSIDE_OP_SUM), 2);
    settle(&w);
    CHECK_SERIES(words_of(&w) + 1, ATTACHED - 1, 2, 1);
    CHECK(words_of(&w)[ATTACHED] == 0 && words_of(&w)[ATTACHED + 1] == 7);
    close_locked(&w);
    OK(farside_type_free(around));
    OK(farside_type_free(onto));
    free(values);
}

/* The pages: writable, read-only, forbidden, and past the end of their file. */
static void optional_attach_respects_the_mappings(void)
{
    window_t w = open_bare_with(8, FARSIDE_WIN_OPTIONAL_ATTACH);
    int64_t page = getpagesize(), words[2] = {7, 7};
    FILE *file = fdopen(memfd_create("pages", 0), "r+");
    CHECK(file && ftruncate(fileno(file), 3 * page) == 0);
    char *pages = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(file), 0);
    CHECK_EQ(mprotect(pages + page, page, PROT_READ), 0);
    CHECK_EQ(mprotect(pages + 2 * page, page, PROT_NONE), 0);
    allgather(&(int64_t){(intptr_t)pages}, w.at, 8);
    int64_t at = w.at[world.next];
    check_out_of_range(&w, farside_put_bytes(w.win, words, 16, world.next, at + page - 8));
    check_out_of_range(&w, farside_get_bytes(w.win, words, 16, world.next, at + 2 * page - 8));
    check_unreachable(&w, 2 * page, 8);
    check_unreachable(&w, 3 * page, 8);
    check_unreachable(&w, -at, 8);
    check_unreachable(&w, -at - 16, 8);
    CHECK_EQ(get_word(&w, world.next, page / 8 - 1), 0);
    CHECK_EQ(fetch_word(&w, 0, world.next, page / 8, FARSIDE_OP_NO_OP), 0);
    close_locked(&w);
    munmap(pages, 4 * page);
    fclose(file);
}

static void optional_attach_lets_regions_overlap(void)
{
    window_t w = open_bare_with(64, FARSIDE_WIN_OPTIONAL_ATTACH);
    int64_t *values = series(8, 1, 1);
    char *base = w.base;
    OK(farside_win_detach(w.win, base));
    OK(farside_win_attach(w.win, base + 8, 8));
    OK(farside_win_attach(w.win, base, 32));
    meet(&w);
    check_unreachable(&w, 24, 16);
    meet(&w);
    OK(farside_win_attach(w.win, base + 16, 48));
    meet(&w);
    OK(farside_put_bytes(w.win, values, 32, world.next, w.at[world.next]));
    OK(farside_put_bytes(w.win, values + 2, 48, world.next, w.at[world.next] + 16));
    settle(&w);
    CHECK_SERIES(words_of(&w), 8, 1, 1);
    for (int offset = 0; offset <= 16; offset += 8)
        OK(farside_win_detach(w.win, base + offset));
    close_locked(&w);
    free(values);
}

/* The first puts go in frames, and the attachment becomes known while they are on their way. */
static void epochs_complete_puts_to_a_new_attachment(void)
{
    enum { PUTS = 200, APART = 512, ROUNDS = 40, LAST = APART * (PUTS - 1) };
    for (int round = 0; round < ROUNDS; round++) {
        window_t w = open_bare(8 * APART * PUTS);
        int64_t one = 1, two = 2, got = 1;
        bool fenced = round % 4 < 2;
        OK(farside_win_unlock_all(w.win));
        OK(farside_win_attach(w.win, w.base, 8 * APART * PUTS));
        for (int epoch = 0; epoch < 2; epoch++) {
            if (!fenced)
                OK((world.rank ? farside_win_post : farside_win_start)(w.win, &world.next, 1, 0));
            else if (epoch == 0)
                OK(farside_win_fence(w.win, 0));
            for (int i = 0; world.rank == 0 && epoch == 0 && i < PUTS; i++)
                put_word(&w, &one, 1, APART * i);
            if (world.rank == 0 && epoch == 1 && round % 2)
                put_word(&w, &two, 1, LAST);
            else if (world.rank == 0 && epoch == 1)
                OK(farside_get_bytes(w.win, &got, 8, 1, w.at[1] + 8 * LAST));
            OK(fenced ? farside_win_fence(w.win, 0)
                      : (world.rank ? farside_win_wait : farside_win_complete)(w.win));
        }
        CHECK_EQ(got, 1);
        CHECK_EQ(words_of(&w)[LAST], world.rank ? 1 + round % 2 : 0);
        close_window(&w);
    }
}

static void the_end_of_an_epoch_reports_a_refused_put(void)
{
    window_t w = open_bare(16);
    int64_t value = 7;
    OK(farside_win_unlock_all(w.win));
    OK(farside_win_fence(w.win, 0));
    farside_status_t issued = farside_put_bytes(w.win, &value, 8, world.next, w.at[world.next]);
    farside_status_t ended = farside_win_fence(w.win, 0);
    CHECK_EQ(issued ? issued : ended, FARSIDE_ERR_RANGE);
    OK(farside_win_post(w.win, &world.next, 1, 0));
    OK(farside_win_start(w.win, &world.next, 1, 0));
    issued = farside_put_bytes(w.win, &value, 8, world.next, w.at[world.next]);
    ended = farside_win_complete(w.win);
    CHECK_EQ(issued ? issued : ended, FARSIDE_ERR_RANGE);
    OK(farside_win_wait(w.win));
    close_window(&w);
}

/* The origin knows all regions, and has no thread that could read the news before it goes on. */
static void detach_waits_for_no_stopped_origin(void)
{
    enum { REGIONS = 100, WORDS = 512, BYTES = 8 * WORDS * REGIONS };
    const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    world_set("FARSIDE_PROGRESS", world.rank == 0 ? "manual" : "thread");
    window_t w = open_bare(BYTES + 64 * KIB);
    int64_t skip = -(intptr_t)w.base & (64 * KIB - 1), *words = words_of(&w) + skip / 8;
    allgather(&(int64_t){(intptr_t)words}, w.at, 8);
    for (int i = 0; i < REGIONS; i++)
        OK(farside_win_attach(w.win, words + WORDS * i, 8 * WORDS));
    barrier();
    for (int i = 0; i < REGIONS && world.rank == 0; i++) {
        OK(farside_win_route(w.win, 1, w.at[1] + 8 * WORDS * i, &(farside_route_t){0}));
        CHECK_EQ(get_word(&w, 1, WORDS * i), 0);
    }
    if (world.rank == 0) {
        reach_step(1);
        while (world.board->ranks[1].step < 1)
            usleep(1000);
        int64_t value = 7;
        put_word(&w, &value, 1, WORDS * (REGIONS - 1));
        OK(farside_win_flush(w.win, 1));
    } else {
        await_step(0, 1);
        freeze(0);
        for (int i = 0; i < REGIONS; i++)
            OK(farside_win_detach(w.win, words + WORDS * i));
        /* New pages, which the origin's old key or mapping would miss. */
        CHECK(mmap(words, BYTES, access, flags, -1, 0) == words);
        OK(farside_win_attach(w.win, words, BYTES));
        reach_step(1);
        thaw(0);
    }
    settle(&w);
    CHECK_EQ(words[WORDS * (REGIONS - 1)], world.rank ? 7 : 0);
    OK(farside_win_unlock_all(w.win));
    OK(farside_win_free(w.win));
    w.memory->release(w.base);
}

/* A card registers memory for writing, and so refuses this. */
static void read_only_memory_is_attached_and_put(void)
{
    enum { WORDS = 128 * KIB };
    window_t w = open_bare(8 * WORDS);
    int64_t *fixed =
        mmap(NULL, 8 * WORDS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int64_t *got = series(WORDS, 0, 0), at[MAX_RANKS];
    for (int64_t i = 0; i < WORDS; i++)
        fixed[i] = i;
    CHECK_EQ(mprotect(fixed, 8 * WORDS, PROT_READ), 0);
    OK(farside_win_attach(w.win, w.base, 8 * WORDS));
    OK(farside_win_attach(w.win, fixed, 8 * WORDS));
    allgather(&(int64_t){(intptr_t)fixed}, at, 8);
    OK(farside_get_bytes(w.win, got, 8 * WORDS, world.next, at[world.next]));
    OK(farside_win_flush(w.win, world.next));
    OK(farside_put_bytes(w.win, fixed, 8 * WORDS, world.next, w.at[world.next]));
    settle(&w);
    CHECK_SERIES(got, WORDS, 0, 1);
    CHECK_SERIES(words_of(&w), WORDS, 0, 1);
    close_locked(&w);
    munmap(fixed, 8 * WORDS);
    free(got);
}

static const case_t cases[] = {
    CASE(read_only_memory_is_attached_and_put, 2),
    CASE(epochs_complete_puts_to_a_new_attachment, 2, BOTH_KINDS),
    CASE(the_end_of_an_epoch_reports_a_refused_put, 2),
    CASE(thousands_of_regions_share_pages, 2, BOTH_KINDS),
    CASE(only_attached_bytes_are_reached, 2, BOTH_KINDS),
    CASE(request_reports_the_fault, 2),
    CASE(detach_revokes_access, 2, BOTH_KINDS),
    CASE(detach_waits_for_no_stopped_origin, 2, BOTH_KINDS | ALONE,
         .except = WITH_RDMA | WITH_MANUAL),
    CASE(new_pages_at_an_old_address, 3),
    CASE(one_type_spans_regions, 2, BOTH_KINDS),
    CASE(bad_attachments_are_refused, 2, BOTH_KINDS),
    CASE(empty_regions_get_in_nobodys_way, 2, BOTH_KINDS),
    CASE(optional_attach_serves_what_lies_between, 2, BOTH_KINDS),
    CASE(optional_attach_respects_the_mappings, 2),
    CASE(optional_attach_lets_regions_overlap, 2, BOTH_KINDS),
};
SUITE(dynamic, cases);
