/* lifetime SCENE: ways to start and end a program, each in a process of its own. */
#include <dirent.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static MPI_Win win;
static int *cell;
static bool right = true;

static void open_window(MPI_Comm comm)
{
    MPI_Alloc_mem(sizeof *cell, MPI_INFO_NULL, &cell);
    MPI_Win_create(cell, sizeof *cell, sizeof *cell, MPI_INFO_NULL, comm, &win);
}

static void swap_ranks(int rank)
{
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    right &= *cell == 1 - rank;
}

static void read_back(int rank)
{
    int got = -1;
    MPI_Request request;
    MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, win);
    MPI_Rget(&got, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(1 - rank, win);
    right &= got == rank;
}

static void close_window(void)
{
    MPI_Win_free(&win);
    MPI_Free_mem(cell);
}

static int world_rank(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static int use_and_close(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    swap_ranks(world_rank());
    close_window();
    return MPI_SUCCESS;
}

/* Libraries clean up from a callback that is older than their windows, so it runs late. */
static void cleanup_in_finalize(void)
{
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_and_close, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    open_window(MPI_COMM_WORLD);
}

static void print_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; tasks && (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    if (tasks)
        closedir(tasks);
    printf("threads %d\n", count);
}

static void run_in_world(const char *scene)
{
    MPI_Init(NULL, NULL);
    if (strcmp(scene, "no-window") == 0) {
        MPI_Request request;
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        print_threads();
    } else if (strcmp(scene, "cleanup-in-finalize") == 0) {
        cleanup_in_finalize();
    } else {
        open_window(MPI_COMM_WORLD);
        swap_ranks(world_rank());
        if (strcmp(scene, "request") == 0)
            read_back(world_rank());
        if (strcmp(scene, "fatal-error") == 0)
            MPI_Win_unlock(0, win);
        if (strcmp(scene, "leak") != 0)
            close_window();
        if (strcmp(scene, "late") == 0)
            usleep(200000 * (1 + world_rank()));
    }
    MPI_Finalize();
}

static void read_after_finalize(void)
{
    MPI_Init(NULL, NULL);
    int rank = world_rank();
    open_window(MPI_COMM_WORLD);
    swap_ranks(rank);
    MPI_Win_free(&win);
    MPI_Finalize();
    right &= *cell == 1 - rank;
}

static void run_in_session(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int rank;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "farside", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    for (int round = 0; round < 2; round++) {
        open_window(comm);
        swap_ranks(rank);
        close_window();
    }
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#else
    puts("this MPI has no sessions");
#endif
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    if (strcmp(argv[1], "session") == 0)
        run_in_session();
    else if (strcmp(argv[1], "read-after-finalize") == 0)
        read_after_finalize();
    else
        run_in_world(argv[1]);
    puts(right ? "passed" : "FAILED");
    return !right;
}
