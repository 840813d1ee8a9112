/*
 * What a link knows of the routes. A new route is a file in rma/route/ that defines an fs_route_t,
 * and a name in FS_EACH_ROUTE.
 */
#ifndef FS_RMA_LINK_ROUTE_H
#define FS_RMA_LINK_ROUTE_H

#include "rma/core/window.h"

/* An operation takes the first that reaches its region and suits it. The last takes anything. */
#define FS_EACH_ROUTE(X) \
    X(STAGED, staged) \
    X(QUEUED, queued) X(DIRECT, direct) X(RDMA, rdma) X(READ, read) X(CMA, cma) X(FRAMES, frames)

#define FS_ROUTE_ID(NAME, name) FS_ROUTE_##NAME,
typedef enum fs_route_id { FS_EACH_ROUTE(FS_ROUTE_ID) FS_ROUTE_COUNT } fs_route_id_t;

/* A set of routes has a bit for each. */
#define FS_ROUTE_BIT(NAME, name) FS_VIA_##NAME = 1 << FS_ROUTE_##NAME,
enum { FS_EACH_ROUTE(FS_ROUTE_BIT) FS_VIA_ANY = (1 << FS_ROUTE_COUNT) - 1 };

/* Kinds of operation. */
enum { FS_TRANSFERS = 1 << 0, FS_ATOMICS = 1 << 1 };

/* How far a flush takes operations. */
typedef enum fs_reach {
    FS_REACH_LOCAL,  /* their buffers are reusable, or filled */
    FS_REACH_SIGNAL, /* also, a record that is sent now will not be executed before them */
    FS_REACH_REMOTE  /* they are complete at the target */
} fs_reach_t;

/* Each link has so many bytes, at first zeros, for each route's own state. */
enum { FS_ROUTE_STATE_BYTES = 48 };

struct fs_operation;
struct fs_region;

/* Its functions are called with the mutex. All but `issue` may be null. */
typedef struct fs_route {
    farside_route_t counted_as;
    bool occasional; /* it suits operations only now and then, so it is no region's usual route */
    bool defers;     /* it hands operations to other routes later, which then order them */
    /* Once for each region: leaves those of the `kinds` that it can take there. If null, all. */
    farside_status_t (*prepare)(fs_link_t *link, struct fs_region *region, unsigned *kinds);
    /* Frees what `prepare` has put into the region's route_data. */
    void (*release)(void *data);
    /* Null for a route that takes all that it reaches. The region is null if it is not known. */
    bool (*suits)(fs_link_t *link, const struct fs_region *region,
                  const struct fs_operation *operation);
    /* It may wait. It sets the operation's `declined` to leave the rest of it to later routes. */
    farside_status_t (*issue)(fs_link_t *link, struct fs_region *region,
                              struct fs_operation *operation);
    /* Whether all that it was given is complete at the target. Null if that is always so. */
    bool (*is_idle)(fs_link_t *link);
    /* Sets going what completion needs, and perhaps waits for it. Errors go to the link's fault. */
    void (*flush)(fs_link_t *link, fs_reach_t reach, bool waits);
} fs_route_t;

#define FS_ROUTE_DECLARATION(NAME, name) extern const fs_route_t fs_route_##name;
FS_EACH_ROUTE(FS_ROUTE_DECLARATION)

extern const fs_route_t *const fs_routes[FS_ROUTE_COUNT];

/* The set is not empty. */
static inline fs_route_id_t fs_first_route(unsigned routes)
{
    return (fs_route_id_t)__builtin_ctz(routes);
}

#endif
