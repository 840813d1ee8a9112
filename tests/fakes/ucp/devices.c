/*
 * What cards do to device memory. A put stays in its card, even once it is acknowledged, until
 * a read goes through that card. Some devices then still keep it from their own work.
 */
#include <string.h>

#include "internal.h"

typedef struct posted {
    fs_list_t node;
    char *to;
    size_t bytes;
    char data[];
} posted_t;

static fs_list_t posted[FAKE_CARDS] = {{&posted[0], &posted[0]}, {&posted[1], &posted[1]}};
static fs_list_t held = {&held, &held};

bool fake_is_on_device(const void *address)
{
    return fake_ucp.device_view && fake_ucp.device_view(address, 1);
}

static void *bytes_behind(const void *address, size_t bytes)
{
    if (!fake_is_on_device(address))
        return (void *)address;
    void *view = fake_ucp.device_view(address, bytes);
    EXPECT(view && fake_ucp.cards_reach_devices, "a card cannot reach this device memory");
    return view;
}

static void show(fs_list_t *writes)
{
    for (fs_list_t *node; (node = fs_list_pop(writes));) {
        const posted_t *write = FS_CONTAINER_OF(node, posted_t, node);
        memcpy(write->to, write->data, write->bytes);
        fake_delete(node);
    }
}

static void drain(int card)
{
    for (fs_list_t *node; fake_ucp.device_holds_writes && (node = fs_list_pop(&posted[card]));)
        fs_list_append(&held, node);
    show(&posted[card]);
}

void fake_ucp_flush_writes(void)
{
    show(&held);
}

static void carry(ucp_context_h context, void *to, const void *from, size_t bytes, bool is_get)
{
    char *target = bytes_behind(to, bytes);
    from = bytes_behind(from, bytes);
    bool has_two = fake_ucp.second_resource && !fake_ucp.second_card_is_blind;
    int card = context->card >= 0
                   ? context->card
                   : has_two && fake_ucp.device_writes[0] > fake_ucp.device_writes[1];
    fake_ucp.device_writes[card] += target != to;
    if (target == to || (is_get && fake_ucp.device_orders_writes)) {
        memmove(target, from, bytes);
        return;
    }
    posted_t *write = fake_new(sizeof *write + bytes);
    *write = (posted_t){.to = target, .bytes = bytes};
    memcpy(write->data, from, bytes);
    fs_list_append(&posted[card], &write->node);
}

void fake_card_write(ucp_context_h context, void *to, const void *from, size_t bytes)
{
    carry(context, to, from, bytes, false);
}

/* Where it may choose, UCX reads through the first card. */
void fake_card_read(ucp_context_h context, void *to, const void *from, size_t bytes)
{
    int card = context->card >= 0 ? context->card : 0;
    if (fake_is_on_device(from)) {
        fake_ucp.device_reads[card]++;
        drain(card);
    }
    carry(context, to, from, bytes, true);
}
