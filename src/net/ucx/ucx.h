/* UCX's context and worker. This header is for src/net alone. */
#ifndef FS_NET_UCX_UCX_H
#define FS_NET_UCX_UCX_H

#include <ucp/api/ucp.h>

#include "gpu/memory.h"
#include "net/peer.h"
#include "net/ucx/tuning.h"

/* A failed start must be stopped too, here and below. */
farside_status_t fs_ucx_start(fs_ucx_t *ucx, const fs_topology_t *topology, int64_t job_size);
void fs_ucx_stop(fs_ucx_t *ucx);

farside_status_t fs_ucx_start_worker(fs_ucx_t *ucx);
void fs_ucx_stop_worker(fs_ucx_t *ucx);

/* Makes a copy of the address with the worker's address behind it. */
farside_status_t fs_ucx_extend_address(const fs_ucx_t *ucx, const fs_address_t *own,
                                       fs_address_t **made);

/* Sets the last error, and translates. */
FS_COLD farside_status_t fs_ucx_error(ucs_status_t status, const char *call);

/* Lets the analyser see that a failure stays one. */
static inline farside_status_t fs_ucx_check(ucs_status_t status, const char *call)
{
    if (FS_LIKELY(status == UCS_OK))
        return FARSIDE_OK;
    farside_status_t error = fs_ucx_error(status, call);
    return error == FARSIDE_OK ? FARSIDE_ERR_NETWORK : error;
}

static inline ucs_memory_type_t fs_ucx_memory_type(fs_memory_kind_t kind)
{
    if (kind == FS_MEMORY_HOST)
        return UCS_MEMORY_TYPE_HOST;
    return kind == FS_MEMORY_CUDA ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_ROCM;
}

static inline ucp_mem_map_params_t fs_ucx_mapping_of(void *memory, size_t bytes,
                                                     fs_memory_kind_t kind)
{
    return (ucp_mem_map_params_t){
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
        .address = memory,
        .length = bytes,
        .memory_type = fs_ucx_memory_type(kind),
    };
}

/* Whether text that UCX printed about its resources names a transport with real RDMA. */
bool fs_ucx_names_hardware(const char *text);

#endif
