/* Errors in MPICH's form: a code that holds the class and leads to farside's message. */
#include "netmod/glue.h"

int fs_mpich_error(const MPIR_Win *win, int error_class)
{
    if (win)
        fs_mpi_name_window(win->name);
    const char *text = fs_mpi_error_text();
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, "farside", 0, error_class,
                                "**fail", "%s", text);
}

int fs_mpich_raise(MPIR_Win *win, const char *call, int code)
{
    code = MPIR_Err_create_code(code, MPIR_ERR_RECOVERABLE, call, 0, MPI_ERR_OTHER, "**fail",
                                "%s failed", call);
    return MPIR_Err_return_win(win, call, code);
}
