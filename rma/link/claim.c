#include "rma/link/claim.h"

#include "rma/link/card.h"
#include "rma/link/region.h"
#include "rma/link/wait.h"

typedef enum finding { FREE, TAKEN, ASK_THE_HANDLER } finding_t;

static size_t own_claim(const fs_link_t *link, size_t offset)
{
    return fs_claim_offset(fs_link_shape(link), (size_t)link->win->rank) + offset;
}

/* Afterwards, a read sees all that was written before somebody could overlook the claim. */
static void make(fs_link_t *link, bool exclusive)
{
    static const uint8_t yes = true;
    fs_card_t *card = &link->origin.card;
    if (!card->announced[exclusive])
        fs_card_write(link, offsetof(fs_control_t, claimed) + exclusive, &yes);
    card->announced[exclusive] = true;
    card->made = (uint8_t)((card->made | 1) + 1 + exclusive);
    fs_card_write(link, own_claim(link, offsetof(fs_claim_t, made)), &card->made);
    if (fs_rdma_fence(link->peer))
        return;
    fs_card_flush(link);
    fs_card_await(link);
}

void fs_claim_end(fs_link_t *link)
{
    fs_card_t *card = &link->origin.card;
    card->holds = false;
    card->ended = card->made;
    /* Under PCIe's relaxed ordering it could pass puts that the card has acknowledged. */
    fs_rdma_fence(link->peer);
    bool has_left = fs_card_write(link, own_claim(link, offsetof(fs_claim_t, ended)), &card->ended);
    fs_card_flush(link);
    if (!has_left)
        fs_card_await(link);
}

static bool is_taken(const fs_link_t *link, fs_control_t *image, bool exclusive)
{
    const fs_control_shape_t *shape = fs_link_shape(link);
    int self = link->win->rank, other = fs_claims_find(image, shape, exclusive, 0);
    if (other == self)
        other = fs_claims_find(image, shape, exclusive, self + 1);
    /* The handler may not have got to our latest unlock yet. */
    if (other >= 0 || (image->writer && image->writer != fs_holder_of(self, 0)))
        return true;
    return exclusive && (image->handler_readers || fs_lock_has_direct_readers(image, shape));
}

/* Until a writer has made a claim there, a reader needs only the first few words. */
static finding_t look(fs_link_t *link, fs_control_t *image, bool exclusive)
{
    fs_card_t *card = &link->origin.card;
    size_t start = offsetof(fs_control_t, writer);
    for (bool sees_enough = false; !sees_enough;) {
        bool whole = exclusive || card->has_writers;
        size_t end =
            whole ? fs_notes_offset(fs_link_shape(link), 0) : offsetof(fs_control_t, readers);
        if (fs_card_read(link, image, start, end - start) != FARSIDE_OK || image->waiters)
            return ASK_THE_HANDLER;
        card->has_writers |= image->claimed[true];
        sees_enough = whole || !card->has_writers;
    }
    return is_taken(link, image, exclusive) ? TAKEN : FREE;
}

/* A claim that fails holds up others. So where one has, we look before we make the next. */
static bool take(fs_link_t *link, fs_control_t *image, bool exclusive)
{
    fs_card_t *card = &link->origin.card;
    finding_t finding = TAKEN;
    for (int looks = 0; looks < FS_LOOKS_BEFORE_QUEUEING && finding == TAKEN; looks++) {
        finding = card->contended ? look(link, image, exclusive) : FREE;
        if (finding == FREE) {
            make(link, exclusive);
            finding = look(link, image, exclusive);
            if (finding != FREE)
                fs_claim_end(link);
        }
        card->contended = finding != FREE;
    }
    return finding == FREE;
}

/* To notice our death the target needs our address, which a handler cannot ask the host for. */
static bool is_known_to_target(fs_link_t *link)
{
    return !link->win->group.lookup || link->origin.executed ||
           fs_link_ask(link, (fs_record_t){FS_RECORD_QUERY, .op = FS_QUERY_WINDOW}, "its keys",
                       NULL) == FARSIDE_OK;
}

static bool may_claim(fs_link_t *link)
{
    return fs_link_describe(link) == FARSIDE_OK && fs_card_open(link) == FARSIDE_OK &&
           fs_link_has_card(link) && is_known_to_target(link);
}

void fs_claim_try(fs_link_t *link)
{
    fs_origin_t *origin = &link->origin;
    fs_wait_t wait = fs_wait_for_sync(link, "a lock");
    while (origin->card.claiming)
        fs_wait_step(&wait);
    if (origin->gate != FS_GATE_LOCK)
        return;
    origin->card.claiming = true;
    fs_control_t *image =
        may_claim(link)
            ? aligned_alloc(FS_APART,
                            fs_align_up(fs_notes_offset(fs_link_shape(link), 0), FS_APART))
            : NULL;
    origin->card.holds = image && take(link, image, origin->lock == FS_LOCK_EXCLUSIVE);
    /* Meanwhile another thread may have had to send records, behind a request for the lock. */
    if (origin->card.holds && origin->gate != FS_GATE_LOCK)
        fs_claim_end(link);
    else if (origin->card.holds)
        origin->gate = FS_GATE_NONE;
    origin->card.claiming = false;
    free(image);
}
