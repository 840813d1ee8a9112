/* Each operation on each element, against the naive model. */
#include "support/element.h"
#include "support/harness.h"
#include "support/shape.h"

/* More than a vector loop's body, with a tail. */
enum { COUNT = 67, ROOM = 4 * KIB };

static void check_elements(farside_element_t element, const shape_t *shape, const void *memory,
                           const void *wanted)
{
    uint8_t packed[ROOM];
    shape_pack(shape, memory, packed);
    CHECK_EQ(elements_agree(element, packed, wanted, shape->count), shape->count);
}

static void apply(const window_t *w, farside_element_t element, farside_op_t op, int64_t count,
                  const void *origin, void *result, int64_t disp)
{
    const farside_type_t *type = farside_type_of(element);
    if (count == 1)
        OK(farside_fetch_and_op(w->win, origin, result, element, world.next, disp, op));
    else
        OK(farside_get_accumulate(w->win, origin, count, type, result, count, type, world.next,
                                  disp, count, type, op));
}

/* Replaces, combines, combines and fetches, and fetches: the order must hold without a flush. */
static void try_pair(const window_t *w, random_t *random, farside_element_t element,
                     farside_op_t op, int64_t count, int skew)
{
    const farside_type_t *type = farside_type_of(element);
    shape_t shape = shape_plain(element, count);
    uint8_t packed[3][ROOM], sent[3][ROOM] = {0}, fetched[2][ROOM] = {0};
    int64_t disp = w->at[world.next] + skew;
    check_note("element %d, op %d, count %d, skew %d", element, op, (int)count, skew);
    for (int i = 0; i < 3; i++) {
        elements_randomize(random, element, packed[i], count);
        shape_unpack(&shape, sent[i] + skew, packed[i]);
    }
    OK(farside_accumulate(w->win, sent[0] + skew, count, type, world.next, disp, count, type,
                          FARSIDE_OP_REPLACE));
    if (op != FARSIDE_OP_NO_OP)
        OK(farside_accumulate(w->win, sent[1] + skew, count, type, world.next, disp, count, type,
                              op));
    apply(w, element, op, count, sent[2] + skew, fetched[0] + skew, disp);
    apply(w, element, FARSIDE_OP_NO_OP, count, NULL, fetched[1] + skew, disp);
    OK(farside_win_flush(w->win, world.next));
    for (int i = 0; i < 2; i++) {
        elements_combine(element, op, packed[0], packed[i + 1], count);
        check_elements(element, &shape, fetched[i] + skew, packed[0]);
    }
    shape_free(&shape);
}

static void each_operation_on_each_element(void)
{
    window_t w = open_locked(ROOM);
    random_t random = random_stream(world.seed, world.rank);
    for (int element = FIRST_ELEMENT; element < ELEMENT_END; element++)
        for (int op = 0; op < OP_END; op++)
            for (int form = 0; form < 4 && element_takes(element, op); form++)
                try_pair(&w, &random, element, op, form & 1 ? COUNT : 1, form & 2 ? 3 : 0);
    close_locked(&w);
}

static void undefined_pairs_are_refused(void)
{
    window_t w = open_locked(64);
    uint8_t *ones = filled(64, 1), result[64];
    int64_t at = w.at[world.next];
    for (int element = FIRST_ELEMENT; element < ELEMENT_END; element++)
        for (int op = 0; op < OP_END; op++) {
            const farside_type_t *type = farside_type_of(element);
            if (element_takes(element, op))
                continue;
            check_note("element %d, op %d", element, op);
            FAILS(farside_accumulate(w.win, ones, 1, type, world.next, at, 1, type, op),
                  FARSIDE_ERR_OP, "farside_accumulate");
            FAILS(farside_fetch_and_op(w.win, ones, result, element, world.next, at, op),
                  FARSIDE_ERR_OP, "farside_fetch_and_op");
        }
    settle(&w);
    CHECK_FILLED(w.base, 0, 64);
    close_locked(&w);
    free(ones);
}

static void swap_needs_an_equal_value(void)
{
    window_t w = open_locked(32 * ELEMENT_END);
    for (int element = FIRST_ELEMENT; element < ELEMENT_END; element++) {
        if (element_of(element)->first.kind > LOGICAL || element_of(element)->is_pair)
            continue;
        int64_t bytes = element_bytes(element), disp = w.at[world.next] + 32 * element + 1;
        uint8_t zero[16] = {0}, high[16] = {0}, results[3][17];
        high[bytes - 1] = 1;
        memset(results, 0xee, sizeof results);
        check_note("element %d", element);
        OK(farside_compare_and_swap(w.win, high, high, results[0], element, world.next, disp));
        OK(farside_compare_and_swap(w.win, high, zero, results[1], element, world.next, disp));
        OK(farside_compare_and_swap(w.win, zero, zero, results[2], element, world.next, disp));
        settle(&w);
        for (int i = 0; i < 3; i++) {
            CHECK_SAME(results[i], i == 2 ? high : zero, bytes);
            CHECK_EQ(results[i][bytes], 0xee);
        }
        CHECK_SAME((uint8_t *)w.base + 32 * element + 1, high, bytes);
    }
    close_locked(&w);
}

