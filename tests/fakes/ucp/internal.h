#ifndef FS_TESTS_FAKE_UCP_INTERNAL_H
#define FS_TESTS_FAKE_UCP_INTERNAL_H

#include <ucp/api/ucp.h>

#include "base/list.h"
#include "events.h"
#include "fake_ucp.h"

enum {
    FAKE_CARDS = 2,
    FAKE_INBOX_BYTES = 1 << 20 /* what the network holds for a worker that does not poll */
};

typedef struct fake_pin fake_pin_t;

struct ucp_context {
    int workers;
    int registrations;
    int card; /* to which it is confined; otherwise -1 */
    bool new_protocols;
    bool weak_fence;
};

struct ucp_worker {
    ucp_context_h context;
    uint64_t id;
    fs_list_t endpoints;
    fs_list_t operations; /* oldest first */
    fs_list_t inbox;
    size_t inbox_bytes;
    unsigned handler_id;
    ucp_am_recv_callback_t handler;
    void *handler_arg;
    int keys;
    uint64_t fences;
    bool in_callback;
    bool stalled;
    bool cut;
    bool doomed; /* a peer has left it an access to device memory */

    /* On the timed network. */
    int process;
    int event_fd;
    bool armed;
    fs_list_t stirred;  /* endpoints that have something for its progress */
    fs_list_t incoming; /* endpoints that lead here */
};

/* An endpoint has a lane for each of these, which may be the same. */
typedef enum { MESSAGE_LANE, SHORT_PUT_LANE, BULK_LANE, LANES } lane_t;

/* It outlasts its closing, so that a later use is noticed. */
struct ucp_ep {
    fs_list_t node;
    ucp_worker_h worker;
    uint64_t remote_id;
    ucp_err_handler_t on_error; /* no callback: errors are not reported, and operations hang */
    bool failed;
    bool closed;

    /* On the timed network. */
    int remote_host;
    bool hardware;
    bool shared_memory;
    bool connected;
    bool unconfirmed; /* it has sent something since its last flush */
    bool broken;      /* which its next progress reports */
    event_t failure;
    int in_flight;
    int cards[LANES];
    int64_t latest_arrival[LANES];
    uint64_t fences[LANES]; /* as of the latest operation */
    int64_t not_before[LANES];
    fs_list_t operations; /* oldest first */
    fs_list_t waiting;
    fs_list_t acknowledged;
    fs_list_t stirred_node;
    fs_list_t incoming_node;
};

struct ucp_mem {
    uint64_t id;
    char *address;
    size_t bytes;
    bool emulated; /* no card has it */
    int users;
    fake_pin_t *pin;
};

struct ucp_rkey {
    ucp_ep_h endpoint;
    uint64_t memory_id;
    uint64_t address;
    size_t bytes;
    int users;
};

typedef enum { PUT, GET, FLUSH, MESSAGE } kind_t;

/* It doubles as the request. */
typedef struct operation {
    fs_list_t node;
    kind_t kind;
    ucp_ep_h endpoint;
    char *buffer;
    size_t bytes;
    bool gathers; /* the buffer is `bytes` of ucp_dt_iov_t */
    uint64_t address;
    ucp_rkey_h key; /* these two until it is complete here */
    ucp_mem_h memory;
    uint64_t remote_memory;
    lane_t lane;
    uint64_t fences; /* of its worker, before it */

    char *in_transit; /* a put that is complete here, and has not landed */
    int delay;
    bool awaits_flush; /* nothing else moves it on */
    bool flushed;
    ucs_status_t status;
    bool complete;
    bool owned; /* the caller has it as a request */
    ucp_send_nbx_callback_t callback;
    void *arg;

    /* On the timed network. */
    event_t event;
    fs_list_t stage_node; /* among its endpoint's waiting or acknowledged ones */
    size_t length;        /* of all its parts */
    int card;
    bool follows_fence;
    bool emulated;         /* the target's progress has to serve it */
    fake_pin_t *pin;       /* of the buffer */
    struct letter *letter; /* that stands for it at the target */
} operation_t;

