/*
 * Waiting for and testing requests. A call with none of ours goes straight to the host. Otherwise
 * the host gets a copy of the array in which ours are null, and the two answers are merged. A call
 * that lacks an output goes to the host with a null request, to be refused as any other would be.
 */
#include <stdlib.h>

#include "pmpi/ballot.h"
#include "pmpi/errors.h"
#include "pmpi/exchange.h"
#include "pmpi/progress.h"
#include "pmpi/request.h"

#define NO_REQUEST (&(MPI_Request){MPI_REQUEST_NULL})

/* An array with at least one request of ours. */
typedef struct mixed {
    int count;
    MPI_Request *requests;
    MPI_Request *hosts; /* the copy for the host */
    MPI_Request few[64];
} mixed_t;

static inline bool is_ours(const MPI_Request *request)
{
    return request && fs_is_our_request(*request);
}

static inline bool has_ours(int count, const MPI_Request *requests)
{
    if (!fs_requests_possible() || !requests)
        return false;
    for (int i = 0; i < count; i++)
        if (fs_is_our_request(requests[i]))
            return true;
    return false;
}

static inline MPI_Status *status_at(MPI_Status *statuses, int index)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

/* In Open MPI, a null pointer ignores the status. */
static inline bool is_given(const MPI_Status *status)
{
    return status || status == MPI_STATUS_IGNORE;
}

/* The error field is the program's, unless a call returns MPI_ERR_IN_STATUS. */
static inline void set_empty(MPI_Status *status)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    int kept = status->MPI_ERROR;
    *status = fs_runtime.empty_status;
    status->MPI_ERROR = kept;
}

static inline int finish(MPI_Request *request, MPI_Status *status, const char *call)
{
    int error = *request == FS_REQUEST_DONE ? MPI_SUCCESS : fs_request_finish(*request, call);
    *request = MPI_REQUEST_NULL;
    set_empty(status);
    return error;
}

/* The statuses of a call that ends several requests, and what it is to return. */
typedef struct results {
    int count;
    MPI_Status *statuses;
    int error;
} results_t;

static FS_COLD void note_outcome(results_t *results, int index, int error)
{
    if (results->statuses != MPI_STATUSES_IGNORE) {
        for (int i = 0; !results->error && i < results->count; i++)
            results->statuses[i].MPI_ERROR = MPI_SUCCESS;
        results->statuses[index].MPI_ERROR = error;
    }
    if (!results->error)
        results->error = MPI_ERR_IN_STATUS;
}

static inline void finish_into(results_t *results, int index, MPI_Request *request,
                               const char *call)
{
    int error = finish(request, status_at(results->statuses, index), call);
    if (FS_UNLIKELY(error || results->error))
        note_outcome(results, index, error);
}

/* A program that tests in a loop counts on the host to move its messages meanwhile. */
static bool test_one(MPI_Request request)
{
    bool done = fs_request_test(request);
    if (!done)
        fs_mpi_host_progress(NULL);
    return done;
}

static int open_mixed(mixed_t *mixed, const char *call, int count, const MPI_Request *requests)
{
    mixed->count = count;
    mixed->requests = (MPI_Request *)requests;
    bool fits = (size_t)count <= FS_COUNT_OF(mixed->few);
    mixed->hosts = fits ? mixed->few : calloc(count, sizeof(MPI_Request));
    if (!mixed->hosts)
        return fs_raise_on_comm(MPI_COMM_SELF, call,
                                FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for %d requests", count));
    for (int i = 0; i < count; i++)
        mixed->hosts[i] = fs_is_our_request(requests[i]) ? MPI_REQUEST_NULL : requests[i];
    return MPI_SUCCESS;
}

/* Hands back what the host did to its own requests. Ours must not have been finished yet. */
static void close_mixed(mixed_t *mixed)
{
    for (int i = 0; i < mixed->count; i++)
        if (!fs_is_our_request(mixed->requests[i]) && mixed->requests[i] != mixed->hosts[i])
            mixed->requests[i] = mixed->hosts[i];
    if (mixed->hosts != mixed->few)
        free(mixed->hosts);
}

static int first_done(int count, const MPI_Request *requests)
{
    for (int i = 0; i < count; i++)
        if (fs_is_our_request(requests[i]) && fs_request_test(requests[i]))
            return i;
    return MPI_UNDEFINED;
}

static bool all_done(int count, const MPI_Request *requests)
{
    for (int i = 0; i < count; i++)
        if (fs_is_our_request(requests[i]) && !test_one(requests[i]))
            return false;
    return true;
}

/* Appends the indices of ours that are done, and returns the new length. */
static int list_done(int count, const MPI_Request *requests, int length, int *indices)
{
    for (int i = 0; i < count; i++)
        if (fs_is_our_request(requests[i]) && fs_request_test(requests[i]))
            indices[length++] = i;
    return length;
}

/* Finishes ours, after the host has answered `error` for its own. */
static int finish_all(int count, MPI_Request *requests, MPI_Status *statuses, const char *call,
                      int error)
{
    results_t results = {count, statuses, error};
    for (int i = 0; i < count; i++)
        if (fs_is_our_request(requests[i]))
            finish_into(&results, i, &requests[i], call);
    return results.error;
}

int fs_MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    FS_WITH_EXCHANGES(1, request, fs_MPI_Wait(request, status));
    if (!is_ours(request))
        return fs_host.Wait(request, status);
    if (FS_UNLIKELY(!is_given(status)))
        return fs_host.Wait(NO_REQUEST, status);
    return finish(request, status, __func__);
}

