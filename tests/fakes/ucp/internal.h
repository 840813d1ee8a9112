#ifndef FS_TESTS_FAKE_UCP_INTERNAL_H
#define FS_TESTS_FAKE_UCP_INTERNAL_H

#include <ucp/api/ucp.h>

#include "base/list.h"
#include "fake_ucp.h"

struct ucp_context {
    int workers;
    int registrations;
    int card; /* to which it is confined; otherwise -1 */
};

struct ucp_worker {
    fs_list_t node;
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
    bool in_callback;
    bool stalled;
    bool cut;
    bool doomed; /* a peer has left it an access to device memory */
};

/* It outlasts its closing, so that a later use is noticed. */
struct ucp_ep {
    fs_list_t node;
    ucp_worker_h worker;
    uint64_t remote_id;
    ucp_err_handler_t on_error; /* no callback: errors are not reported, and operations hang */
    bool failed;
    bool closed;
};

struct ucp_mem {
    fs_list_t node;
    uint64_t id;
    char *address;
    size_t bytes;
    char *allocation;
    bool emulated; /* no card has it */
    int users;
};

struct ucp_rkey {
    ucp_ep_h endpoint;
    uint64_t memory_id;
    uint64_t address;
    size_t bytes;
    int users;
};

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

#endif
