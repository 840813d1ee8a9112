/* Records that no honest origin sends: each gives its origin an error, and touches nothing. */
#include "cluster.h"
#include "net/ucx/message.h"
#include "rma/link/link_table.h"
#include "rma/link/stream.h"

enum { WORDS = 64, BYTES = 8 * WORDS, GOOD_SLOT = 1, WORD = FARSIDE_ELEMENT_INT64 };

typedef struct attack {
    fs_record_t record;
    farside_status_t status;
    const char *words; /* of the message */
    fs_placement_t placement;
} attack_t;

#define RANGE FARSIDE_ERR_RANGE
#define PROTOCOL FARSIDE_ERR_PROTOCOL

/* The type in GOOD_SLOT is two words with one between. After these the window stays usable. */
static const attack_t refused[] = {
    {{FS_RECORD_PUT, .bytes = 8, .value = BYTES - 7}, RANGE, .words = "leave the 512 exposed"},
    {{FS_RECORD_PUT, .bytes = 16, .value = UINT64_MAX - 7}, RANGE, .words = "at offset -8"},
    {{FS_RECORD_PUT, .bytes = BYTES + 8}, RANGE, .words = "520 bytes"},
    {{.kind = FS_RECORD_PUT}, PROTOCOL, .words = "no data"},
    {{FS_RECORD_GET, .bytes = UINT32_MAX}, RANGE, .words = "leave"},
    {{FS_RECORD_FETCH, FARSIDE_OP_SUM, WORD, 0, 8, BYTES}, RANGE, .words = "leave"},
    {{FS_RECORD_ACCUMULATE, 200, WORD, 0, 8, 0}, FARSIDE_ERR_OP, .words = "unknown operation"},
    {{FS_RECORD_ACCUMULATE, FARSIDE_OP_BOR, FARSIDE_ELEMENT_DOUBLE, 0, 8, 0},
     FARSIDE_ERR_OP,
     .words = "bor is not defined on double"},
    {{FS_RECORD_ACCUMULATE, FARSIDE_OP_SUM, 200, 0, 8, 0}, FARSIDE_ERR_TYPE, .words = "element"},
    {{FS_RECORD_ATOMIC_GET, FARSIDE_OP_NO_OP, 0, 0, 8, 0}, FARSIDE_ERR_TYPE, .words = "element"},
    {{FS_RECORD_ACCUMULATE, FARSIDE_OP_SUM, WORD, 0, 4, BYTES - 4}, PROTOCOL, .words = "suit"},
    {{FS_RECORD_COMPARE_AND_SWAP, 0, WORD, 0, 64, 0}, PROTOCOL, .words = "suit"},
    {{FS_RECORD_COMPARE_AND_SWAP, 0, FARSIDE_ELEMENT_FLOAT128, 0, 16, 0},
     FARSIDE_ERR_TYPE,
     .words = "not defined"},
    {{FS_RECORD_PUT, .slot = 9, .bytes = 8}, PROTOCOL, "slot 9 is empty", {1, 0}},
    {{FS_RECORD_PUT, .slot = 255, .bytes = 8}, PROTOCOL, "slot 255", {1, 0}},
    {{FS_RECORD_PUT, .slot = GOOD_SLOT, .bytes = 16, .value = BYTES - 16}, RANGE, "leave", {1, 0}},
    {{FS_RECORD_PUT, .slot = GOOD_SLOT, .bytes = 16}, PROTOCOL, "are not in 1 copies", {1, 8}},
    {{FS_RECORD_PUT, .slot = GOOD_SLOT, .bytes = 16}, PROTOCOL, "are not in", {1, -8}},
    {{FS_RECORD_PUT, .slot = GOOD_SLOT, .bytes = 16}, PROTOCOL, "are not in", {-1, 0}},
    {{FS_RECORD_PUT, .slot = GOOD_SLOT, .bytes = 16}, PROTOCOL, "are not in", {INT64_MAX, 0}},
    {{FS_RECORD_ACCUMULATE, FARSIDE_OP_SUM, WORD, GOOD_SLOT, 8, 0}, PROTOCOL, "suit", {1, 4}},
    {{FS_RECORD_ACCUMULATE, FARSIDE_OP_SUM, FARSIDE_ELEMENT_DOUBLE_COMPLEX, GOOD_SLOT, 16, 0},
     PROTOCOL,
     "suit",
     {1, 0}},
    {{FS_RECORD_TYPE, .slot = 2, .bytes = 72, .value = 72}, PROTOCOL, .words = "bad datatype"},
    {{FS_RECORD_TYPE, .bytes = 8, .value = 8}, PROTOCOL, .words = "no type slot 0"},
    {{FS_RECORD_TYPE, .slot = 2, .bytes = 8, .value = UINT64_MAX}, PROTOCOL, .words = "overfills"},
    {{FS_RECORD_TYPE, 1, .slot = 2, .bytes = 8, .value = 80}, PROTOCOL, .words = "does not fit"},
    {{FS_RECORD_NOTIFY, .value = FARSIDE_DEFAULT_COUNTERS}, FARSIDE_ERR_ARG, .words = "counter"},
};