int fs_MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    FS_WITH_EXCHANGES(1, request, fs_MPI_Test(request, flag, status));
    if (!is_ours(request))
        return fs_host.Test(request, flag, status);
    if (FS_UNLIKELY(!flag || !is_given(status)))
        return fs_host.Test(NO_REQUEST, flag, status);
    *flag = test_one(*request);
    return *flag ? finish(request, status, __func__) : MPI_SUCCESS;
}

int fs_MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    if (FS_UNLIKELY(fs_exchanges_served))
        request = fs_exchange_stand_in(request);
    if (!fs_is_our_request(request))
        return fs_host.Request_get_status(request, flag, status);
    if (!flag || !is_given(status))
        return fs_host.Request_get_status(MPI_REQUEST_NULL, flag, status);
    *flag = test_one(request);
    if (*flag)
        set_empty(status);
    return MPI_SUCCESS;
}

int fs_MPI_Request_free(MPI_Request *request)
{
    if (FS_UNLIKELY(fs_ballots_left))
        fs_ballots_drop_ended();
    if (FS_UNLIKELY(fs_exchanges_served) && request)
        fs_exchange_forget(*request);
    if (!is_ours(request))
        return fs_host.Request_free(request);
    fs_request_abandon(*request);
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

/* A one-sided operation is never cancelled, and its status says so. */
int fs_MPI_Cancel(MPI_Request *request)
{
    return is_ours(request) ? MPI_SUCCESS : fs_host.Cancel(request);
}

static FS_NOINLINE int wait_all_mixed(int count, MPI_Request *requests, MPI_Status *statuses)
{
    mixed_t mixed;
    int error = open_mixed(&mixed, "MPI_Waitall", count, requests);
    if (error)
        return error;
    error = fs_host.Waitall(count, mixed.hosts, statuses);
    close_mixed(&mixed);
    return finish_all(count, requests, statuses, "MPI_Waitall", error);
}

/* Those before `first` are null, and have their statuses. */
static FS_NOINLINE int wait_all(int first, int count, MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = first; i < count; i++)
        if (!fs_is_our_request(requests[i]) && requests[i] != MPI_REQUEST_NULL)
            return wait_all_mixed(count, requests, statuses);
    results_t results = {count, statuses, MPI_SUCCESS};
    for (int i = first; i < count; i++) {
        if (requests[i] == MPI_REQUEST_NULL)
            set_empty(status_at(statuses, i));
        else
            finish_into(&results, i, &requests[i], "MPI_Waitall");
    }
    return results.error;
}

/* Operations on mapped memory are all complete from the start. Those are ended in a plain loop. */
static FS_NOINLINE int wait_all_after_done(int count, MPI_Request *requests, MPI_Status *statuses)
{
    if (FS_UNLIKELY(!is_given(statuses)))
        return fs_host.Waitall(1, NO_REQUEST, statuses);
    MPI_Request null = MPI_REQUEST_NULL;
    int done = 0;
    while (done < count && requests[done] == FS_REQUEST_DONE)
        requests[done++] = null;
    for (int i = 0; statuses != MPI_STATUSES_IGNORE && i < done; i++)
        set_empty(&statuses[i]);
    return wait_all(done, count, requests, statuses);
}

