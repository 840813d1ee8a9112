#include "pmpi/progress.h"

#include "pmpi/lookup.h"

static int on_host_progress(void)
{
    return fs_progress_windows();
}

/* Open MPI's components use these two; no installed header declares them. */
static void call_opal(const char *name)
{
    int (*function)(int (*)(void)) = fs_lookup(name);
    if (function)
        function(on_host_progress);
}

void fs_hook_add(void)
{
    call_opal("opal_progress_register");
}

void fs_hook_remove(void)
{
    call_opal("opal_progress_unregister");
}

void fs_hook_before_finalize(void)
{
}
