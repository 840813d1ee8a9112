/* Persistent all-to-alls, which a preload may serve from a plan. alltoalls.py runs them. */
#include <glob.h>
#include <stdio.h>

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
    bool has_freed_types;
    void *large_arrays[2];
    MPI_Request request;
} exchange_t;

/* Whether this rank calls the large-count forms, where the host has them. */
static bool large_counts;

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

#if MPI_VERSION >= 4
static void initialise_large(exchange_t *e, MPI_Info info)
{
    MPI_Count *counts = allocate(e->size, 2 * sizeof *counts);
    MPI_Aint *offsets = allocate(e->size, 2 * sizeof *offsets);
    for (int i = 0; i < 2 * e->size; i++) {
        counts[i] = e->counts[i];
        offsets[i] = e->offsets[i];
    }
    if (e->kind == UNIFORM)
        MPI_Alltoall_init_c(e->send, BLOCK, MPI_INT, e->receive, BLOCK, MPI_INT, e->comm, info,
                            &e->request);
    else if (e->kind == VARYING)
        MPI_Alltoallv_init_c(e->send, counts, offsets, MPI_INT, e->receive, counts + e->size,
                             offsets + e->size, MPI_INT, e->comm, info, &e->request);
    else
        MPI_Alltoallw_init_c(e->send, counts, offsets, e->types, e->receive, counts + e->size,
                             offsets + e->size, e->types + e->size, e->comm, info, &e->request);
    e->large_arrays[0] = counts;
    e->large_arrays[1] = offsets;
}
#endif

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
#if MPI_VERSION >= 4
    if (large_counts) {
        initialise_large(e, info);
        return;
    }
#endif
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
static MPI_Info info_with(const char *choice)
{
    MPI_Info info;
    MPI_Info_create(&info);
    if (choice)
        MPI_Info_set(info, "farside_exchange", choice);
    return info;
}