int fs_MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    FS_WITH_EXCHANGES(count, requests, fs_MPI_Waitall(count, requests, statuses));
    if (!has_ours(count, requests))
        return fs_host.Waitall(count, requests, statuses);
    return wait_all_after_done(count, requests, statuses);
}

static FS_NOINLINE int test_all(int count, MPI_Request *requests, int *flag, MPI_Status *statuses)
{
    if (!flag || !is_given(statuses))
        return fs_host.Testall(1, NO_REQUEST, flag, statuses);
    *flag = 0;
    if (!all_done(count, requests))
        return MPI_SUCCESS;
    mixed_t mixed;
    int error = open_mixed(&mixed, "MPI_Testall", count, requests);
    if (error)
        return error;
    error = fs_host.Testall(count, mixed.hosts, flag, statuses);
    close_mixed(&mixed);
    return *flag || error ? finish_all(count, requests, statuses, "MPI_Testall", error)
                          : MPI_SUCCESS;
}

int fs_MPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    FS_WITH_EXCHANGES(count, requests, fs_MPI_Testall(count, requests, flag, statuses));
    if (!has_ours(count, requests))
        return fs_host.Testall(count, requests, flag, statuses);
    return test_all(count, requests, flag, statuses);
}

/* The host may write a whole empty status when it has nothing to report. */
static int test_any_of_host(mixed_t *mixed, int *index, MPI_Status *status)
{
    MPI_Status copy, *given = status == MPI_STATUS_IGNORE ? status : &copy;
    if (given == &copy)
        copy = *status;
    int flag = 0, error = fs_host.Testany(mixed->count, mixed->hosts, index, &flag, given);
    if (given == &copy && *index != MPI_UNDEFINED)
        *status = copy;
    return error;
}

/* Leaves `*index` undefined if none has ended and this is not to `block`. */
static FS_NOINLINE int complete_any(const char *call, bool block, int count, MPI_Request *requests,
                                    int *index, MPI_Status *status)
{
    int ours = first_done(count, requests), error = MPI_SUCCESS;
    *index = MPI_UNDEFINED;
    if (ours == MPI_UNDEFINED) {
        mixed_t mixed;
        if ((error = open_mixed(&mixed, call, count, requests)))
            return error;
        do {
            error = test_any_of_host(&mixed, index, status);
            if (error || *index != MPI_UNDEFINED)
                break;
            fs_mpi_host_progress(NULL);
        } while (block && (ours = first_done(count, requests)) == MPI_UNDEFINED);
        close_mixed(&mixed);
    }
    if (ours == MPI_UNDEFINED)
        return error;
    *index = ours;
    return finish(&requests[ours], status, call);
}

int fs_MPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    FS_WITH_EXCHANGES(count, requests, fs_MPI_Waitany(count, requests, index, status));
    if (!has_ours(count, requests))
        return fs_host.Waitany(count, requests, index, status);
    if (!index || !is_given(status))
        return fs_host.Waitany(1, NO_REQUEST, index, status);
    return complete_any(__func__, true, count, requests, index, status);
}

int fs_MPI_Testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    FS_WITH_EXCHANGES(count, requests, fs_MPI_Testany(count, requests, index, flag, status));
    if (!has_ours(count, requests))
        return fs_host.Testany(count, requests, index, flag, status);
    if (!index || !flag || !is_given(status))
        return fs_host.Testany(1, NO_REQUEST, index, flag, status);
    int error = complete_any(__func__, false, count, requests, index, status);
    *flag = *index != MPI_UNDEFINED;
    return error;
}

static FS_NOINLINE int complete_some(const char *call, bool block, int count, MPI_Request *requests,
                                     int *outcount, int *indices, MPI_Status *statuses)
{
    mixed_t mixed;
    int hosts, error = open_mixed(&mixed, call, count, requests);
    if (error)
        return error;
    do {
        hosts = 0;
        error = fs_host.Testsome(count, mixed.hosts, &hosts, indices, statuses);
        hosts = hosts == MPI_UNDEFINED ? 0 : hosts;
        *outcount = list_done(count, requests, hosts, indices);
        if (*outcount == 0)
            fs_mpi_host_progress(NULL);
    } while (block && *outcount == 0 && !error);
    close_mixed(&mixed);
    results_t results = {*outcount, statuses, error};
    for (int i = hosts; i < *outcount; i++)
        finish_into(&results, i, &requests[indices[i]], call);
    return results.error;
}

