/*
 * Under `--mca osc farside` Open MPI opens no other component, and a window that farside leaves
 * would end the job. So the others are opened here, when the first such window comes. They have a
 * list of their own, since other threads may be walking Open MPI's.
 */
#include "osc/osc.h"

#include <ompi/mca/osc/base/base.h>
#include <pthread.h>

#include "mpi/portable/libraries.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static mca_base_framework_t others;
static bool opened;

static ompi_osc_base_component_t *component_of(const mca_base_component_list_item_t *item)
{
    return (ompi_osc_base_component_t *)item->cli_component;
}

static void drop(mca_base_component_list_item_t *item)
{
    opal_list_remove_item(&others.framework_components, &item->super);
    OBJ_RELEASE(item);
}

static void open_others(bool threaded)
{
    others = ompi_osc_base_framework;
    OBJ_CONSTRUCT(&others.framework_components, opal_list_t);
    OBJ_CONSTRUCT(&others.framework_failed_components, opal_list_t);
    /* pt2pt works on any network, but refuses threads. Only then is it worth relying on UCX. */
    others.framework_selection = threaded ? "^farside,monitoring,pt2pt" : "^farside,monitoring,ucx";
    if (threaded) /* Loaded by that component, UCX would take the program's signals. */
        (void)fs_libraries_load(FS_UCX_SONAME);
    if (mca_base_framework_components_register(&others, MCA_BASE_REGISTER_DEFAULT) == OPAL_SUCCESS)
        mca_base_framework_components_open(&others, MCA_BASE_OPEN_DEFAULT);
    mca_base_component_list_item_t *item, *next;
    OPAL_LIST_FOREACH_SAFE(item, next, &others.framework_components, mca_base_component_list_item_t)
    if (component_of(item)->osc_init(OPAL_ENABLE_PROGRESS_THREADS, threaded) != OMPI_SUCCESS)
        drop(item);
    opened = true;
}

int fs_osc_fall_back(ompi_win_t *win, void **base, size_t bytes, int disp_unit, MPI_Comm comm,
                     opal_info_t *info, int flavor, int *model)
{
    pthread_mutex_lock(&lock);
    if (!opened)
        open_others(fs_osc_threaded);
    pthread_mutex_unlock(&lock);
    ompi_osc_base_component_t *best = NULL;
    int highest = -1;
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH(item, &others.framework_components, mca_base_component_list_item_t)
    {
        int priority =
            component_of(item)->osc_query(win, base, bytes, disp_unit, comm, info, flavor);
        if (priority == OMPI_ERR_RMA_SHARED)
            return priority;
        if (priority > highest) {
            highest = priority;
            best = component_of(item);
        }
    }
    return best ? best->osc_select(win, base, bytes, disp_unit, comm, info, flavor, model)
                : OMPI_ERR_NOT_SUPPORTED;
}

void fs_osc_end_fallback(void)
{
    if (!opened)
        return;
    mca_base_component_list_item_t *item, *next;
    OPAL_LIST_FOREACH_SAFE(item, next, &others.framework_components, mca_base_component_list_item_t)
    {
        component_of(item)->osc_finalize();
        drop(item);
    }
}
