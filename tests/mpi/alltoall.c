/* Persistent all-to-alls, which a preload may serve from a plan. The check `plans` runs them. */
#include "harness.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5

enum { BLOCK = 3000, UNTOUCHED = -1 };
typedef enum kind { UNIFORM, VARYING, TYPED, KINDS } kind_t;

typedef struct exchange {
    kind_t kind;
    MPI_Comm comm;
    int rank, size, run;
    int *send, *receive, *counts, *offsets;
    MPI_Datatype *types;
    MPI_Request request;
} exchange_t;

/* The same both ways. Some pairs exchange nothing. */
static int count_between(const exchange_t *e, int peer)
{
    return e->kind == UNIFORM ? BLOCK : (e->rank + peer) % 3 * (BLOCK / 2);
}

static int value(const exchange_t *e, int from, int to, int i)
{
    return ((e->run * e->size + from) * e->size + to) * BLOCK + i;
}

/* Varying blocks arrive in reverse order, and typed ones in every other word. */
static int place(const exchange_t *e, int peer, int i)
{
    return e->kind == TYPED ? 2 * (peer * BLOCK + i)
                            : (e->kind == VARYING ? e->size - 1 - peer : peer) * BLOCK + i;
}

static void initialise(exchange_t *e, MPI_Info info)
{
    int *receive_counts = e->counts + e->size, *receive_offsets = e->offsets + e->size;
    for (int peer = 0; peer < e->size; peer++) {
        int unit = e->kind == TYPED ? sizeof(int) : 1;
        e->counts[peer] = count_between(e, peer);
        receive_counts[peer] = e->kind == TYPED ? 1 : e->counts[peer];
        e->offsets[peer] = peer * BLOCK * unit;
        receive_offsets[peer] = place(e, peer, 0) * unit;
        e->types[peer] = MPI_INT;
        e->types[e->size + peer] = strided(e->counts[peer], 2, MPI_INT);
    }
    if (e->kind == UNIFORM)
        MPI_Alltoall_init(e->send, BLOCK, MPI_INT, e->receive, BLOCK, MPI_INT, e->comm, info,
                          &e->request);
    else if (e->kind == VARYING)
        MPI_Alltoallv_init(e->send, e->counts, e->offsets, MPI_INT, e->receive, receive_counts,
                           receive_offsets, MPI_INT, e->comm, info, &e->request);
    else
        MPI_Alltoallw_init(e->send, e->counts, e->offsets, e->types, e->receive, receive_counts,
                           receive_offsets, e->types + e->size, e->comm, info, &e->request);
}

static int words_of(const exchange_t *e)
{
    return 2 * BLOCK * e->size;
}

/* `choice` is the hint's value, or null for none. */
static exchange_t open_exchange(kind_t kind, MPI_Comm comm, const char *choice)
{
    exchange_t e = {.kind = kind, .comm = comm};
    MPI_Info info;
    MPI_Comm_rank(comm, &e.rank);
    MPI_Comm_size(comm, &e.size);
    e.send = allocate(words_of(&e), sizeof(int));
    e.receive = allocate(words_of(&e), sizeof(int));
    e.counts = allocate(e.size, 2 * sizeof(int));
    e.offsets = allocate(e.size, 2 * sizeof(int));
    e.types = allocate(e.size, 2 * sizeof(MPI_Datatype));
    e.receive[0] = UNTOUCHED;
    MPI_Info_create(&info);
    if (choice)
        MPI_Info_set(info, "farside_exchange", choice);
    initialise(&e, info);
    MPI_Info_free(&info);
    CHECK_EQUAL(e.receive[0], UNTOUCHED);
    return e;
}