int fs_MPI_Waitsome(int count, MPI_Request requests[], int *outcount, int indices[],
                    MPI_Status *statuses)
{
    FS_WITH_EXCHANGES(count, requests,
                      fs_MPI_Waitsome(count, requests, outcount, indices, statuses));
    if (!has_ours(count, requests))
        return fs_host.Waitsome(count, requests, outcount, indices, statuses);
    if (!outcount || !indices || !is_given(statuses))
        return fs_host.Waitsome(1, NO_REQUEST, outcount, indices, statuses);
    return complete_some(__func__, true, count, requests, outcount, indices, statuses);
}

int fs_MPI_Testsome(int count, MPI_Request requests[], int *outcount, int indices[],
                    MPI_Status *statuses)
{
    FS_WITH_EXCHANGES(count, requests,
                      fs_MPI_Testsome(count, requests, outcount, indices, statuses));
    if (!has_ours(count, requests))
        return fs_host.Testsome(count, requests, outcount, indices, statuses);
    if (!outcount || !indices || !is_given(statuses))
        return fs_host.Testsome(1, NO_REQUEST, outcount, indices, statuses);
    return complete_some(__func__, false, count, requests, outcount, indices, statuses);
}

#ifndef OPEN_MPI

int fs_MPI_Request_get_status_all(int count, const MPI_Request requests[], int *flag,
                                  MPI_Status *statuses)
{
    FS_WITH_EXCHANGES(count, requests,
                      fs_MPI_Request_get_status_all(count, requests, flag, statuses));
    if (!has_ours(count, requests))
        return fs_host.Request_get_status_all(count, requests, flag, statuses);
    if (!flag || !is_given(statuses))
        return fs_host.Request_get_status_all(1, NO_REQUEST, flag, statuses);
    *flag = 0;
    if (!all_done(count, requests))
        return MPI_SUCCESS;
    mixed_t mixed;
    int error = open_mixed(&mixed, __func__, count, requests);
    if (error)
        return error;
    error = fs_host.Request_get_status_all(count, mixed.hosts, flag, statuses);
    close_mixed(&mixed);
    return error;
}

int fs_MPI_Request_get_status_any(int count, const MPI_Request requests[], int *index, int *flag,
                                  MPI_Status *status)
{
    FS_WITH_EXCHANGES(count, requests,
                      fs_MPI_Request_get_status_any(count, requests, index, flag, status));
    if (!has_ours(count, requests))
        return fs_host.Request_get_status_any(count, requests, index, flag, status);
    if (!index || !flag || !is_given(status))
        return fs_host.Request_get_status_any(1, NO_REQUEST, index, flag, status);
    *index = first_done(count, requests);
    if (*index != MPI_UNDEFINED)
        return fs_MPI_Request_get_status(requests[*index], flag, status);
    mixed_t mixed;
    int error = open_mixed(&mixed, __func__, count, requests);
    if (error)
        return error;
    fs_mpi_host_progress(NULL);
    error = fs_host.Request_get_status_any(count, mixed.hosts, index, flag, status);
    *flag = *flag && *index != MPI_UNDEFINED;
    close_mixed(&mixed);
    return error;
}

int fs_MPI_Request_get_status_some(int count, const MPI_Request requests[], int *outcount,
                                   int indices[], MPI_Status *statuses)
{
    FS_WITH_EXCHANGES(count, requests,
                      fs_MPI_Request_get_status_some(count, requests, outcount, indices, statuses));
    if (!has_ours(count, requests))
        return fs_host.Request_get_status_some(count, requests, outcount, indices, statuses);
    if (!outcount || !indices || !is_given(statuses))
        return fs_host.Request_get_status_some(1, NO_REQUEST, outcount, indices, statuses);
    mixed_t mixed;
    int hosts = 0, error = open_mixed(&mixed, __func__, count, requests);
    if (error)
        return error;
    fs_mpi_host_progress(NULL);
    error = fs_host.Request_get_status_some(count, mixed.hosts, &hosts, indices, statuses);
    close_mixed(&mixed);
    hosts = hosts == MPI_UNDEFINED ? 0 : hosts;
    *outcount = list_done(count, requests, hosts, indices);
    for (int i = hosts; i < *outcount; i++)
        set_empty(status_at(statuses, i));
    return error;
}

#endif