/* After these nothing in the stream can be believed. */
static const attack_t fatal[] = {
    {{.kind = FS_RECORD_KINDS}, FARSIDE_ERR_PEER_FAILED, .words = "rank 1"},
    {{FS_RECORD_PUT, .bytes = 1 << 20}, FARSIDE_ERR_PEER_FAILED, .words = "rank 1"},
    {{FS_RECORD_BIND, .bytes = 8}, FARSIDE_ERR_PEER_FAILED, .words = "rank 1"},
    {{FS_RECORD_REPLY, .bytes = 8}, FARSIDE_ERR_PEER_FAILED, .words = "rank 1"},
    {{FS_RECORD_DESCRIPTION, .bytes = 8}, FARSIDE_ERR_PEER_FAILED, .words = "rank 1"},
    {{FS_RECORD_GAP, .bytes = 16}, FARSIDE_ERR_PEER_FAILED, .words = "rank 1"},
};

static const attack_t *attack;
static const int64_t zeros[WORDS], ones[2] = {1, 1};

static void forge(farside_win_t *win)
{
    fs_link_t *link = fs_link_at(win, 1);
    size_t bytes = fs_min((int64_t)fs_record_body_bytes(&attack->record), 1024);
    char *body = fs_link_append(link, attack->record, bytes);
    REQUIRE(body);
    memset(body, 0x55, bytes);
    if (attack->record.slot && fs_record_has_data(attack->record.kind))
        memcpy(body, &attack->placement, sizeof attack->placement);
    fs_link_mark_dirty(link);
}

static void suffer_attack(rank_t *self)
{
    bool is_fatal = attack->status == FARSIDE_ERR_PEER_FAILED;
    window_t window = window_open(self, WORDS, 0);
    if (self->rank == 0) {
        farside_type_t *type = strided(2, 1, 2);
        assert_ok(farside_win_lock(window.win, FARSIDE_LOCK_SHARED, 1, 0));
        assert_ok(farside_put(window.win, zeros, 2, INT64, 1, 0, 1, type));
        assert_ok(farside_win_flush(window.win, 1));
        forge(window.win);
        if (is_fatal)
            assert_ok(farside_put_bytes(window.win, ones, sizeof ones, 1, 0));
        assert_fails(farside_win_flush(window.win, 1), attack->status, attack->words);
        int64_t fetched[2] = {1, 1};
        if (!is_fatal) {
            assert_ok(farside_get(window.win, fetched, 2, INT64, 1, 0, 1, type));
            assert_ok(farside_win_flush(window.win, 1));
            assert_memory_equal(fetched, zeros, sizeof fetched);
        }
        assert_int_equal(farside_win_unlock(window.win, 1) != FARSIDE_OK, is_fatal);
        farside_type_free(type);
    }
    barrier(self);
    assert_memory_equal(window.words, zeros, BYTES);
    assert_int_equal(farside_win_free(window.win) != FARSIDE_OK, is_fatal);
    untracked_free(window.words);
}