static void close_exchange(exchange_t *e)
{
    MPI_Request_free(&e->request);
    CHECK(e->request == MPI_REQUEST_NULL);
    for (int peer = 0; peer < e->size; peer++)
        MPI_Type_free(&e->types[e->size + peer]);
    void *arrays[] = {e->send, e->receive, e->counts, e->offsets, e->types};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static void fill(exchange_t *e)
{
    e->run++;
    for (int i = 0; i < words_of(e); i++) {
        e->send[i] = value(e, e->rank, i / BLOCK, i % BLOCK);
        e->receive[i] = UNTOUCHED;
    }
}

/* It also spoils the send buffer, which no other rank may still be reading. */
static void verify(exchange_t *e)
{
    int wrong = 0;
    memset(e->send, 0, words_of(e) * sizeof(int));
    for (int peer = 0; peer < e->size; peer++)
        for (int i = 0; i < count_between(e, peer); i++) {
            wrong += e->receive[place(e, peer, i)] != value(e, peer, e->rank, i);
            e->receive[place(e, peer, i)] = UNTOUCHED;
        }
    for (int i = 0; i < words_of(e); i++)
        wrong += e->receive[i] != UNTOUCHED;
    CHECK_EQUAL(wrong, 0);
}

static void run_once(exchange_t *e)
{
    fill(e);
    MPI_Start(&e->request);
    MPI_Wait(&e->request, MPI_STATUS_IGNORE);
    verify(e);
}

static void alltoalls_of_each_kind(void)
{
    static const char *const choices[] = {"always", "never", NULL};
    for (int i = 0; i < KINDS * COUNT_OF(choices); i++) {
        exchange_t e = open_exchange(i % KINDS, MPI_COMM_WORLD, choices[i / KINDS]);
        for (int run = 0; run < 3; run++)
            run_once(&e);
        close_exchange(&e);
    }
}

enum { WAITALL, WAITANY, WAITSOME, TEST, TESTALL, TESTANY, TESTSOME, GET_STATUS, ENDINGS };

/* Returns how many of the pair it has found complete. */
static int try_to_end(int ending, MPI_Request *pair, int ended)
{
    int done = 0, indices[2];
    MPI_Status statuses[2];
    switch (ending) {
    case WAITALL:
        return MPI_Waitall(2, pair, statuses) == MPI_SUCCESS ? 2 : 0;
    case WAITANY:
        return MPI_Waitany(2, pair, indices, statuses) == MPI_SUCCESS;
    case WAITSOME:
        MPI_Waitsome(2, pair, &done, indices, statuses);
        return done;
    case TEST:
        MPI_Test(&pair[ended], &done, statuses);
        return done;
    case TESTALL:
        MPI_Testall(2, pair, &done, statuses);
        return 2 * done;
    case TESTANY:
        MPI_Testany(2, pair, indices, &done, statuses);
        return done;
    case TESTSOME:
        MPI_Testsome(2, pair, &done, indices, statuses);
        return done;
    default:
        MPI_Request_get_status(pair[ended], &done, statuses);
        return done && MPI_Wait(&pair[ended], statuses) == MPI_SUCCESS;
    }
}

/* Beside a request of the host's. Its own persistent collectives fail in MPICH's MPI_Testall. */
static void alltoalls_end_in_any_call(void)
{
    exchange_t e = open_exchange(TYPED, MPI_COMM_WORLD, "always");
    MPI_Request pair[2] = {e.request};
    int received = -1;
    MPI_Recv_init(&received, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, &pair[1]);
    for (int ending = 0; ending < ENDINGS; ending++) {
        int ended = 0;
        fill(&e);
        MPI_Startall(2, pair);
        MPI_Send(&ending, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
        while (ended >= 0 && ended < 2)
            ended += try_to_end(ending, pair, ended);
        CHECK_EQUAL(ended, 2);
        CHECK_EQUAL(received, ending);
        CHECK(pair[0] == e.request);
        verify(&e);
    }
    MPI_Request_free(&pair[1]);
    close_exchange(&e);
}

static bool is_empty(const MPI_Status *status)
{
    int count = -1;
    MPI_Get_count(status, MPI_BYTE, &count);
    return status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG && count == 0;
}

static void check_calls_for_one(MPI_Request *request)
{
    MPI_Status statuses[3] = {0};
    int done[2] = {0};
    MPI_Wait(request, &statuses[0]);
    MPI_Test(request, &done[0], &statuses[1]);
    MPI_Request_get_status(*request, &done[1], &statuses[2]);
    CHECK(done[0] && done[1]);
    for (int i = 0; i < COUNT_OF(statuses); i++)
        CHECK(is_empty(&statuses[i]));
}

static void check_calls_for_two(MPI_Request *pair)
{
    MPI_Status statuses[2] = {0};
    int done[2] = {0}, none[4] = {0}, indices[2];
    MPI_Waitall(2, pair, statuses);
    CHECK(is_empty(&statuses[0]) && is_empty(&statuses[1]));
    MPI_Testall(2, pair, &done[0], statuses);
    MPI_Waitany(2, pair, &none[0], statuses);
    MPI_Testany(2, pair, &none[1], &done[1], statuses);
    MPI_Waitsome(2, pair, &none[2], indices, statuses);
    MPI_Testsome(2, pair, &none[3], indices, statuses);
    CHECK(done[0] && done[1]);
    for (int i = 0; i < COUNT_OF(none); i++)
        CHECK_EQUAL(none[i], MPI_UNDEFINED);
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    MPI_Request_get_status_all(2, pair, &done[0], statuses);
    MPI_Request_get_status_any(2, pair, &none[0], &done[1], statuses);
    MPI_Request_get_status_some(2, pair, &none[1], indices, statuses);
    CHECK(done[0] && done[1] && none[0] == MPI_UNDEFINED && none[1] == MPI_UNDEFINED);
#endif
}

/* Before the first run, and after each. */
static void inactive_alltoalls_end_at_once(void)
{
    exchange_t a = open_exchange(UNIFORM, MPI_COMM_WORLD, "always");
    exchange_t b = open_exchange(TYPED, MPI_COMM_WORLD, "always");
    MPI_Request pair[2] = {a.request, b.request};
    for (int run = 0; run < 2; run++) {
        check_calls_for_one(pair);
        check_calls_for_two(pair);
        CHECK(pair[0] == a.request && pair[1] == b.request);
        run_once(&a);
    }
    close_exchange(&a);
    close_exchange(&b);
}

static void ended_alltoall_is_passed_over(void)
{
    exchange_t a = open_exchange(UNIFORM, MPI_COMM_WORLD, "always");
    exchange_t b = open_exchange(TYPED, MPI_COMM_WORLD, "always");
    MPI_Request pair[2] = {a.request, b.request};
    for (int ending = WAITALL; ending <= WAITSOME; ending++) {
        fill(&a);
        fill(&b);
        MPI_Startall(2, pair);
        MPI_Wait(&pair[0], MPI_STATUS_IGNORE);
        verify(&a);
        CHECK_EQUAL(try_to_end(ending, pair, 0), ending == WAITALL ? 2 : 1);
        verify(&b);
    }
    close_exchange(&a);
    close_exchange(&b);
}

/* MPI orders neither the starts nor the frees, and a free waits for no other rank. */
static void alltoalls_in_any_order(void)
{
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    exchange_t pair[2] = {open_exchange(VARYING, comm, "always"),
                          open_exchange(TYPED, MPI_COMM_WORLD, "always")};
    for (int i = 0; i < 2; i++) {
        fill(&pair[(rank + i) % 2]);
        MPI_Start(&pair[(rank + i) % 2].request);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Wait(&pair[(rank + i) % 2].request, MPI_STATUS_IGNORE);
        verify(&pair[(rank + i) % 2]);
    }
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++)
        close_exchange(&pair[(rank + i) % 2]);
    if (next > 0)
        MPI_Send(NULL, 0, MPI_INT, next, 0, MPI_COMM_WORLD);
    MPI_Comm_free(&comm);
}

enum { IN_BARRIER, IN_WAITALL, IN_TESTS, WAYS_TO_WAIT };

/* For a barrier that the others enter after their runs. */
static void wait_for_barrier(exchange_t *e, int way)
{
    MPI_Request pair[2] = {e->request};
    if (way == IN_BARRIER) {
        barrier();
        return;
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &pair[1]);
    if (way == IN_WAITALL)
        MPI_Waitall(2, pair, (MPI_Status[2]){0});
    for (int done = 0; !done;)
        MPI_Test(&pair[1], &done, MPI_STATUS_IGNORE);
}

/* A rank that has started must serve the others from inside any call that waits. */
static void alltoalls_advance_in_other_calls(void)
{
    exchange_t e = open_exchange(TYPED, MPI_COMM_WORLD, "always");
    for (int way = 0; way < WAYS_TO_WAIT; way++) {
        fill(&e);
        if (rank > 0)
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Start(&e.request);
        for (int peer = 1; rank == 0 && peer < ranks; peer++)
            MPI_Send(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
        if (rank > 0)
            MPI_Wait(&e.request, MPI_STATUS_IGNORE);
        wait_for_barrier(&e, way);
        MPI_Wait(&e.request, MPI_STATUS_IGNORE);
        verify(&e);
    }
    close_exchange(&e);
}

static void alltoall_in_place(void)
{
    int *words = allocate(ranks, sizeof *words);
    MPI_Request request;
    MPI_Alltoall_init(MPI_IN_PLACE, 0, MPI_INT, words, 1, MPI_INT, MPI_COMM_WORLD, MPI_INFO_NULL,
                      &request);
    for (int peer = 0; peer < ranks; peer++)
        words[peer] = rank;
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int peer = 0; peer < ranks; peer++)
        CHECK_EQUAL(words[peer], peer);
    MPI_Request_free(&request);
    free(words);
}

static void alltoall_left_to_finalize(void)
{
    static exchange_t e;
    e = open_exchange(UNIFORM, MPI_COMM_WORLD, "always");
    run_once(&e);
}

const test_case_t alltoall_cases[] = {CASE(alltoalls_of_each_kind, ONE_FLAVOR | BY_NAME),
                                      CASE(alltoalls_end_in_any_call, ONE_FLAVOR | BY_NAME),
                                      CASE(inactive_alltoalls_end_at_once, ONE_FLAVOR | BY_NAME),
                                      CASE(ended_alltoall_is_passed_over, ONE_FLAVOR | BY_NAME),
                                      CASE(alltoalls_in_any_order, ONE_FLAVOR | BY_NAME),
                                      CASE(alltoalls_advance_in_other_calls, ONE_FLAVOR | BY_NAME),
                                      CASE(alltoall_in_place, ONE_FLAVOR | BY_NAME),
                                      CASE(alltoall_left_to_finalize, ONE_FLAVOR | BY_NAME),
                                      {0}};

#else
const test_case_t alltoall_cases[] = {{0}};
#endif