static bool is_making_a_plan(void)
{
    glob_t threads;
    bool found = false;
    CHECK_EQUAL(glob("/proc/self/task/*/comm", 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char name[32];
        FILE *file = fopen(threads.gl_pathv[i], "r");
        found |= file && fgets(name, sizeof name, file) && strcmp(name, "farside-plan\n") == 0;
        if (file)
            fclose(file);
    }
    globfree(&threads);
    return found;
}

/* Uses up the runs that the host carries. After the set-up there is one more. */
static void warm_up(MPI_Request *request)
{
    for (int making = true, made = false; !made;) {
        made = !making;
        MPI_Start(request);
        MPI_Wait(request, MPI_STATUS_IGNORE);
        making = is_making_a_plan();
        MPI_Allreduce(MPI_IN_PLACE, &making, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    }
}

static exchange_t open_cold(kind_t kind, MPI_Comm comm, const char *choice)
{
    exchange_t e = {.kind = kind, .comm = comm};
    MPI_Info info = info_with(choice);
    MPI_Comm_rank(comm, &e.rank);
    MPI_Comm_size(comm, &e.size);
    e.send = allocate(words_of(&e), sizeof(int));
    e.receive = allocate(words_of(&e), sizeof(int));
    e.counts = allocate(e.size, 2 * sizeof(int));
    e.offsets = allocate(e.size, 2 * sizeof(int));
    e.types = allocate(e.size, 2 * sizeof(MPI_Datatype));
    e.receive[0] = UNTOUCHED;
    initialise(&e, info);
    MPI_Info_free(&info);
    CHECK_EQUAL(e.receive[0], UNTOUCHED);
    return e;
}

/* The cases run twice: on the first runs, and with WARM_ALLTOALLS on those of the plan. */
static exchange_t open_exchange(kind_t kind, MPI_Comm comm, const char *choice)
{
    exchange_t e = open_cold(kind, comm, choice);
    if (getenv("WARM_ALLTOALLS"))
        warm_up(&e.request);
    return e;
}

static void close_exchange(exchange_t *e)
{
    MPI_Request_free(&e->request);
    CHECK(e->request == MPI_REQUEST_NULL);
    for (int peer = 0; peer < e->size && !e->has_freed_types; peer++)
        MPI_Type_free(&e->types[e->size + peer]);
    void *arrays[] = {e->send,  e->receive,         e->counts,         e->offsets,
                      e->types, e->large_arrays[0], e->large_arrays[1]};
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

static void run_each_kind(MPI_Comm comm, const char *choice)
{
    for (kind_t kind = UNIFORM; kind < KINDS; kind++) {
        exchange_t e = open_exchange(kind, comm, choice);
        for (int run = 0; run < 3; run++)
            run_once(&e);
        close_exchange(&e);
    }
}

static void alltoalls_of_each_kind(void)
{
    run_each_kind(MPI_COMM_WORLD, "always");
}

static void alltoall_without_a_key(void)
{
    run_each_kind(MPI_COMM_WORLD, NULL);
}

static void alltoall_refused_by_key(void)
{
    run_each_kind(MPI_COMM_WORLD, "never");
}

static void alltoall_asked_by_one_rank(void)
{
    run_each_kind(MPI_COMM_WORLD, rank == 0 ? "always" : NULL);
    run_each_kind(MPI_COMM_WORLD, rank == 0 ? "never" : "always");
}

static void large_counts_on_some_ranks(void)
{
    large_counts = rank % 2;
    run_each_kind(MPI_COMM_WORLD, "always");
    run_each_kind(MPI_COMM_WORLD, NULL);
    large_counts = false;
}

static long process_status(const char *field)
{
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            value = strtol(line + strlen(field), NULL, 10);
    if (status)
        fclose(status);
    CHECK(value > 0);
    return value;
}

/* The others start only once rank 0 has, so its start can send them nothing. */
static void start_rank_0_first(MPI_Request *request)
{
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Start(request);
    for (int peer = 1; rank == 0 && peer < ranks; peer++)
        MPI_Send(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
}

/* It needs no second buffer. Rank 0 sends from the barrier, and has to wait for room there. */
static void large_alltoall(void)
{
    enum { KIB = 1024, BLOCK_KIB = 32 * KIB, BLOCK_BYTES = BLOCK_KIB * KIB };
    size_t bytes = (size_t)ranks * BLOCK_BYTES;
    char *send = memset(allocate(bytes, 1), 1 + rank, bytes);
    char *receive = memset(allocate(bytes, 1), UNTOUCHED, bytes);
    MPI_Info info = info_with("always");
    MPI_Request request;
    long peak = process_status("VmHWM:");
    MPI_Alltoall_init(send, BLOCK_BYTES, MPI_BYTE, receive, BLOCK_BYTES, MPI_BYTE, MPI_COMM_WORLD,
                      info, &request);
    warm_up(&request);
    CHECK(process_status("VmHWM:") - peak < BLOCK_KIB);
    receive[0] = receive[bytes - 1] = UNTOUCHED;
    start_rank_0_first(&request);
    if (rank > 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    barrier();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(receive[0] == 1 && receive[bytes - 1] == ranks);
    MPI_Request_free(&request);
    MPI_Info_free(&info);
    free(send);
    free(receive);
}

/* Only rank 0 has wide gaps between its blocks. */
static void sparse_alltoall(void)
{
    int stride = rank == 0 ? 1 << 20 : 1;
    int *send = allocate(ranks, sizeof *send), *receive = allocate(ranks, stride * sizeof *receive);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    MPI_Info info = info_with("always");
    MPI_Request request;
    MPI_Alltoall_init(send, 1, MPI_INT, receive, 1, spaced, MPI_COMM_WORLD, info, &request);
    for (int peer = 0; peer < ranks; peer++)
        send[peer] = 1 + rank;
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int peer = 0; peer < ranks; peer++)
        CHECK_EQUAL(receive[(size_t)peer * stride], 1 + peer);
    MPI_Request_free(&request);
    MPI_Info_free(&info);
    MPI_Type_free(&spaced);
    free(send);
    free(receive);
}

static void await_turn(void)
{
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void pass_turn(void)
{
    if (next > 0)
        MPI_Send(NULL, 0, MPI_INT, next, 0, MPI_COMM_WORLD);
}

/* Each rank makes and frees its request before the next one begins. */
static void open_and_close_in_turn(MPI_Comm comm, const char *choice)
{
    await_turn();
    exchange_t e = open_cold(UNIFORM, comm, choice);
    close_exchange(&e);
    pass_turn();
}

/* MPI would let the set-up wait for the other ranks, but that of the stock MPIs does not. */
static void unasked_alltoall_waits_for_nobody(void)
{
    long threads = process_status("Threads:");
    open_and_close_in_turn(MPI_COMM_WORLD, NULL);
    CHECK_EQUAL(process_status("Threads:"), threads);
}

static int note_deletion(MPI_Comm comm, int keyval, void *deleted, void *state)
{
    (void)comm, (void)keyval, (void)state;
    *(bool *)deleted = true;
    return MPI_SUCCESS;
}

/* MPICH deletes a communicator's attributes only once no request holds it. */
static void unasked_alltoall_lets_its_communicator_go(void)
{
    static bool deleted;
    int keyval;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &keyval, NULL);
    MPI_Comm_set_attr(comm, keyval, &deleted);
    run_each_kind(comm, NULL);
    MPI_Comm_free(&comm);
    CHECK(deleted);
    MPI_Comm_free_keyval(&keyval);
}

static void unasked_alltoall_before_a_disconnect(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    open_and_close_in_turn(comm, NULL);
    MPI_Comm_disconnect(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

/* Each rank makes, starts and tests its request before the next one begins. */
static void asked_alltoall_waits_for_nobody(void)
{
    int done = 0;
    await_turn();
    exchange_t e = open_cold(UNIFORM, MPI_COMM_WORLD, "always");
    fill(&e);
    MPI_Startall(1, &e.request);
    MPI_Test(&e.request, &done, MPI_STATUS_IGNORE);
    CHECK(!done || next == 0);
    pass_turn();
    if (!done)
        MPI_Wait(&e.request, MPI_STATUS_IGNORE);
    verify(&e);
    warm_up(&e.request);
    run_once(&e);
    close_exchange(&e);
}

static void alltoalls_made_in_any_order(void)
{
    MPI_Comm comms[2] = {MPI_COMM_WORLD};
    exchange_t pair[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (int i = rank; i < rank + 2; i++)
        pair[i % 2] = open_cold(TYPED, comms[i % 2], "always");
    for (int i = 0; i < 2; i++) {
        run_once(&pair[i]);
        warm_up(&pair[i].request);
        run_once(&pair[i]);
        close_exchange(&pair[i]);
    }
    MPI_Comm_free(&comms[1]);
}

static void alltoalls_never_started(void)
{
    static exchange_t left;
    open_and_close_in_turn(MPI_COMM_WORLD, "always");
    await_turn();
    left = open_cold(UNIFORM, MPI_COMM_WORLD, "always");
    pass_turn();
    CHECK(left.request != MPI_REQUEST_NULL && !is_making_a_plan());
}

static void alltoall_outlives_its_arguments(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    exchange_t e = open_cold(TYPED, comm, "always");
    /* The array itself has to stay as it is. */
    for (int peer = 0; peer < e.size; peer++)
        MPI_Type_free(&(MPI_Datatype){e.types[e.size + peer]});
    e.has_freed_types = true;
    MPI_Comm_free(&comm);
    run_once(&e);
    warm_up(&e.request);
    run_once(&e);
    close_exchange(&e);
}

/* Unlike a wait, a test gives the set-up no time beyond the run's. */
static void run_by_tests(exchange_t *e, int runs)
{
    for (int run = 0; run < runs; run++) {
        e->run %= 100;
        fill(e);
        MPI_Start(&e->request);
        for (int done = 0; !done;)
            MPI_Test(&e->request, &done, MPI_STATUS_IGNORE);
        verify(e);
    }
}

/* alltoalls.py counts the plan's puts. */
static void plan_takes_over_between_tests(void)
{
    exchange_t e = open_cold(UNIFORM, MPI_COMM_WORLD, "always");
    run_by_tests(&e, 1);
    for (int making = true; making;) {
        making = is_making_a_plan();
        MPI_Allreduce(MPI_IN_PLACE, &making, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
        run_by_tests(&e, 1);
    }
    run_by_tests(&e, 100);
    close_exchange(&e);
}

static void abandon_after(int runs, MPI_Comm comm)
{
    exchange_t e = open_cold(UNIFORM, comm, "always");
    run_by_tests(&e, runs);
    await_turn();
    close_exchange(&e);
    pass_turn();
}

/* What is left of the set-ups ends in MPI_Comm_disconnect, and in MPI_Finalize. */
static void alltoalls_freed_during_the_set_up(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int runs = 1; runs <= 32; runs++)
        abandon_after(runs, comm);
    MPI_Comm_disconnect(&comm);
    abandon_after(2, MPI_COMM_WORLD);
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
    await_turn();
    for (int i = 0; i < 2; i++)
        close_exchange(&pair[(rank + i) % 2]);
    pass_turn();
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
        start_rank_0_first(&e.request);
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

const test_case_t alltoall_cases[] = {
    CASE(alltoalls_of_each_kind, ONE_FLAVOR | BY_NAME),
    CASE(large_alltoall, ONE_FLAVOR | BY_NAME),
    CASE(alltoall_without_a_key, ONE_FLAVOR | BY_NAME),
    CASE(alltoall_refused_by_key, ONE_FLAVOR | BY_NAME),
    CASE(alltoall_asked_by_one_rank, ONE_FLAVOR | BY_NAME),
    CASE(large_counts_on_some_ranks, ONE_FLAVOR | BY_NAME),
    CASE(sparse_alltoall, ONE_FLAVOR | BY_NAME),
    CASE(unasked_alltoall_lets_its_communicator_go, ONE_FLAVOR | BY_NAME),
    CASE(unasked_alltoall_before_a_disconnect, ONE_FLAVOR | BY_NAME),
    CASE(unasked_alltoall_waits_for_nobody, ONE_FLAVOR | BY_NAME),
    CASE(asked_alltoall_waits_for_nobody, ONE_FLAVOR | BY_NAME),
    CASE(alltoalls_made_in_any_order, ONE_FLAVOR | BY_NAME),
    CASE(alltoalls_never_started, ONE_FLAVOR | BY_NAME),
    CASE(alltoall_outlives_its_arguments, ONE_FLAVOR | BY_NAME),
    CASE(plan_takes_over_between_tests, ONE_FLAVOR | BY_NAME),
    CASE(alltoalls_end_in_any_call, ONE_FLAVOR | BY_NAME),
    CASE(inactive_alltoalls_end_at_once, ONE_FLAVOR | BY_NAME),
    CASE(ended_alltoall_is_passed_over, ONE_FLAVOR | BY_NAME),
    CASE(alltoalls_in_any_order, ONE_FLAVOR | BY_NAME),
    CASE(alltoalls_advance_in_other_calls, ONE_FLAVOR | BY_NAME),
    CASE(alltoall_in_place, ONE_FLAVOR | BY_NAME),
    CASE(alltoall_left_to_finalize, ONE_FLAVOR | BY_NAME),
    CASE(alltoalls_freed_during_the_set_up, ONE_FLAVOR | BY_NAME),
    {0}};

#else
const test_case_t alltoall_cases[] = {{0}};
#endif
