/*
 * Telling each sender where its block goes. An allgather would give every rank the layouts of all
 * pairs, so they travel through a short-lived window, between ranks that exchange something.
 *
 * That window holds one offer from each rank, then the encodings of this rank's receive layouts.
 */
#include "rma/exchange/plan.h"

#include <farside/transfer.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What a receiver expects of one sender. All zero: nothing. */
typedef struct offer {
    int64_t bytes;
    int64_t encoding_at; /* in the receiver's window */
    int64_t encoding_bytes;
    int64_t address; /* of its first block */
} offer_t;

/* This rank's dealings with one peer. */
typedef struct deal {
    farside_type_t *wanted; /* the receive block, from the start of the plan's window */
    const void *encoding;
    offer_t offer;
    void *fetched; /* the encoding that the peer offered */
} deal_t;

static farside_status_t draft_offers(const farside_exchange_t *plan, deal_t *deals,
                                     int64_t *window_bytes)
{
    int64_t at = plan->size * (int64_t)sizeof(offer_t), shift = -plan->receive_lower;
    for (int rank = 0; rank < plan->size; rank++) {
        deal_t *deal = &deals[rank];
        const farside_type_t *block = plan->peers[rank].receive;
        if (!block)
            continue;
        farside_status_t status = farside_type_indexed_block(1, 1, &shift, block, &deal->wanted);
        if (status != FARSIDE_OK)
            return status;
        size_t bytes;
        deal->encoding = fs_type_encoding(deal->wanted, &bytes);
        deal->offer = (offer_t){block->size, at, (int64_t)bytes,
                                (int64_t)(uintptr_t)fs_offset(plan->receive, plan->receive_lower)};
        at += (int64_t)bytes;
    }
    *window_bytes = at;
    return FARSIDE_OK;
}

static void publish(const farside_exchange_t *plan, const deal_t *deals, void *memory)
{
    memset(memory, 0, plan->size * sizeof(offer_t));
    for (const deal_t *deal = deals; deal < deals + plan->size; deal++)
        if (deal->wanted)
            memcpy((char *)memory + deal->offer.encoding_at, deal->encoding,
                   deal->offer.encoding_bytes);
}

static farside_status_t send_offers(const farside_exchange_t *plan, const deal_t *deals,
                                    farside_win_t *win)
{
    farside_status_t status = FARSIDE_OK;
    for (int rank = 0; rank < plan->size && status == FARSIDE_OK; rank++)
        if (deals[rank].wanted)
            status = farside_put_bytes(win, &deals[rank].offer, sizeof(offer_t), rank,
                                       plan->rank * (int64_t)sizeof(offer_t));
    return status;
}

static farside_status_t accept_offer(farside_exchange_t *plan, int rank, const offer_t *offer,
                                     deal_t *deal, farside_win_t *win)
{
    int64_t bytes = fs_block_bytes(plan->peers[rank].send);
    if (bytes != offer->bytes)
        return FS_FAIL(FARSIDE_ERR_SIZE,
                       "it sends %" PRId64 " bytes to rank %d, which expects %" PRId64, bytes, rank,
                       offer->bytes);
    if (bytes == 0)
        return FARSIDE_OK;
    plan->peers[rank].disp = offer->address;
    deal->fetched = malloc(offer->encoding_bytes);
    if (!deal->fetched)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a layout of %" PRId64 " bytes",
                       offer->encoding_bytes);
    return farside_get_bytes(win, deal->fetched, offer->encoding_bytes, rank, offer->encoding_at);
}

/* A rank goes through every fence whatever fails, because the others wait for it there. */
static void trade(farside_exchange_t *plan, deal_t *deals, farside_win_t *win,
                  const offer_t *offers, fs_fault_t *fault)
{
    fs_fault_keep(fault, farside_win_fence(win, FARSIDE_MODE_NOPRECEDE));
    fs_fault_keep(fault, send_offers(plan, deals, win));
    fs_fault_keep(fault, farside_win_fence(win, 0));
    for (int rank = 0; rank < plan->size && fault->status == FARSIDE_OK; rank++)
        fs_fault_keep(fault, accept_offer(plan, rank, &offers[rank], &deals[rank], win));
    fs_fault_keep(fault, farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    for (int rank = 0; rank < plan->size && fault->status == FARSIDE_OK; rank++)
        if (deals[rank].fetched)
            fs_fault_keep(fault, fs_type_decode(deals[rank].fetched, offers[rank].encoding_bytes,
                                                &plan->peers[rank].target));
}

static farside_status_t trade_in_window(farside_exchange_t *plan, fs_vote_t *vote, deal_t *deals,
                                        int64_t window_bytes)
{
    farside_win_options_t options = {.struct_size = sizeof(options),
                                     .hints = FARSIDE_HINT_HOST_ORIGINS};
    farside_win_t *win;
    void *memory;
    farside_status_t status =
        farside_win_allocate(plan->context, vote->group, window_bytes, 1, &options, &memory, &win);
    if (status != FARSIDE_OK)
        return status;
    fs_fault_t fault = {0};
    publish(plan, deals, memory);
    trade(plan, deals, win, memory, &fault);
    fs_fault_keep(&fault, farside_win_free(win));
    return fs_vote_agree(vote, fs_fault_take(&fault), NULL);
}

farside_status_t fs_exchange_match(farside_exchange_t *plan, fs_vote_t *vote)
{
    deal_t *deals = calloc(plan->size, sizeof(*deals));
    if (!deals)
        return fs_vote_agree(
            vote, FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to match %d blocks", plan->size), NULL);
    int64_t window_bytes = 0;
    farside_status_t status = fs_vote_agree(vote, draft_offers(plan, deals, &window_bytes), NULL);
    if (status == FARSIDE_OK)
        status = trade_in_window(plan, vote, deals, window_bytes);
    for (int rank = 0; rank < plan->size; rank++) {
        farside_type_free(deals[rank].wanted);
        free(deals[rank].fetched);
    }
    free(deals);
    return status;
}
