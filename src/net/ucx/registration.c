#include "net/ucx/registration.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "net/ucx/ucx.h"

/*
 * The old protocols take every buffer for host memory. Before 1.19, UCX's own copies of CUDA memory
 * end the process on a thread that has no context, such as the helper.
 */
farside_status_t fs_net_check_kind(const fs_net_t *net, fs_memory_kind_t kind)
{
    const fs_ucx_t *ucx = &net->ucx;
    if (!(ucx->memory_types & UCS_BIT(fs_ucx_memory_type(kind))))
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED,
                       "UCX has no module for it, or UCX_TLS leaves that out");
    if (kind == FS_MEMORY_CUDA && ucx->release < 119)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "that takes UCX 1.19, and this is %u.%u",
                       ucx->release / 100, ucx->release % 100);
    return ucx->new_protocols
               ? FARSIDE_OK
               : FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "that takes UCX 1.19, or UCX_PROTO_ENABLE=y");
}

/* From 5.12 on, Linux gives a forked child copies of the pages that a card has pinned. */
static bool kernel_copies_pinned_pages(void)
{
    struct utsname system;
    char *rest;
    if (uname(&system) != 0)
        return false;
    long major = strtol(system.release, &rest, 10);
    return major > 5 || (major == 5 && *rest == '.' && strtol(rest + 1, NULL, 10) >= 12);
}

/* libibverbs keeps registered pages from a child, which crashes on whatever else lies in them. */
static void let_children_inherit(void *memory, size_t bytes)
{
    size_t before = (uintptr_t)memory % fs_page_bytes();
    if (kernel_copies_pinned_pages())
        madvise((char *)memory - before, before + bytes, MADV_DOFORK);
}

static farside_status_t map(fs_net_t *net, const ucp_mem_map_params_t *params,
                            fs_registration_t *registration)
{
    ucp_mem_h handle;
    farside_status_t status =
        fs_ucx_check(ucp_mem_map(net->ucx.context, params, &handle), "ucp_mem_map");
    if (status != FARSIDE_OK)
        return FS_FAIL(status, "cannot register %zu bytes (see ulimit -l): %s", params->length,
                       farside_last_error());
    net->ucx_users++;
    *registration = (fs_registration_t){.handle = handle};
    void *key;
    status = fs_ucx_check(ucp_rkey_pack(net->ucx.context, handle, &key, &registration->key_bytes),
                          "ucp_rkey_pack");
    if (status == FARSIDE_OK)
        registration->key = key;
    if (status == FARSIDE_OK && registration->key_bytes > FS_LARGEST_KEY)
        status = FS_FAIL(FARSIDE_ERR_LIMIT,
                         "UCX's key has %zu bytes; name fewer devices in UCX_NET_DEVICES",
                         registration->key_bytes);
    if (status != FARSIDE_OK)
        fs_deregister(net, registration);
    return status;
}

farside_status_t fs_register(fs_net_t *net, void *memory, size_t bytes, fs_memory_kind_t kind,
                             fs_registration_t *registration)
{
    ucp_mem_map_params_t params = fs_ucx_mapping_of(memory, bytes, kind);
    farside_status_t status = map(net, &params, registration);
    if (status == FARSIDE_OK && kind == FS_MEMORY_HOST && net->ucx.has_hardware)
        let_children_inherit(memory, bytes);
    return status;
}

void fs_deregister(fs_net_t *net, fs_registration_t *registration)
{
    if (!registration->handle)
        return;
    if (registration->key)
        ucp_rkey_buffer_release(registration->key);
    ucp_mem_unmap(net->ucx.context, registration->handle);
    net->ucx_users--;
    *registration = (fs_registration_t){0};
}

farside_status_t fs_key_unpack(struct ucp_ep *endpoint, const void *packed, fs_key_t **key)
{
    ucp_rkey_h unpacked;
    farside_status_t status =
        fs_ucx_check(ucp_ep_rkey_unpack(endpoint, packed, &unpacked), "ucp_ep_rkey_unpack");
    if (status == FARSIDE_OK)
        *key = unpacked;
    return status;
}

void fs_key_destroy(fs_key_t *key)
{
    if (key)
        ucp_rkey_destroy(key);
}
