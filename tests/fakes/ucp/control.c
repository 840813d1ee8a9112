/* What tests steer and count. */
#include <stdio.h>
#include <stdlib.h>

#include "allocations.h"
#include "internal.h"

fake_ucp_t fake_ucp;

void fake_ucp_reset(void)
{
    fake_ucp = (fake_ucp_t){.minor_version = 13, .resource = "rc_verbs/mlx5_0:1"};
}

void fake_violation(const char *what)
{
    fprintf(stderr, "fake ucp: %s\n", what);
    abort();
}

bool fake_call_fails(fake_call_t call, const char *name)
{
    fake_ucp.calls[call]++;
    if (fake_ucp.fail_in <= 0 || --fake_ucp.fail_in > 0)
        return false;
    fake_ucp.failed_call = name;
    return true;
}

void *fake_new(size_t bytes)
{
    fake_ucp.live_objects++;
    return untracked_alloc(bytes);
}

void fake_delete(void *object)
{
    fake_ucp.live_objects--;
    untracked_free(object);
}

uint64_t fake_worker_id(const struct ucp_worker *worker)
{
    return worker->id;
}

void fake_worker_stall(struct ucp_worker *worker, bool stalled)
{
    worker->stalled = stalled;
}

void fake_worker_cut(struct ucp_worker *worker)
{
    worker->cut = true;
}
