#include "rma/core/directory.h"

#include <sys/mman.h>

#include "net/progress/membership.h"

enum { MOST_KEPT = 8 };

static void destroy(farside_context_t *context, fs_directory_t *directory)
{
    fs_list_remove(&directory->node);
    if (directory->mapped)
        munmap(directory->mapped, directory->mapped_bytes);
    else if (directory->table && !fs_heap_free(&context->net.heap, directory->table))
        free(directory->table);
    free(directory);
}

fs_directory_t *fs_directory_find(farside_context_t *context, uint64_t shape)
{
    for (fs_list_t *node = context->directories.previous; node != &context->directories;
         node = node->previous) {
        fs_directory_t *directory = FS_CONTAINER_OF(node, fs_directory_t, node);
        if (directory->shape == shape) {
            directory->users++;
            return directory;
        }
    }
    return NULL;
}

farside_status_t fs_directory_learn(fs_net_t *net, const fs_directory_t *directory, int rank,
                                    fs_peer_t **peer)
{
    return fs_peer_learn(net, directory->table + (size_t)rank * directory->stride,
                         directory->stride, peer);
}

void fs_directory_keep(farside_context_t *context, fs_directory_t *directory)
{
    fs_directory_t *superseded = fs_directory_find(context, directory->shape);
    fs_list_append(&context->directories, &directory->node);
    int kept = 0;
    FS_LIST_EACH (node, &context->directories)
        kept++;
    if (!superseded && kept > MOST_KEPT) {
        superseded = FS_CONTAINER_OF(context->directories.next, fs_directory_t, node);
        superseded->users++;
    }
    if (superseded)
        fs_list_remove(&superseded->node);
    fs_directory_release(context, superseded);
}

void fs_directory_release(farside_context_t *context, fs_directory_t *directory)
{
    if (directory && --directory->users == 0 && !fs_list_linked(&directory->node))
        destroy(context, directory);
}

void fs_directories_free(farside_context_t *context)
{
    FS_LIST_EACH (node, &context->directories)
        destroy(context, FS_CONTAINER_OF(node, fs_directory_t, node));
}