static void three_different_layouts(void)
{
    enum { WORDS = 120000 };
    window_t w = open_locked(8 * 3 * WORDS);
    int64_t *out = series(2 * WORDS, 0, 1), *old = series(WORDS, -1, 0), at = w.at[world.next];
    farside_type_t *origin = strided(WORDS, 2, WORD), *target = strided(WORDS, 3, WORD);
    farside_type_t *result = strided(WORDS, -1, WORD);
    farside_request_t *first, *second;
    OK(farside_raccumulate(w.win, out, 1, origin, world.next, at, 1, target, FARSIDE_OP_SUM,
                           &first));
    OK(farside_rget_accumulate(w.win, out, 1, origin, old + WORDS - 1, 1, result, world.next, at, 1,
                               target, FARSIDE_OP_SUM, &second));
    OK(farside_request_wait(second));
    CHECK_SERIES(old, WORDS, 2 * (WORDS - 1), -2);
    OK(farside_request_wait(first));
    memset(out, 0xee, 8 * 2 * WORDS);
    settle(&w);
    for (int64_t i = 0; i < 3 * WORDS; i++)
        CHECK_EQ(words_of(&w)[i], i % 3 ? 0 : 4 * (i / 3));
    close_locked(&w);
    OK(farside_type_free(origin));
    OK(farside_type_free(target));
    OK(farside_type_free(result));
    free(out);
    free(old);
}

static void no_data_takes_any_operation(void)
{
    window_t w = open_locked(8);
    for (int element = FIRST_ELEMENT; element < ELEMENT_END; element++)
        for (int op = 0; op < OP_END; op++) {
            const farside_type_t *type = farside_type_of(element);
            OK(farside_accumulate(w.win, NULL, 0, type, world.next, 0, 0, type, op));
            OK(farside_get_accumulate(w.win, NULL, 0, BYTE, NULL, 0, WORD, world.next, 0, 0, type,
                                      op));
        }
    FAILS(farside_accumulate(w.win, NULL, 0, BYTE, world.next, 0, 0, BYTE, (farside_op_t)OP_END),
          FARSIDE_ERR_OP, "farside_accumulate");
    close_locked(&w);
}

static void one_word_is_origin_and_result(void)
{
    for (int hinted = 0; hinted < 2; hinted++) {
        window_t w =
            open_as((window_spec_t){.bytes = 8, .hints = hinted ? FARSIDE_HINT_WORD_ATOMICS : 0});
        int64_t at = w.at[world.next];
        OK(farside_win_lock_all(w.win, 0));
        fetch_word(&w, 10, world.next, 0, FARSIDE_OP_REPLACE);
        int64_t added = 1, swapped = 20, compared = 20;
        OK(farside_fetch_and_op(w.win, &added, &added, FARSIDE_ELEMENT_INT64, world.next, at,
                                FARSIDE_OP_SUM));
        OK(farside_compare_and_swap(w.win, &swapped, &(int64_t){11}, &swapped,
                                    FARSIDE_ELEMENT_INT64, world.next, at));
        OK(farside_compare_and_swap(w.win, &(int64_t){30}, &compared, &compared,
                                    FARSIDE_ELEMENT_INT64, world.next, at));
        settle(&w);
        CHECK(added == 10 && swapped == 11 && compared == 20);
        CHECK_EQ(words_of(&w)[0], 30);
        close_locked(&w);
    }
}

static void overlap_origin_and_result(int64_t words, int64_t shift, int64_t step)
{
    window_t w = open_locked(8 * words);
    int64_t *tens = series(words, 10, 10), *both = series(2 * words, 1, 1), at = w.at[world.next];
    farside_type_t *result = strided(words, step, WORD);
    check_note("%d words, shift %d, step %d", (int)words, (int)shift, (int)step);
    OK(farside_accumulate(w.win, tens, words, WORD, world.next, at, words, WORD, FARSIDE_OP_SUM));
    OK(farside_get_accumulate(w.win, both, words, WORD, both + shift, step == 1 ? words : 1,
                              step == 1 ? WORD : result, world.next, at, words, WORD,
                              FARSIDE_OP_SUM));
    settle(&w);
    CHECK_SERIES(words_of(&w), words, 11, 11);
    for (int64_t i = 0; i < words; i++)
        CHECK_EQ(both[shift + i * step], tens[i]);
    close_locked(&w);
    OK(farside_type_free(result));
    free(tens);
    free(both);
}

static void result_may_overlap_the_origin(void)
{
    for (int64_t words = 4; words < 1000000; words *= 200) {
        overlap_origin_and_result(words, 0, 1);
        overlap_origin_and_result(words, words - 1, 1);
        overlap_origin_and_result(words, words - 1, -1);
    }
}

/* The operations of a hinted window, where the network card may do the work. */
static void hinted_words(void)
{
    static const farside_element_t elements[] = {FARSIDE_ELEMENT_INT32, FARSIDE_ELEMENT_UINT32,
                                                 FARSIDE_ELEMENT_INT64, FARSIDE_ELEMENT_UINT64};
    window_t w = open_as((window_spec_t){.bytes = 64, .hints = FARSIDE_HINT_WORD_ATOMICS});
    random_t random = random_stream(world.seed, world.rank);
    OK(farside_win_lock_all(w.win, 0));
    for (int i = 0; i < COUNT_OF(elements); i++)
        for (int op = 0; op < OP_END; op++)
            for (int word = 0; word < 2 && element_takes(elements[i], op); word++)
                try_pair(&w, &random, elements[i], op, 1, word * (int)element_bytes(elements[i]));
    close_locked(&w);
}

static const case_t cases[] = {
    CASE(each_operation_on_each_element, 2, BOTH_KINDS),
    CASE(undefined_pairs_are_refused, 2, BOTH_KINDS),
    CASE(swap_needs_an_equal_value, 2, EACH_FLAVOR),
    CASE(three_different_layouts, 2, EACH_FLAVOR),
    CASE(no_data_takes_any_operation, 2),
    CASE(one_word_is_origin_and_result, 2, EACH_FLAVOR),
    CASE(result_may_overlap_the_origin, 2, BOTH_KINDS),
    CASE(hinted_words, 2, EACH_FLAVOR),
};
SUITE(accumulate, cases);