static void a_bad_record_is_refused(void **state)
{
    (void)state;
    for (attack = refused; attack < refused + FS_COUNT_OF(refused); attack++) {
        cluster_reset(TCP, FAKE_RANDOM);
        cluster_run(2, suffer_attack);
    }
}

static void a_senseless_record_ends_the_connection(void **state)
{
    (void)state;
    for (attack = fatal; attack < fatal + FS_COUNT_OF(fatal); attack++) {
        cluster_reset(TCP, FAKE_RANDOM);
        cluster_run(2, suffer_attack);
    }
}

static void aim_at_freed_window(rank_t *self)
{
    static uint64_t freed;
    window_t window = window_open(self, WORDS, 0);
    if (self->rank == 1)
        freed = window.win->handle;
    window_close(&window);
    window = window_open(self, WORDS, 0);
    if (self->rank == 0) {
        fs_link_t *link;
        assert_ok(fs_link_find(window.win, 1, &link));
        assert_int_not_equal(link->remote_window, freed);
        link->remote_window = freed;
        assert_ok(farside_win_lock(window.win, FARSIDE_LOCK_SHARED, 1, FARSIDE_MODE_NOCHECK));
        assert_ok(farside_put_bytes(window.win, ones, sizeof ones, 1, 0));
        assert_fails(farside_win_unlock(window.win, 1), PROTOCOL, "rank 1 has no such window");
        fake_worker_cut(self->worker);
    }
    barrier(self);
    assert_memory_equal(window.words, zeros, BYTES);
    assert_int_not_equal(farside_win_free(window.win), FARSIDE_OK);
    untracked_free(window.words);
}

static void a_frame_for_a_freed_window_misses_its_successor(void **state)
{
    (void)state;
    cluster_reset(TCP, FAKE_RANDOM);
    cluster_run(2, aim_at_freed_window);
}

static int (*honest_allgather)(void *arg, const void *mine, void *all, size_t bytes);

/* Each rank hears the other speak the next version. */
static int gather_other_version(void *arg, const void *mine, void *all, size_t bytes)
{
    int error = honest_allgather(arg, mine, all, bytes);
    ((uint8_t *)all)[!((rank_t *)arg)->rank * bytes]++;
    return error;
}

static void meet_other_version(rank_t *self)
{
    farside_group_t group = self->group;
    honest_allgather = group.allgather;
    group.allgather = gather_other_version;
    farside_win_t *win;
    assert_fails(farside_win_create_dynamic(self->context, &group, NULL, &win), PROTOCOL,
                 "speaks protocol version");
    window_t window = window_open(self, WORDS, 0);
    window_close(&window);
}

static bool raise_version(struct ucp_worker *from, uint64_t to, void *payload, size_t bytes)
{
    (void)to;
    fs_envelope_t envelope;
    REQUIRE(bytes >= sizeof envelope);
    memcpy(&envelope, payload, sizeof envelope);
    envelope.protocol += from == ranks[0].worker;
    memcpy(payload, &envelope, sizeof envelope);
    return true;
}

static void send_other_version(rank_t *self)
{
    window_t window = window_open(self, WORDS, 0);
    assert_ok(farside_win_fence(window.win, 0));
    serve(self, 20);
    barrier(self);
    fake_ucp.tap = raise_version;
    if (self->rank == 0)
        assert_ok(farside_put_bytes(window.win, ones, sizeof ones, 1, 0));
    farside_status_t status = farside_win_fence(window.win, 0);
    if (self->rank == 1)
        assert_fails(status, PROTOCOL, "speaks protocol version");
    assert_memory_equal(window.words, zeros, BYTES);
    assert_int_not_equal(farside_win_free(window.win), FARSIDE_OK);
    untracked_free(window.words);
}

static void another_protocol_version_is_named(void **state)
{
    (void)state;
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(2, meet_other_version);
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(2, send_other_version);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_record_is_refused),
        cmocka_unit_test(a_senseless_record_ends_the_connection),
        cmocka_unit_test(a_frame_for_a_freed_window_misses_its_successor),
        cmocka_unit_test(another_protocol_version_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
