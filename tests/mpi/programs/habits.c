/*
 * habits SCENE: jobs on two ranks that spend their time in one known way, for the report.
 *
 *   windows   only makes and frees windows
 *   kinds     known amounts of each kind of operation, on own memory and on the other rank's
 *   requests  a loop of MPI_Rget and MPI_Wait
 *   threads   the same in two threads, one after the other
 *   messages  a long MPI_Wait for a message, after one for a get
 *   mixed     a long MPI_Waitall for a message and a get
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { WORDS = 1 << 15, PAUSE_MICROSECONDS = 400000 };

static long copy[WORDS];
static int rank;
static MPI_Comm reversed; /* so that a rank in the window is not that in the world */
static MPI_Win win;

static void open_window(void)
{
    void *base;
    MPI_Win_allocate(sizeof copy, sizeof *copy, MPI_INFO_NULL, reversed, &base, &win);
}

static void windows(void)
{
    for (int i = 0; i < 20000; i++) {
        open_window();
        MPI_Win_free(&win);
    }
}

static void kinds(void)
{
    MPI_Datatype pairs;
    MPI_Type_vector(5, 2, 4, MPI_LONG, &pairs);
    MPI_Type_commit(&pairs);
    for (int i = 0; i < 3; i++)
        MPI_Get(&copy[100 + 10 * i], 10, MPI_LONG, 1 - rank, 0, 1, pairs, win);
    MPI_Get(&copy[200], 1, MPI_LONG, rank, 0, 1, MPI_LONG, win);
    MPI_Accumulate(copy, 2, MPI_LONG, rank, 50, 2, MPI_LONG, MPI_SUM, win);
    MPI_Get_accumulate(NULL, 0, MPI_LONG, &copy[300], 4, MPI_LONG, 1 - rank, 60, 4, MPI_LONG,
                       MPI_NO_OP, win);
    MPI_Fetch_and_op(copy, &copy[400], MPI_LONG, 1 - rank, 70, MPI_SUM, win);
    MPI_Compare_and_swap(copy, copy + 1, &copy[401], MPI_LONG, rank, 80, win);
    MPI_Put(copy, 1, MPI_LONG, MPI_PROC_NULL, 0, 1, MPI_LONG, win);
    MPI_Type_free(&pairs);
}

static MPI_Request get(int words)
{
    MPI_Request request;
    MPI_Rget(copy, words, MPI_LONG, 1 - rank, 0, words, MPI_LONG, win, &request);
    return request;
}

static void *requests(void *unused)
{
    for (double end = MPI_Wtime() + PAUSE_MICROSECONDS / 1e6; MPI_Wtime() < end;) {
        MPI_Request request = get(WORDS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return unused;
}

static void threads(void)
{
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, requests, NULL) == 0)
            pthread_join(thread, NULL);
    }
}

static void messages(int mixed)
{
    if (rank == 1) {
        usleep(PAUSE_MICROSECONDS);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, reversed);
        return;
    }
    MPI_Request both[2];
    MPI_Status statuses[2];
    MPI_Rget(copy, 1, MPI_LONG, rank, 0, 1, MPI_LONG, win, &both[0]);
    if (!mixed)
        MPI_Wait(&both[0], MPI_STATUS_IGNORE);
    MPI_Irecv(NULL, 0, MPI_BYTE, 1, 0, reversed, &both[1]);
    MPI_Waitall(2, both, statuses);
}

static void in_an_epoch(const char *scene)
{
    open_window();
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    if (strcmp(scene, "kinds") == 0)
        kinds();
    else if (strcmp(scene, "requests") == 0)
        requests(NULL);
    else if (strcmp(scene, "threads") == 0)
        threads();
    else
        messages(strcmp(scene, "mixed") == 0);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_rank(reversed, &rank);
    if (argc < 2 || strcmp(argv[1], "windows") == 0)
        windows();
    else
        in_an_epoch(argv[1]);
    MPI_Comm_free(&reversed);
    MPI_Finalize();
    puts("passed");
    return 0;
}
