#include "routes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../tool.h"

enum { WINDOW_BYTES = 4096 };

typedef struct probe {
    const char *name;
    farside_flavor_t flavor;
    bool over_farside_memory;
} probe_t;

static const probe_t probes[] = {{"allocate", FARSIDE_FLAVOR_ALLOCATE, false},
                                 {"shared", FARSIDE_FLAVOR_SHARED, false},
                                 {"create over malloc", FARSIDE_FLAVOR_CREATE, false},
                                 {"create over farside_alloc", FARSIDE_FLAVOR_CREATE, true},
                                 {"dynamic over malloc", FARSIDE_FLAVOR_DYNAMIC, false},
                                 {"dynamic over farside_alloc", FARSIDE_FLAVOR_DYNAMIC, true}};

/* Replaces `value` with that of the last rank. */
static void take_from_last(const farside_group_t *group, void *value, size_t bytes)
{
    char *all = allocate((size_t)group->size, bytes);
    must((farside_status_t)group->allgather(group->arg, value, all, bytes));
    memcpy(value, all + (size_t)(group->size - 1) * bytes, bytes);
    free(all);
}

static farside_status_t make_window(farside_context_t *context, const farside_group_t *group,
                                    farside_flavor_t flavor, void *memory, farside_win_t **win)
{
    void *base;
    switch (flavor) {
    case FARSIDE_FLAVOR_CREATE:
        return farside_win_create(context, group, memory, WINDOW_BYTES, 1, NULL, win);
    case FARSIDE_FLAVOR_ALLOCATE:
        return farside_win_allocate(context, group, WINDOW_BYTES, 1, NULL, &base, win);
    case FARSIDE_FLAVOR_SHARED:
        return farside_win_allocate_shared(context, group, WINDOW_BYTES, 1, NULL, &base, win);
    default:
        return farside_win_create_dynamic(context, group, NULL, win);
    }
}

static void describe_window(farside_context_t *context, const farside_group_t *group,
                            const probe_t *probe, void *memory, facts_t *facts)
{
    farside_win_t *win;
    if (make_window(context, group, probe->flavor, memory, &win) != FARSIDE_OK) {
        facts_add(facts, "routes", probe->name, farside_last_error());
        return;
    }
    int64_t disp = 0;
    if (probe->flavor == FARSIDE_FLAVOR_DYNAMIC) {
        must(farside_win_attach(win, memory, WINDOW_BYTES));
        disp = (int64_t)(intptr_t)memory;
        take_from_last(group, &disp, sizeof disp);
    }
    if (group->rank == 0) {
        farside_route_t route;
        bool known = farside_win_route(win, group->size - 1, disp, &route) == FARSIDE_OK;
        facts_add(facts, "routes", probe->name,
                  known ? farside_route_name(route) : farside_last_error());
    }
    must(farside_win_free(win));
}

static void describe_pair(const farside_group_t *group, facts_t *facts)
{
    char here[HOST_NAME_MAX + 1] = "";
    char there[HOST_NAME_MAX + 1];
    gethostname(here, HOST_NAME_MAX);
    memcpy(there, here, sizeof there);
    take_from_last(group, there, sizeof there);
    char *pair = format("rank 0 on %s to rank %d on %s", here, group->size - 1, there);
    facts_add(facts, "routes", "from", pair);
    free(pair);
}

static void serve_windows(void *context)
{
    must(farside_progress(context, NULL));
}

void describe_routes(farside_context_t *context, const farside_group_t *group, facts_t *facts)
{
    must(farside_launch_set_idle(group, serve_windows, context));
    describe_pair(group, facts);
    void *from_malloc = allocate(WINDOW_BYTES, 1);
    void *from_farside;
    must(farside_alloc(context, WINDOW_BYTES, 0, &from_farside));
    for (const probe_t *probe = probes; probe < probes + COUNT_OF(probes); probe++)
        describe_window(context, group, probe,
                        probe->over_farside_memory ? from_farside : from_malloc, facts);
    must(farside_free(context, from_farside));
    free(from_malloc);
    must(farside_launch_set_idle(group, NULL, NULL));
}
