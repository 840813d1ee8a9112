#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef FS_HAVE_NCCL
#include <cuda.h>
#include <nccl.h>
typedef cudaStream_t stream_t;
#else
#include <rccl/rccl.h>
typedef hipStream_t stream_t;
#endif

#include "fake_collective.h"
#include "fake_gpu.h"

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 14, 0)
#define IN_PROGRESS ncclInProgress
#else
#define IN_PROGRESS ncclInternalError /* never returned: all its communicators block */
#endif

enum { MAX_RANKS = 8, MAX_MESSAGES = 2 * MAX_RANKS, CHUNK_BYTES = 32768, POLLS_TO_LAUNCH = 2 };

/* From one rank to another. It holds a chunk if `bytes` is not zero. */
typedef struct {
    atomic_size_t bytes;
    size_t message_bytes;
    char data[CHUNK_BYTES];
} channel_t;

/* What the ranks of a communicator share. Its path is the unique id. */
typedef struct {
    atomic_int devices[MAX_RANKS]; /* one more than the ordinal, once the rank has joined */
    channel_t channels[MAX_RANKS][MAX_RANKS];
    atomic_bool offered[MAX_RANKS][MAX_RANKS]; /* a connection, by the first to the second */
} board_t;

typedef struct {
    char *address;
    size_t bytes;
    size_t moved;
    int peer;
    bool incoming;
} message_t;

typedef struct group {
    ncclComm_t comm;
    stream_t stream;
    bool spoiled; /* by a call that failed; nothing of it is then launched */
    int turn;
    int count;
    message_t messages[MAX_MESSAGES];
} group_t;

struct ncclComm {
    board_t *board;
    int rank;
    int size;
    int device;
    bool blocking;
    bool joined;
    bool ended;
    ncclResult_t error;
    group_t *unlaunched;
    struct job *job;
    int polls;
    int launched; /* groups run in the order of their launches, whatever their streams */
    int finished;
};

fake_collective_t fake_collective = {.version = 22100};

/* A thread's background job: a join or a launch. */
typedef struct job {
    ncclComm_t comm;
    bool finished; /* from 2.19 to 2.25 it stays until the communicator is used again */
} job_t;

static _Thread_local job_t job;
static pthread_key_t has_job;
static stream_t busy_streams[MAX_RANKS]; /* by device */
static atomic_int busy_groups[MAX_RANKS];

static _Thread_local group_t *open_group;

static _Noreturn void misuse(const char *what)
{
    fprintf(stderr, "fake collective library: %s\n", what);
    abort();
}

static void check_thread_has_no_job(void *own)
{
    const job_t *last = own;
    if (last->comm && !last->finished)
        misuse("a thread has ended under its background job");
}

__attribute__((constructor)) static void watch_threads(void)
{
    pthread_key_create(&has_job, check_thread_has_no_job);
}

static void begin_job(ncclComm_t comm)
{
    if (fake_collective.version >= 22700)
        return;
    if (job.comm)
        misuse(job.finished ? "a thread's finished job was never cleared"
                            : "a thread has two jobs");
    job = (job_t){comm, false};
    comm->job = &job;
    pthread_setspecific(has_job, &job);
}

static void clear_job(ncclComm_t comm)
{
    if (comm->job && comm->job != &job)
        misuse("a job is cleared by another thread than its own");
    if (comm->job)
        job = (job_t){0};
    comm->job = NULL;
}

static void finish_job(ncclComm_t comm)
{
    if (comm->job && fake_collective.version >= 21900 && fake_collective.version < 22600)
        comm->job->finished = true;
    else
        clear_job(comm);
}

static bool is_to_fail(const char *call)
{
    return fake_collective.failing && strcmp(fake_collective.failing, call) == 0;
}

static int current_device(void)
{
    int device = -1;
#ifdef FS_HAVE_NCCL
    if (cuCtxGetDevice(&device) != CUDA_SUCCESS)
#else
    if (hipGetDevice(&device) != hipSuccess)
#endif
        misuse("there is no current device");
    return device;
}

