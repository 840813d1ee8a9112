#include "rma/window/bootstrap.h"

#include <string.h>

#include "base/map.h"
#include "base/sized.h"
#include "net/frame.h"

enum { CAUSE_BYTES = 256 };

/* It has the size of a brief, and its status in the same place. */
typedef struct ballot {
    uint8_t protocol;
    uint8_t status;
    uint8_t unused[6];
    char vote[FS_VOTE_BYTES];
} ballot_t;

_Static_assert(sizeof(ballot_t) == sizeof(fs_brief_t), "ballots are gathered where briefs were");

farside_status_t fs_group_read(farside_group_t *group, const farside_group_t *given)
{
    if (!given)
        return FS_NULL_ARGUMENT("group");
    farside_status_t status = fs_sized_read(group, sizeof *group, given, "group");
    if (status != FARSIDE_OK)
        return status;
    if (group->rank < 0 || group->rank >= group->size)
        return FS_FAIL(FARSIDE_ERR_ARG, "there is no rank %d in a group of %d", group->rank,
                       group->size);
    return group->allgather ? FARSIDE_OK : FS_NULL_ARGUMENT("group's allgather");
}

farside_status_t fs_meeting_open(fs_meeting_t *meeting, farside_context_t *context,
                                 const farside_group_t *group, farside_flavor_t flavor)
{
    bool eager = group->size <= context->settings.eager_ranks || flavor == FARSIDE_FLAVOR_SHARED;
    meeting->context = context;
    meeting->group = group;
    meeting->member_bytes = eager ? sizeof(fs_member_t) : sizeof(fs_brief_t);
    size_t bytes = (size_t)group->size * meeting->member_bytes;
    meeting->gathered = bytes <= sizeof meeting->room ? meeting->room : malloc(bytes);
    if (!meeting->gathered)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to hear from %d ranks", group->size);
    return FARSIDE_OK;
}

void fs_meeting_close(fs_meeting_t *meeting)
{
    if (meeting->gathered != meeting->room)
        free(meeting->gathered);
}

static farside_status_t gather(fs_meeting_t *meeting, const void *mine, void *all, size_t bytes)
{
    const farside_group_t *group = meeting->group;
    fs_frames_send_all(&meeting->context->net);
    fs_context_unlock(meeting->context);
    int error = group->allgather(group->arg, mine, all, bytes);
    fs_context_lock(meeting->context);
    if (error)
        return FS_FAIL(FARSIDE_ERR_HOST, "the host's allgather failed on rank %d (%d)", group->rank,
                       error);
    return FARSIDE_OK;
}

/* In pieces, so that it needs no memory beyond what is there. */
static FS_COLD farside_status_t share_cause(fs_meeting_t *meeting, int rank,
                                            farside_status_t status, const char *own_cause)
{
    char cause[CAUSE_BYTES + 1] = "";
    for (size_t at = 0; at < CAUSE_BYTES && strlen(cause) == at; at += sizeof(fs_brief_t)) {
        if (gather(meeting, own_cause + at, meeting->gathered, sizeof(fs_brief_t)) != FARSIDE_OK)
            return FARSIDE_ERR_HOST;
        memcpy(cause + at, meeting->gathered + (size_t)rank * sizeof(fs_brief_t),
               sizeof(fs_brief_t));
    }
    return FS_FAIL(status, "on rank %d: %s", rank, cause);
}

/* Gathers entries that start like a ballot. The lowest rank that has failed speaks for all. */
static farside_status_t gather_outcomes(fs_meeting_t *meeting, farside_status_t status, void *mine,
                                        size_t bytes)
{
    char own_cause[CAUSE_BYTES] = "";
    if (status != FARSIDE_OK)
        memcpy(own_cause, farside_last_error(), strnlen(farside_last_error(), CAUSE_BYTES));
    memcpy(mine, (uint8_t[]){FS_PROTOCOL, (uint8_t)status}, 2);
    farside_status_t gathered = gather(meeting, mine, meeting->gathered, bytes);
    if (gathered != FARSIDE_OK)
        return gathered;
    int failed = -1;
    for (int rank = meeting->group->size - 1; rank >= 0; rank--) {
        const uint8_t *entry = (uint8_t *)meeting->gathered + (size_t)rank * bytes;
        if (entry[offsetof(ballot_t, protocol)] != FS_PROTOCOL)
            return FS_FAIL(FARSIDE_ERR_PROTOCOL,
                           "rank %d speaks protocol version %d, and this library version %d", rank,
                           entry[offsetof(ballot_t, protocol)], FS_PROTOCOL);
        if (entry[offsetof(ballot_t, status)] != FARSIDE_OK) {
            failed = rank;
            status = entry[offsetof(ballot_t, status)];
        }
    }
    return failed < 0 ? status : share_cause(meeting, failed, status, own_cause);
}

