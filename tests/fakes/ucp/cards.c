/*
 * A host's cards. One acknowledges a put or a message before the processors can see it, which is
 * all that UCT's local flush waits for. What comes through one card appears in order, but for
 * puts under relaxed ordering.
 */
#include <string.h>

#include "allocations.h"
#include "internal.h"

typedef struct card {
    fs_list_t posted; /* letters, oldest first */
    int64_t busy_until;
} card_t;

static card_t *cards;

void fake_cards_start(int hosts)
{
    cards = untracked_alloc((uint64_t)hosts * FAKE_CARDS * sizeof *cards);
    for (int i = 0; i < hosts * FAKE_CARDS; i++)
        fs_list_init(&cards[i].posted);
}

int64_t fake_card_send(int host, int index, size_t bytes, int64_t start)
{
    const fake_network_t *network = fake_ucp.network;
    card_t *card = &cards[host * FAKE_CARDS + index];
    int64_t time = fs_max(network->gap, (int64_t)bytes * 1000 / network->bytes_per_microsecond);
    return card->busy_until = fs_max(card->busy_until, start) + time;
}

static void land(letter_t *letter)
{
    event_cancel(&letter->landing);
    fs_list_remove(&letter->node);
    if (!letter->to) {
        fake_wire_receive(letter);
        return;
    }
    memcpy(letter->to, letter->payload + letter->skew, letter->bytes);
    fake_delete(letter);
}

static void land_up_to(event_t *landing)
{
    const letter_t *last = FS_CONTAINER_OF(landing, letter_t, landing);
    fs_list_t *posted = last->queue;
    for (bool done = false; !done;) {
        letter_t *letter = FS_CONTAINER_OF(posted->next, letter_t, node);
        done = letter == last;
        land(letter);
    }
}

static void land_alone(event_t *landing)
{
    land(FS_CONTAINER_OF(landing, letter_t, landing));
}

/* Even relaxed ordering keeps the writes to one place in order. */
static bool may_pass(const letter_t *letter)
{
    enum { MOST_PASSED = 16 };
    int passed = 0;
    FS_LIST_EACH (node, letter->queue) {
        const letter_t *earlier = FS_CONTAINER_OF(node, letter_t, node);
        if (++passed > MOST_PASSED || (earlier->to && earlier->to < letter->to + letter->bytes &&
                                       letter->to < earlier->to + earlier->bytes))
            return false;
    }
    return true;
}

void fake_card_post(int host, int card, letter_t *letter, int64_t lag)
{
    letter->queue = &cards[host * FAKE_CARDS + card].posted;
    letter->landing.run = letter->may_pass && may_pass(letter) ? land_alone : land_up_to;
    fs_list_append(letter->queue, &letter->node);
    if (lag)
        event_schedule(&letter->landing, virtual_now + lag);
    else
        letter->landing.run(&letter->landing);
}

void fake_card_drain(int host, int card)
{
    fs_list_t *posted = &cards[host * FAKE_CARDS + card].posted;
    if (!fs_list_empty(posted))
        land_up_to(&FS_CONTAINER_OF(posted->previous, letter_t, node)->landing);
}