const char *ncclGetErrorString(ncclResult_t result)
{
    return result == ncclSystemError ? "unhandled system error" : "invalid usage";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
    if (is_to_fail(__func__))
        return ncclSystemError;
    int file = memfd_create("fake-collective", 0);
    if (file < 0 || ftruncate(file, sizeof(board_t)) != 0)
        return ncclSystemError;
    fake_collective.ids++;
    *uniqueId = (ncclUniqueId){0};
    snprintf(uniqueId->internal, sizeof uniqueId->internal, "/proc/%d/fd/%d", getpid(), file);
    return ncclSuccess;
}

static void try_to_join(ncclComm_t comm)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (!comm->board->devices[rank])
            return;
    for (int rank = 0; rank < comm->size; rank++)
        for (int other = 0; other < rank; other++)
            if (comm->board->devices[rank] == comm->board->devices[other])
                misuse("two ranks have the same device");
    comm->joined = true;
}

static ncclResult_t join(ncclComm_t *result, int size, const ncclUniqueId *id, int rank,
                         bool blocking)
{
    if (is_to_fail("ncclCommInitRank"))
        return ncclSystemError;
    int file = open(id->internal, O_RDWR);
    board_t *board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ncclComm_t comm = malloc(sizeof *comm);
    if (!comm || board == MAP_FAILED || size > MAX_RANKS || rank < 0 || rank >= size)
        misuse("the id, rank or size of a communicator is wrong");
    close(file);
    *comm = (struct ncclComm){board, rank, size, current_device(), .blocking = blocking};
    fake_collective.communicators++;
    board->devices[rank] = comm->device + 1;
    for (; blocking && !comm->joined; sched_yield())
        try_to_join(comm);
    *result = comm;
    if (!blocking)
        begin_job(comm);
    return blocking ? ncclSuccess : IN_PROGRESS;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank)
{
    return join(comm, nranks, &commId, rank, true);
}

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 14, 0)
ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config)
{
    return join(comm, nranks, &commId, rank, config->blocking != 0);
}
#endif

/* Says whether the message has gone through. */
static bool move(ncclComm_t comm, message_t *message)
{
    channel_t *channel = message->incoming ? &comm->board->channels[message->peer][comm->rank]
                                           : &comm->board->channels[comm->rank][message->peer];
    char *memory = fake_gpu_host_view(message->address, message->bytes);
    if (!memory)
        misuse("a message is not in device memory, or was freed too early");
    size_t waiting = channel->bytes, left = message->bytes - message->moved;
    if (left > 0 && message->incoming && waiting > 0) {
        if (channel->message_bytes != message->bytes) {
            comm->error = ncclInvalidUsage;
            return false;
        }
        memcpy(memory + message->moved, channel->data, waiting);
        message->moved += waiting;
        channel->bytes = 0;
    } else if (left > 0 && !message->incoming && waiting == 0) {
        size_t bytes = left < CHUNK_BYTES ? left : CHUNK_BYTES;
        memcpy(channel->data, memory + message->moved, bytes);
        message->moved += bytes;
        channel->message_bytes = message->bytes;
        channel->bytes = bytes;
    }
    return message->moved == message->bytes && (message->incoming || channel->bytes == 0);
}

static void free_if_unused(ncclComm_t comm)
{
    if (comm->ended && comm->finished == comm->launched) {
        munmap(comm->board, sizeof *comm->board);
        free(comm);
    }
}

static bool step(void *arg)
{
    group_t *group = arg;
    ncclComm_t comm = group->comm;
    if (!comm->ended) {
        if (group->turn != comm->finished)
            return false;
        bool done = true;
        for (int i = 0; i < group->count; i++)
            done &= move(comm, &group->messages[i]);
        if (!done)
            return false;
    }
    comm->finished++;
    busy_groups[comm->device % MAX_RANKS]--;
    free(group);
    free_if_unused(comm);
    return true;
}