farside_status_t fs_meeting_agree(fs_meeting_t *meeting, farside_status_t status, const void *vote)
{
    ballot_t ballot = {0};
    if (vote)
        memcpy(ballot.vote, vote, sizeof ballot.vote);
    return gather_outcomes(meeting, status, &ballot, sizeof ballot);
}

void fs_meeting_read_vote(const fs_meeting_t *meeting, int rank, void *vote)
{
    memcpy(vote, meeting->gathered + (size_t)rank * sizeof(ballot_t) + offsetof(ballot_t, vote),
           FS_VOTE_BYTES);
}

static uint64_t group_key(const farside_win_t *win)
{
    return (uint64_t)win->size << 32 | (uint64_t)win->rank;
}

static void describe_self(const farside_win_t *win, fs_member_t *own, bool eager)
{
    farside_context_t *context = win->context;
    const fs_exposure_t *exposure = &win->exposure;
    bool registers = fs_context_registers(context) && win->flavor != FARSIDE_FLAVOR_SHARED;
    unsigned flags = registers ? FS_BRIEF_REGISTERS : 0;
    if (registers && (win->hints & FARSIDE_HINT_WORD_ATOMICS) && !exposure->device &&
        win->flavor != FARSIDE_FLAVOR_DYNAMIC)
        flags |= FS_BRIEF_WORD_ATOMICS;
    if (win->hints & FARSIDE_HINT_SHARED_NONCONTIG)
        flags |= FS_BRIEF_NONCONTIG;
    if (eager && fs_exposure_describe(win, exposure, (char *)own + sizeof own->brief,
                                      FS_INLINE_DESCRIPTION) <= FS_INLINE_DESCRIPTION)
        flags |= FS_BRIEF_DESCRIBED;
    own->brief = (fs_brief_t){
        .flavor = (uint8_t)win->flavor,
        .flags = (uint8_t)flags,
        .card_bytes = context->net.card->bytes,
        .context = context->net.card->id,
        .window = win->handle,
        .known_group = (uintptr_t)fs_map_find(&context->known_groups, group_key(win)),
    };
}

/* What the briefs add up to, which is the same on all ranks. */
typedef struct census {
    uint64_t group; /* never zero */
    bool cards_known;
    size_t largest_card;
} census_t;

static farside_status_t take_census(farside_win_t *win, census_t *census)
{
    unsigned of_all = ~0U;
    unsigned of_any = 0;
    *census = (census_t){.cards_known = true};
    const fs_brief_t *first = &fs_member_of(win, 0)->brief;
    for (int rank = 0; rank < win->size; rank++) {
        const fs_brief_t *brief = &fs_member_of(win, rank)->brief;
        if (brief->flavor != first->flavor)
            return FS_FAIL(FARSIDE_ERR_FLAVOR, "ranks 0 and %d make different flavours of window",
                           rank);
        of_all &= brief->flags;
        of_any |= brief->flags;
        uint64_t card[] = {brief->context, brief->card_bytes};
        census->group = fs_hash(census->group, card, sizeof card) | 1;
        census->cards_known &= brief->known_group == first->known_group;
        census->largest_card = (size_t)fs_max((int64_t)census->largest_card, brief->card_bytes);
    }
    census->cards_known &= first->known_group == census->group;
    win->uses_rdma = of_any & FS_BRIEF_REGISTERS;
    win->word_atomics = of_all & FS_BRIEF_WORD_ATOMICS;
    if (!(of_all & FS_BRIEF_NONCONTIG))
        win->hints &= ~(uint64_t)FARSIDE_HINT_SHARED_NONCONTIG;
    return FARSIDE_OK;
}

static farside_status_t meet_all(farside_win_t *win, const char *cards, size_t stride)
{
    for (int rank = 0; rank < win->size; rank++) {
        fs_peer_t *peer;
        farside_status_t status =
            fs_peer_meet(&win->context->net, cards + (size_t)rank * stride, stride, &peer);
        if (status != FARSIDE_OK)
            return FS_FAIL(status, "the address of rank %d: %s", rank, farside_last_error());
    }
    return FARSIDE_OK;
}

