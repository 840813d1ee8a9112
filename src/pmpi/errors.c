#include "pmpi/errors.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fs_map_t handlers; /* by handle; an entry is overwritten when the host reuses one */

/* Error codes are plain classes. MPI_Error_string adds the cause of this thread's latest. */
static _Thread_local int latest_error;
static _Thread_local const char *latest_call;

static bool is_fatal(MPI_Errhandler handle)
{
#ifdef MPI_ERRORS_ABORT
    if (handle == MPI_ERRORS_ABORT)
        return true;
#endif
    return handle == MPI_ERRORS_ARE_FATAL;
}

static bool is_predefined(MPI_Errhandler handle)
{
    return handle == MPI_ERRORS_RETURN || is_fatal(handle);
}

static void note_error(const char *call, int error)
{
    latest_error = error;
    latest_call = call[0] == 'P' ? call + 1 : call;
}

static void log_error(int error)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    fs_host.Error_string(error, text, &length);
    fs_log("%s: %s: %s", latest_call, text, fs_mpi_error_text());
    fs_log_drain();
}

static fs_handler_t find_handler(MPI_Errhandler handle)
{
    pthread_mutex_lock(&lock);
    const fs_handler_t *found = fs_map_find(&handlers, (uintptr_t)handle);
    fs_handler_t handler = found ? *found : (fs_handler_t){0};
    pthread_mutex_unlock(&lock);
    return handler;
}

static void run_handler(const fs_window_t *window, int error)
{
    MPI_Errhandler handle = window->errhandler;
    if (is_fatal(handle)) {
        int has_world = 0;
        log_error(error);
        PMPI_Initialized(&has_world);
        PMPI_Abort(has_world ? MPI_COMM_WORLD : fs_runtime.self, error);
    } else if (handle != MPI_ERRORS_RETURN) {
        fs_handler_t handler = find_handler(handle);
        if (handler.invoke)
            handler.invoke(&handler, window->handle, error);
    }
}

int fs_raise(const fs_window_t *window, const char *call, int error)
{
    note_error(call, error);
    if (window)
        run_handler(window, error);
    return error;
}

int fs_raise_on_comm(MPI_Comm comm, const char *call, int error)
{
    MPI_Errhandler handle;
    note_error(call, error);
    if (PMPI_Comm_get_errhandler(comm, &handle) == MPI_SUCCESS) {
        if (is_fatal(handle))
            log_error(error);
        PMPI_Errhandler_free(&handle);
    }
    PMPI_Comm_call_errhandler(comm, error);
    return error;
}

int fs_raise_status(const fs_window_t *window, const char *call, farside_status_t status)
{
    return fs_raise(window, call, fs_mpi_error_class(status));
}

int fs_raise_null(const fs_window_t *window, const char *call, const char *parameter)
{
    return fs_raise(window, call, FS_MPI_FAIL(MPI_ERR_ARG, "%s is a null pointer", parameter));
}

int PMPI_Error_string(int errorcode, char *string, int *resultlen)
{
    int error = fs_host.Error_string(errorcode, string, resultlen);
    if (error || errorcode == MPI_SUCCESS || errorcode != latest_error)
        return error;
    snprintf(string + *resultlen, MPI_MAX_ERROR_STRING - *resultlen, ": %s: %s", latest_call,
             fs_mpi_error_text());
    *resultlen = (int)strlen(string);
    return MPI_SUCCESS;
}
FS_ALIAS(Error_string);

int fs_handler_adopt(fs_handler_t handler, MPI_Errhandler *handle)
{
    pthread_mutex_lock(&lock);
    fs_handler_t *entry = fs_map_find(&handlers, (uintptr_t)*handle);
    if (!entry && fs_map_reserve(&handlers) == FARSIDE_OK && (entry = malloc(sizeof *entry)))
        fs_map_add(&handlers, (uintptr_t)*handle, entry);
    if (entry)
        *entry = handler;
    pthread_mutex_unlock(&lock);
    if (entry)
        return MPI_SUCCESS;
    PMPI_Errhandler_free(handle);
    return MPI_ERR_NO_MEM;
}

static void ignore_comm_error(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
}

int fs_handler_create(fs_handler_t handler, MPI_Errhandler *handle)
{
    int error = PMPI_Comm_create_errhandler(ignore_comm_error, handle);
    return error ? error : fs_handler_adopt(handler, handle);
}

static void invoke_c(const fs_handler_t *handler, MPI_Win win, int error)
{
    ((MPI_Win_errhandler_function *)handler->function)(&win, &error, latest_call, NULL);
}

int PMPI_Win_create_errhandler(MPI_Win_errhandler_function *function, MPI_Errhandler *errhandler)
{
    if (!function || !errhandler || fs_runtime_disabled())
        return fs_host.Win_create_errhandler(function, errhandler);
    return fs_handler_create((fs_handler_t){invoke_c, (void (*)(void))function, NULL}, errhandler);
}
FS_ALIAS(Win_create_errhandler);

/* MPI gives out a new reference to a handler only from an object that has it set. */
static int add_reference(MPI_Errhandler handle, MPI_Errhandler *reference)
{
    static pthread_mutex_t borrowing = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&borrowing);
    int error = PMPI_Comm_set_errhandler(fs_runtime.self, handle);
    if (!error)
        error = PMPI_Comm_get_errhandler(fs_runtime.self, reference);
    PMPI_Comm_set_errhandler(fs_runtime.self, MPI_ERRORS_RETURN);
    pthread_mutex_unlock(&borrowing);
    return error ? FS_MPI_FAIL(MPI_ERR_ARG, "the error handler has been freed") : MPI_SUCCESS;
}

void fs_handler_release(fs_window_t *window)
{
    if (!is_predefined(window->errhandler))
        PMPI_Errhandler_free(&window->errhandler);
}

int PMPI_Win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_set_errhandler(fs_host_window(win), errhandler);
    if (!is_predefined(errhandler)) {
        if (!errhandler || !find_handler(errhandler).invoke)
            return FS_RAISE(window, MPI_ERR_ARG, "the error handler is not one for windows");
        int error = add_reference(errhandler, &errhandler);
        if (error)
            return fs_raise(window, __func__, error);
    }
    fs_handler_release(window);
    window->errhandler = errhandler;
    return MPI_SUCCESS;
}
FS_ALIAS(Win_set_errhandler);

int PMPI_Win_get_errhandler(MPI_Win win, MPI_Errhandler *errhandler)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_get_errhandler(fs_host_window(win), errhandler);
    if (!errhandler)
        return fs_raise_null(window, __func__, "errhandler");
    int error = add_reference(window->errhandler, errhandler);
    return error ? fs_raise(window, __func__, error) : MPI_SUCCESS;
}
FS_ALIAS(Win_get_errhandler);

int PMPI_Win_call_errhandler(MPI_Win win, int errorcode)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_call_errhandler(fs_host_window(win), errorcode);
    fs_mpi_set_error_text("raised by the program");
    note_error(__func__, MPI_SUCCESS);
    run_handler(window, errorcode);
    return MPI_SUCCESS;
}
FS_ALIAS(Win_call_errhandler);