static bool connect_peers(const group_t *group)
{
    board_t *board = group->comm->board;
    int rank = group->comm->rank;
    bool connected = true;
    for (const message_t *m = group->messages; m < group->messages + group->count; m++) {
        board->offered[rank][m->peer] = true;
        connected &= board->offered[m->peer][rank];
    }
    return connected;
}

static void launch(ncclComm_t comm)
{
    group_t *group = comm->unlaunched;
    if (!connect_peers(group))
        return;
    if (busy_groups[comm->device % MAX_RANKS]++ > 0 &&
        busy_streams[comm->device % MAX_RANKS] != group->stream)
        misuse("two groups may run side by side on one device, in either order");
    busy_streams[comm->device % MAX_RANKS] = group->stream;
    comm->unlaunched = NULL;
    group->turn = comm->launched++;
    fake_collective.groups++;
    fake_gpu_enqueue(group->stream, step, group);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
    if (is_to_fail("background"))
        comm->error = ncclSystemError;
    if (!comm->joined)
        try_to_join(comm);
    else if (comm->unlaunched && ++comm->polls % POLLS_TO_LAUNCH == 0)
        launch(comm);
    *asyncError = comm->error;
    if (comm->error == ncclSuccess && (!comm->joined || comm->unlaunched))
        *asyncError = IN_PROGRESS;
    else
        finish_job(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count)
{
    if (!comm->joined || comm->unlaunched)
        return ncclInvalidUsage;
    clear_job(comm);
    *count = comm->size;
    return ncclSuccess;
}

ncclResult_t ncclGroupStart(void)
{
    if (is_to_fail(__func__))
        return ncclSystemError;
    if (open_group)
        misuse("an earlier group was left open");
    open_group = calloc(1, sizeof *open_group);
    return open_group ? ncclSuccess : ncclSystemError;
}

static ncclResult_t add(message_t message, ncclDataType_t type, ncclComm_t comm, stream_t stream)
{
    if (!open_group)
        misuse("outside a group, sends and receives wait for each other for ever");
    if (is_to_fail(message.incoming ? "ncclRecv" : "ncclSend")) {
        open_group->spoiled = true;
        return ncclSystemError;
    }
    if (!comm->joined || comm->unlaunched)
        misuse("a communicator is used before it has settled");
    if (type != ncclChar || message.peer < 0 || message.peer >= comm->size ||
        open_group->count == MAX_MESSAGES || current_device() != comm->device)
        return ncclInvalidUsage;
    clear_job(comm);
    open_group->comm = comm;
    open_group->stream = stream;
    open_group->messages[open_group->count++] = message;
    return ncclSuccess;
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, stream_t stream)
{
    return add((message_t){(char *)sendbuff, count, 0, peer, false}, datatype, comm, stream);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, stream_t stream)
{
    return add((message_t){recvbuff, count, 0, peer, true}, datatype, comm, stream);
}

ncclResult_t ncclGroupEnd(void)
{
    group_t *group = open_group;
    open_group = NULL;
    if (!group)
        return ncclInvalidUsage;
    ncclComm_t comm = group->comm;
    bool failed = group->spoiled || (comm && is_to_fail(__func__));
    if (failed || !comm) {
        free(group);
        return failed ? ncclSystemError : ncclSuccess;
    }
    comm->unlaunched = group;
    if (!comm->blocking) {
        begin_job(comm);
        return IN_PROGRESS;
    }
    for (; comm->unlaunched; sched_yield())
        launch(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    fake_collective.communicators--;
    comm->ended = true;
    clear_job(comm);
    free(comm->unlaunched);
    free_if_unused(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    if (!comm->joined || comm->unlaunched || comm->finished < comm->launched)
        misuse("destroying a busy communicator waits for ever");
    return ncclCommAbort(comm);
}
