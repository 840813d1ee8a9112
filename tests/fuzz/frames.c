/* Whatever a peer sends, a rank touches only what it exposes, leaks nothing, and can finish. */
#include <sys/mman.h>

#include "frames.h"
#include "phantoms.h"
#include "rma/core/context.h"

static const uint8_t *input, *input_end;
static char *exposed;

static void send_frames(rank_t *self)
{
    uint16_t length;
    for (const uint8_t *at = input + 1; input_end - at >= (ptrdiff_t)sizeof length;) {
        memcpy(&length, at, sizeof length);
        at += sizeof length;
        size_t bytes = fs_min(length, input_end - at);
        phantom_send(1, at, bytes);
        at += bytes;
        serve(self, 2);
    }
}

static farside_win_t *open_window(rank_t *self)
{
    farside_win_t *win;
    if (*input & INPUT_DYNAMIC) {
        assert_ok(farside_win_create_dynamic(self->context, &self->group, NULL, &win));
        assert_ok(farside_win_attach(win, exposed, EXPOSED_BYTES / 2));
        assert_ok(farside_win_attach(win, exposed + EXPOSED_BYTES / 2, EXPOSED_BYTES / 2));
    } else {
        assert_ok(
            farside_win_create(self->context, &self->group, exposed, EXPOSED_BYTES, 8, NULL, &win));
    }
    return win;
}

static void suffer(rank_t *self)
{
    phantoms_surround(self, 2);
    farside_win_t *win = open_window(self);
    farside_type_t *spread = strided(ASKED_BYTES / 8, 1, 2);
    char plain[ASKED_BYTES], scattered[2 * ASKED_BYTES - 8];
    assert_ok(farside_win_lock(win, FARSIDE_LOCK_SHARED, 1, 0));
    assert_ok(farside_put_bytes(win, exposed, 8, 1, 0));
    assert_ok(farside_win_flush(win, 1));
    if (*input & INPUT_ASKS) {
        assert_ok(farside_get_bytes(win, plain, ASKED_BYTES, 1, 0));
        assert_ok(farside_get(win, scattered, 1, spread, 1, 0, ASKED_BYTES, BYTE));
    }
    if (*input & INPUT_POSTED)
        assert_ok(farside_win_post(win, (int[]){1}, 1, 0));

    send_frames(self);

    /* The peer may have stopped at any point, so the waits below end with its failure. */
    fake_worker_cut(self->context->net.ucx.worker);
    farside_win_unlock(win, 1);
    if (*input & INPUT_POSTED)
        farside_win_wait(win);
    assert_int_not_equal(farside_win_free(win), FARSIDE_ERR_SYNC);
    farside_type_free(spread);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!exposed) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        exposed = mmap((void *)EXPOSED_ADDRESS, EXPOSED_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        REQUIRE(exposed != MAP_FAILED);
    }
    if (size == 0)
        return 0;
    input = data;
    input_end = data + size;
    memset(exposed, 0, EXPOSED_BYTES);
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(1, suffer);
    return 0;
}