/* What has reached its target. */
typedef struct letter {
    fs_list_t node;
    size_t bytes;
    size_t skew;
    bool is_message;

    /* On the timed network. */
    event_t landing;
    fs_list_t *queue;       /* of the card that holds it */
    char *to;               /* where it lands, if it is a put */
    bool may_pass;          /* others of its card */
    uint64_t worker_id;     /* otherwise */
    operation_t *operation; /* that is acknowledged when the worker takes this */

    char payload[];
} letter_t;

_Noreturn void fake_violation(const char *what);

#define EXPECT(condition, what) ((condition) ? (void)0 : fake_violation(what))

/* Counts a call, and says whether it is the one to fail. */
bool fake_call_fails(fake_call_t call, const char *name);

static inline bool fake_exceeds_limit(size_t bytes)
{
    return fake_ucp.most_registered && bytes > fake_ucp.most_registered;
}

/* Zeroed, and counted in live_objects. */
void *fake_new(size_t bytes);
void fake_delete(void *object);

/* Whether an endpoint of it has a lane for short puts beside that for other puts and gets. */
static inline bool fake_splits_lanes(const struct ucp_context *context)
{
    return context->new_protocols && (fake_ucp.splits_lanes || fake_ucp.second_resource);
}

/* Null if it is gone, or never was. */
ucp_worker_h fake_find_worker(uint64_t id);
ucp_mem_h fake_find_memory(uint64_t id);

/* Whether a worker had the address, and has gone or been cut off. */
bool fake_worker_lost(uint64_t id);

/* devices.c: a card reads or writes memory of any kind. */
bool fake_is_on_device(const void *address);
void fake_card_write(ucp_context_h context, void *to, const void *from, size_t bytes);
void fake_card_read(ucp_context_h context, void *to, const void *from, size_t bytes);

/* Ends the operations of one endpoint, or with null of all. */
void fake_cancel(ucp_worker_h worker, ucp_ep_h endpoint, ucs_status_t status);

void fake_forget_objects(void);

/* traffic.c: what both ways of moving traffic have in common. */
letter_t *fake_letter(const void *payload, size_t bytes);
void fake_inbox_add(ucp_worker_h worker, letter_t *letter);
void fake_inbox_take(ucp_worker_h worker, letter_t *letter);
size_t fake_length(const operation_t *operation);
char *fake_gather(const operation_t *operation, size_t *bytes);
void fake_complete(operation_t *operation);

/* wire.c */
void fake_wire_connect(ucp_ep_h endpoint);
ucs_status_ptr_t fake_wire_submit(operation_t *operation, bool with_request);
unsigned fake_wire_progress(ucp_worker_h worker);
void fake_wire_receive(letter_t *letter);
void fake_wire_cancel(ucp_ep_h endpoint, ucs_status_t status);
void fake_wire_drop_key(ucp_rkey_h key);
void fake_wire_disconnect(ucp_worker_h worker);
void fake_wire_kill(ucp_worker_h worker);

/* cards.c. Sending returns the time at which the last byte has left. */
void fake_cards_start(int hosts);
int64_t fake_card_send(int host, int index, size_t bytes, int64_t start);
void fake_card_post(int host, int card, letter_t *letter, int64_t lag);

/* pages.c. Without a pin, memory is reached as the processor sees it. */
void fake_pages_start(int processes);
fake_pin_t *fake_pin(const void *address, size_t bytes);
void fake_unpin(fake_pin_t *pin);
void fake_pinned_read(const fake_pin_t *pin, void *to, uintptr_t from, size_t bytes);
void fake_pinned_write(const fake_pin_t *pin, uintptr_t to, const void *from, size_t bytes);

/* Where the card finds the address. It cuts `*bytes` down to what lies there in one piece. */
char *fake_pinned_at(const fake_pin_t *pin, uintptr_t address, size_t *bytes);

#endif
