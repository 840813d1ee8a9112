/* What has to end before the host does. The context ends later, in a callback of the host's. */
#include "mpi/portable/comm.h"
#include "pmpi/exchange.h"
#include "pmpi/host.h"
#include "pmpi/progress.h"
#include "pmpi/report.h"

int fs_MPI_Finalize(void)
{
    fs_exchanges_forget_all();
    fs_exchanges_finish(NULL);
    fs_report_finish();
    fs_hook_before_finalize();
    int error = fs_host.Finalize();
    fs_comms_forget();
    return error;
}

#if MPI_VERSION >= 4
int fs_MPI_Session_finalize(MPI_Session *session)
{
    fs_exchanges_finish(NULL);
    fs_hook_before_finalize();
    return fs_host.Session_finalize(session);
}
#endif
