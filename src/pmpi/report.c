/* The calls that start a report, or end it early. */
#include "pmpi/report.h"

#include "pmpi/host.h"
#include "pmpi/imports.h"

static int start(int error)
{
    if (!error)
        fs_report_start(fs_import_libraries() == MPI_SUCCESS, fs_runtime_settings()->disable);
    return error;
}

int fs_MPI_Init(int *argc, char ***argv)
{
    return start(fs_host.Init(argc, argv));
}

int fs_MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return start(fs_host.Init_thread(argc, argv, required, provided));
}

int fs_MPI_Abort(MPI_Comm comm, int errorcode)
{
    fs_report_abort();
    return fs_host.Abort(comm, errorcode);
}
