#include "phantoms.h"

#include "net/ucx/message.h"
#include "rma/core/member.h"

/* Phantom r's context and worker are both known by this plus r. */
#define FIRST_ID (UINT64_C(1) << 48)

phantom_counts_t phantom_counts;

typedef struct phantom {
    int rank;
    uint64_t messages_sent;
    uint64_t executed;
    bool addressed;
} phantom_t;

static rank_t *real;
static uint64_t window_handle;
static phantom_t phantoms[256];
static size_t phantom_count;
static uint32_t slice_end;

static phantom_t *phantom_of(int rank)
{
    for (size_t i = 0; i < phantom_count; i++)
        if (phantoms[i].rank == rank)
            return &phantoms[i];
    REQUIRE(phantom_count < FS_COUNT_OF(phantoms));
    phantoms[phantom_count] = (phantom_t){.rank = rank};
    return &phantoms[phantom_count++];
}

typedef struct address {
    fs_address_t address;
    uint64_t worker;
} address_t;

static address_t address_of(int rank)
{
    uint64_t id = FIRST_ID + rank;
    return (address_t){{FS_PROTOCOL, sizeof(address_t), .id = id, .machine = id, .host = id}, id};
}

/* Whether `mine` is the next slice of the real rank's address, and where in that it starts. */
static bool is_slice(const char *mine, size_t bytes, size_t *offset)
{
    static size_t gathered;
    fs_address_t *own = real->context->net.address;
    enum { START = offsetof(fs_address_t, id), END = offsetof(fs_address_t, network) };
    if (bytes >= END && memcmp(mine + START, &own->id, END - START) == 0) {
        gathered = 0;
        memcpy(&slice_end, mine + offsetof(fs_address_t, bytes), sizeof slice_end);
    }
    *offset = gathered;
    if (gathered >= slice_end)
        return false;
    gathered += bytes;
    return true;
}

/* Each says what the real rank says, but for its identity and its address. */
static int allgather(void *arg, const void *mine, void *all, size_t bytes)
{
    (void)arg;
    size_t offset;
    fs_rank_info_t info = {0};
    bool slice = is_slice(mine, bytes, &offset);
    memcpy(&info, mine, (size_t)fs_min((int64_t)bytes, sizeof info));
    bool introduces = !slice && info.context == real->context->net.address->id;
    if (introduces)
        window_handle = info.window;
    phantom_counts.gathered_bytes += (int64_t)bytes;
    memcpy(all, mine, bytes);
    for (int rank = 1; rank < real->group.size; rank++) {
        char *entry = memcpy((char *)all + rank * bytes, mine, bytes);
        address_t address = address_of(rank);
        info.context = address.address.id;
        if (slice)
            memcpy(entry, (char *)&address + offset, bytes);
        else if (introduces)
            memcpy(entry, &info, sizeof info);
    }
    return 0;
}

static int lookup(void *arg, int rank, void *address, size_t *bytes)
{
    (void)arg;
    phantom_counts.lookups++;
    address_t found = address_of(rank);
    *bytes = sizeof found;
    memcpy(address, &found, sizeof found);
    return 0;
}

static void send_message(phantom_t *from, fs_message_kind_t kind, const void *body, size_t bytes)
{
    fs_envelope_t envelope = {FS_PROTOCOL, kind, FIRST_ID + from->rank, from->messages_sent++};
    char *message = untracked_alloc(sizeof envelope + bytes);
    memcpy(mempcpy(message, &envelope, sizeof envelope), body, bytes);
    fake_worker_inject(real->context->net.ucx.worker, message, sizeof envelope + bytes);
    untracked_free(message);
}

void phantom_send(int rank, const void *frame, size_t bytes)
{
    phantom_t *from = phantom_of(rank);
    if (from->messages_sent == 0) {
        address_t address = address_of(rank);
        struct {
            fs_record_t record;
            fs_binding_t binding;
        } bind = {{FS_RECORD_BIND, .bytes = sizeof bind.binding, .value = window_handle},
                  {window_handle, rank, 0}};
        send_message(from, FS_MESSAGE_HELLO, &address, sizeof address);
        send_message(from, FS_MESSAGE_FRAME, &bind, sizeof bind);
    }
    send_message(from, FS_MESSAGE_FRAME, frame, bytes);
}

static void answer(int rank, const fs_record_t *record)
{
    uint64_t sum = phantom_of(rank)->executed += fs_record_weight(record);
    if (record->kind == FS_RECORD_FLUSH) {
        phantom_send(rank, &(fs_record_t){FS_RECORD_REPLY, .value = sum}, sizeof *record);
    } else if (record->kind == FS_RECORD_BARRIER) {
        /* The same round's signal to rank 0 comes from as far behind as this rank is ahead. */
        phantom_send(real->group.size - rank, &(fs_record_t){.kind = FS_RECORD_BARRIER},
                     sizeof *record);
    } else if (record->kind == FS_RECORD_QUERY) {
        struct {
            fs_record_t record;
            fs_description_t description;
        } reply = {
            {FS_RECORD_DESCRIPTION, record->op, .bytes = sizeof reply.description, .value = sum},
            {.bytes = PHANTOM_WINDOW_BYTES, .disp_unit = 8, .shape.counters = 1}};
        phantom_send(rank, &reply, sizeof reply);
    }
}

static bool receive(struct ucp_worker *from, uint64_t to, void *payload, size_t bytes)
{
    (void)from;
    fs_envelope_t envelope;
    memcpy(&envelope, payload, sizeof envelope);
    if (to < FIRST_ID || to - FIRST_ID >= (uint64_t)real->group.size ||
        envelope.kind != FS_MESSAGE_FRAME)
        return true;
    phantom_t *phantom = phantom_of((int)(to - FIRST_ID));
    phantom_counts.frames++;
    phantom_counts.receivers += !phantom->addressed;
    phantom->addressed = true;
    fs_record_t record;
    for (size_t at = sizeof envelope; at < bytes;
         at += sizeof record + fs_align_up(fs_record_body_bytes(&record), 8)) {
        memcpy(&record, (char *)payload + at, sizeof record);
        answer(phantom->rank, &record);
    }
    return false;
}

void phantoms_surround(rank_t *self, int size)
{
    real = self;
    phantom_count = 0;
    phantom_counts = (phantom_counts_t){0};
    self->group = (farside_group_t){sizeof self->group, 0, size, allgather, NULL, lookup};
    fake_ucp.tap = receive;
}
