/*
 * The calls of NCCL, which RCCL shares. Each library's file includes its own header and then this
 * one, so that each is compiled against its own types.
 */
#ifndef FS_GPU_COLLECTIVE_CALLS_H
#define FS_GPU_COLLECTIVE_CALLS_H

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/collective_library.h"
#include "gpu/symbols.h"

#define CALLS(X) \
    X(ncclGetErrorString) \
    X(ncclGetUniqueId) \
    X(ncclCommInitRank) \
    X(ncclCommGetAsyncError) \
    X(ncclCommCount) \
    X(ncclCommAbort) \
    X(ncclCommDestroy) \
    X(ncclGroupStart) \
    X(ncclGroupEnd) \
    X(ncclSend) \
    X(ncclRecv)

#define CAN_WORK_IN_BACKGROUND (NCCL_VERSION_CODE >= NCCL_VERSION(2, 14, 0))

struct fs_collective_handle {
    CALLS(FS_SYMBOL_FIELD)
#if CAN_WORK_IN_BACKGROUND
    FS_SYMBOL_FIELD(ncclCommInitRankConfig) /* null if the library is older than its header */
#endif
    ncclComm_t communicator;
};

_Static_assert(sizeof(ncclUniqueId) == sizeof(fs_collective_id_t), "an id is copied whole");

static bool in_progress(ncclResult_t result)
{
#if CAN_WORK_IN_BACKGROUND
    return result == ncclInProgress;
#else
    (void)result;
    return false;
#endif
}

/* The one place where the library's results become ours. */
static farside_status_t translate(const fs_collective_handle_t *handle, const char *call,
                                  ncclResult_t result)
{
    if (result == ncclSuccess || in_progress(result))
        return FARSIDE_OK;
    return FS_FAIL(FARSIDE_ERR_DEVICE, "%s failed: %s (ncclResult_t %d)", call,
                   handle->ncclGetErrorString(result), (int)result);
}

#define CALL(handle, name, ...) translate(handle, #name, (handle)->name(__VA_ARGS__))

static farside_status_t bind_library(void *library, fs_collective_handle_t **result)
{
#define SYMBOL(name) FS_SYMBOL(fs_collective_handle_t, name)
    static const fs_symbol_t symbols[] = {CALLS(SYMBOL)};
    fs_collective_handle_t *handle = calloc(1, sizeof(*handle));
    if (!handle)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a communicator");
    farside_status_t status = fs_symbols_load(library, symbols, FS_COUNT_OF(symbols), handle);
    if (status != FARSIDE_OK) {
        free(handle);
        return status;
    }
#if CAN_WORK_IN_BACKGROUND
    void *optional = dlsym(library, "ncclCommInitRankConfig");
    memcpy(&handle->ncclCommInitRankConfig, &optional, sizeof(optional));
#endif
    *result = handle;
    return FARSIDE_OK;
}

static farside_status_t make_id(fs_collective_handle_t *handle, fs_collective_id_t *id)
{
    ncclUniqueId unique = {0};
    farside_status_t status = CALL(handle, ncclGetUniqueId, &unique);
    memcpy(id, &unique, sizeof(*id));
    return status;
}

static farside_status_t join(fs_collective_handle_t *handle, const fs_collective_id_t *id, int rank,
                             int size)
{
    ncclUniqueId unique;
    memcpy(&unique, id, sizeof(unique));
#if CAN_WORK_IN_BACKGROUND
    if (handle->ncclCommInitRankConfig) {
        ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
        config.blocking = 0;
        return CALL(handle, ncclCommInitRankConfig, &handle->communicator, size, unique, rank,
                    &config);
    }
#endif
    return CALL(handle, ncclCommInitRank, &handle->communicator, size, unique, rank);
}

static farside_status_t settled(fs_collective_handle_t *handle, bool *is_settled)
{
    ncclResult_t state = ncclSuccess;
    farside_status_t status = CALL(handle, ncclCommGetAsyncError, handle->communicator, &state);
    *is_settled = state == ncclSuccess;
    if (status == FARSIDE_OK)
        status = translate(handle, "work in the background", state);
    /* From 2.19 to 2.25 a finished group stays in the thread's state until a call like this. */
    int ranks;
    return status == FARSIDE_OK && *is_settled
               ? CALL(handle, ncclCommCount, handle->communicator, &ranks)
               : status;
}

static farside_status_t post(fs_collective_handle_t *handle, const fs_round_t *round)
{
    farside_status_t status = translate(handle, "ncclGroupStart", handle->ncclGroupStart());
    if (status != FARSIDE_OK)
        return status;
    for (int i = 0; i < round->count && status == FARSIDE_OK; i++) {
        const fs_message_t *message = &round->messages[i];
        if (message->incoming)
            status = CALL(handle, ncclRecv, message->address, message->bytes, ncclChar,
                          message->peer, handle->communicator, round->marker.stream);
        else
            status = CALL(handle, ncclSend, message->address, message->bytes, ncclChar,
                          message->peer, handle->communicator, round->marker.stream);
    }
    /* A group that was left open would swallow the application's own calls on this thread. */
    ncclResult_t ended = handle->ncclGroupEnd();
    return status == FARSIDE_OK ? translate(handle, "ncclGroupEnd", ended) : status;
}

static void leave(fs_collective_handle_t *handle, bool abort)
{
    if (handle->communicator && abort)
        handle->ncclCommAbort(handle->communicator);
    else if (handle->communicator)
        handle->ncclCommDestroy(handle->communicator);
    handle->communicator = NULL;
}

#define COLLECTIVE_LIBRARY(file) \
    { \
        file, bind_library, make_id, join, settled, post, leave \
    }

#endif
