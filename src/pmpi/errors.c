#include "pmpi/errors.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/map.h"

/*
 * MPI has no call that adds a reference to a handler. So those that our windows hold or give out
 * are counted here, and MPI_Errhandler_free uses them up before it reaches the host.
 */
typedef struct entry {
    fs_handler_t handler; /* zero for a predefined one */
    int64_t references;
} entry_t;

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
    latest_call = strstr(call, "MPI");
}

/* Some releases of MPICH define the class of a dead peer, but have no text for it. */
static int describe_class(int code, char *text, int *length)
{
    int error = fs_host.Error_string(code, text, length);
#if MPI_VERSION >= 4
    if (!error && code == MPI_ERR_PROC_ABORTED)
        *length = snprintf(text, MPI_MAX_ERROR_STRING, "A peer process has failed");
#endif
    return error;
}

static void log_error(int error)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    describe_class(error, text, &length);
    farside_log("%s: %s: %s", latest_call, text, fs_mpi_error_text());
    fs_log_drain();
}

static fs_handler_t find_handler(MPI_Errhandler handle)
{
    pthread_mutex_lock(&lock);
    const entry_t *entry = fs_map_find(&handlers, (uintptr_t)handle);
    fs_handler_t handler = entry ? entry->handler : (fs_handler_t){0};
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
    if (window) {
        fs_mpi_name_window(window->name);
        run_handler(window, error);
    }
    return error;
}

int fs_raise_on_comm(MPI_Comm comm, const char *call, int error)
{
    MPI_Errhandler handle;
    note_error(call, error);
    if (PMPI_Comm_get_errhandler(comm, &handle) == MPI_SUCCESS) {
        if (is_fatal(handle))
            log_error(error);
        fs_host.Errhandler_free(&handle);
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

int fs_MPI_Error_string(int errorcode, char *string, int *resultlen)
{
    int error = describe_class(errorcode, string, resultlen);
    if (error || errorcode == MPI_SUCCESS || errorcode != latest_error)
        return error;
    snprintf(string + *resultlen, MPI_MAX_ERROR_STRING - *resultlen, ": %s: %s", latest_call,
             fs_mpi_error_text());
    *resultlen = (int)strlen(string);
    return MPI_SUCCESS;
}

/* Needs the lock. Null if there is no room. */
static entry_t *entry_for(MPI_Errhandler handle)
{
    entry_t *entry = fs_map_find(&handlers, (uintptr_t)handle);
    if (entry || !(entry = calloc(1, sizeof *entry)) ||
        fs_map_put(&handlers, (uintptr_t)handle, entry) == FARSIDE_OK)
        return entry;
    free(entry);
    return NULL;
}

int fs_handler_adopt(fs_handler_t handler, MPI_Errhandler *handle)
{
    pthread_mutex_lock(&lock);
    entry_t *entry = entry_for(*handle);
    if (entry)
        *entry = (entry_t){.handler = handler};
    pthread_mutex_unlock(&lock);
    if (entry)
        return MPI_SUCCESS;
    fs_host.Errhandler_free(handle);
    return MPI_ERR_NO_MEM;
}

static void invoke_c(const fs_handler_t *handler, MPI_Win win, int error)
{
    ((MPI_Win_errhandler_function *)handler->function)(&win, &error, latest_call, NULL);
}

int fs_MPI_Win_create_errhandler(MPI_Win_errhandler_function *function, MPI_Errhandler *errhandler)
{
    int error = fs_host.Win_create_errhandler(function, errhandler);
    fs_handler_t handler = {invoke_c, (void (*)(void))function, NULL};
    return error ? error : fs_handler_adopt(handler, errhandler);
}

static int add_reference(MPI_Errhandler handle)
{
    pthread_mutex_lock(&lock);
    entry_t *entry = entry_for(handle);
    if (entry)
        entry->references++;
    pthread_mutex_unlock(&lock);
    return entry ? MPI_SUCCESS : FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for an error handler");
}

int fs_MPI_Errhandler_free(MPI_Errhandler *errhandler)
{
    pthread_mutex_lock(&lock);
    entry_t *entry = errhandler ? fs_map_find(&handlers, (uintptr_t)*errhandler) : NULL;
    bool counted_here = entry && entry->references > 0;
    if (counted_here)
        entry->references--;
    pthread_mutex_unlock(&lock);
    if (!counted_here)
        return fs_host.Errhandler_free(errhandler);
    *errhandler = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}

void fs_handler_release(fs_window_t *window)
{
    if (!is_predefined(window->errhandler))
        fs_MPI_Errhandler_free(&window->errhandler);
}

int fs_MPI_Win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_set_errhandler(fs_host_window(win), errhandler);
    if (!is_predefined(errhandler)) {
        if (!errhandler || !find_handler(errhandler).invoke)
            return FS_RAISE(window, MPI_ERR_ARG, "the error handler is not one for windows");
        int error = add_reference(errhandler);
        if (error)
            return fs_raise(window, __func__, error);
    }
    fs_handler_release(window);
    window->errhandler = errhandler;
    return MPI_SUCCESS;
}

int fs_MPI_Win_get_errhandler(MPI_Win win, MPI_Errhandler *errhandler)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_get_errhandler(fs_host_window(win), errhandler);
    if (!errhandler)
        return fs_raise_null(window, __func__, "errhandler");
    *errhandler = window->errhandler;
    int error = add_reference(*errhandler);
    return error ? fs_raise(window, __func__, error) : MPI_SUCCESS;
}

int fs_MPI_Win_call_errhandler(MPI_Win win, int errorcode)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_call_errhandler(fs_host_window(win), errorcode);
    fs_mpi_set_error_text("raised by the program");
    fs_mpi_name_window(window->name);
    note_error(__func__, MPI_SUCCESS);
    run_handler(window, errorcode);
    return MPI_SUCCESS;
}