fs_peer_t *fs_member_peer(const farside_win_t *win, int rank)
{
    const fs_brief_t *brief = &fs_member_of(win, rank)->brief;
    fs_peer_t *peer = fs_peer_find(&win->context->net, brief->context);
    return peer && (peer->address || brief->card_bytes <= sizeof(fs_card_t)) ? peer : NULL;
}

/* What some rank still needs. */
typedef struct needs {
    uint32_t card_bytes; /* of the largest card */
    bool cards;
    bool workers;
    char unused[FS_VOTE_BYTES - sizeof(uint32_t) - 2];
} needs_t;

static farside_status_t agree_on_needs(fs_meeting_t *meeting, const farside_win_t *win,
                                       farside_status_t status, needs_t *needs)
{
    *needs = (needs_t){.card_bytes = win->context->net.card->bytes};
    for (int rank = 0; rank < win->size; rank++) {
        const fs_peer_t *peer = fs_member_peer(win, rank);
        needs->cards |= !peer;
        needs->workers |= peer && fs_peer_lacks_worker(peer);
    }
    status = fs_meeting_agree(meeting, status, needs);
    for (int rank = 0; rank < win->size && status == FARSIDE_OK; rank++) {
        needs_t theirs;
        fs_meeting_read_vote(meeting, rank, &theirs);
        needs->card_bytes = (uint32_t)fs_max(needs->card_bytes, theirs.card_bytes);
        needs->cards |= theirs.cards;
        needs->workers |= theirs.workers;
    }
    return status;
}

/* Another thread may have started the worker since the stride was agreed. */
static void write_own_card(const fs_net_t *net, char *to, size_t stride)
{
    fs_card_t card = *net->card;
    card.bytes = card.bytes <= stride ? card.bytes : sizeof card;
    memset(to, 0, stride);
    memcpy(mempcpy(to, &card, sizeof card), net->card + 1, card.bytes - sizeof card);
}

static farside_status_t exchange_cards(fs_meeting_t *meeting, farside_win_t *win, size_t stride,
                                       needs_t *needs)
{
    char *cards = malloc(((size_t)win->size + 1) * stride);
    farside_status_t status = agree_on_needs(
        meeting, win,
        cards ? FARSIDE_OK : FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for addresses"), needs);
    if (status == FARSIDE_OK && cards && (needs->cards || needs->workers)) {
        char *own = cards + (size_t)win->size * stride;
        write_own_card(&win->context->net, own, stride);
        status = gather(meeting, own, cards, stride);
        if (status == FARSIDE_OK)
            status = agree_on_needs(meeting, win, meet_all(win, cards, stride), needs);
    }
    free(cards);
    return status;
}

/* Workers start only if some pair of ranks has no ring, and then the cards go round again. */
static farside_status_t connect_group(fs_meeting_t *meeting, farside_win_t *win, size_t stride)
{
    needs_t needs;
    farside_status_t status = exchange_cards(meeting, win, stride, &needs);
    if (status != FARSIDE_OK || !needs.workers)
        return status;
    status = agree_on_needs(meeting, win, fs_net_start_worker(&win->context->net), &needs);
    return status == FARSIDE_OK ? exchange_cards(meeting, win, needs.card_bytes, &needs) : status;
}

farside_status_t fs_meeting_introduce(fs_meeting_t *meeting, farside_win_t *win,
                                      farside_status_t status)
{
    fs_member_t own = {0};
    bool ready = status == FARSIDE_OK;
    if (ready)
        describe_self(win, &own, meeting->member_bytes == sizeof own);
    status = gather_outcomes(meeting, status, &own, meeting->member_bytes);
    if (status != FARSIDE_OK || !ready)
        return status;
    memcpy(win->members, meeting->gathered, (size_t)win->size * win->member_bytes);
    win->met = true;
    census_t census;
    status = take_census(win, &census);
    if (status != FARSIDE_OK || census.cards_known || win->group.lookup || win->size == 1)
        return status;
    status = connect_group(meeting, win, census.largest_card);
    fs_map_t *known = &win->context->known_groups;
    if (status == FARSIDE_OK && fs_map_reserve(known) == FARSIDE_OK)
        fs_map_add(known, group_key(win), (void *)(uintptr_t)census.group);
    return status;
}
