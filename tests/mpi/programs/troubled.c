/*
 * troubled SCENE: jobs that farside should have something to say about. The window is named "grid".
 *
 *   traffic      rank 0 moves known amounts, and waits for rank 1 in a fence
 *   abort        the same, and then rank 1 aborts
 *   lock         on three ranks; rank 1 waits for a lock at rank 0 that rank 2 holds
 *   late         rank 1 comes late to the first window, and rank 0 to the second
 *   range        a put beyond the window's end
 *   descriptors  rank 0 has none left when it first addresses rank 1
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BYTES = 8000, PUTS = 100, GETS = 10, PAUSE_MICROSECONDS = 700000 };

static _Alignas(64) char cells[BYTES], copy[BYTES];
static int rank;
static MPI_Win win;

static void open_window(void)
{
    MPI_Win_create(cells, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_name(win, "grid");
}

static void pause_on(int sleeper)
{
    if (rank == sleeper)
        usleep(PAUSE_MICROSECONDS);
}

static void traffic(void)
{
    MPI_Win_fence(0, win);
    for (int i = 0; rank == 0 && i < PUTS; i++)
        MPI_Put(copy, 8, MPI_CHAR, 1, (MPI_Aint)8 * i, 8, MPI_CHAR, win);
    pause_on(1);
    MPI_Win_fence(0, win);
    for (int i = 0; rank == 0 && i < GETS; i++) {
        MPI_Get(copy, BYTES, MPI_CHAR, 1, 0, BYTES, MPI_CHAR, win);
        MPI_Win_fence(0, win);
    }
    for (int i = 0; rank != 0 && i < GETS; i++)
        MPI_Win_fence(0, win);
}

static void use_lock(void)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Get(copy, 1, MPI_CHAR, 0, 0, 1, MPI_CHAR, win);
    MPI_Win_flush(0, win);
}

static void contend(void)
{
    if (rank == 2)
        use_lock();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        use_lock();
    pause_on(2);
    if (rank != 0)
        MPI_Win_unlock(0, win);
}

/* The job cannot end in order after this. */
static void lack_descriptors(void)
{
    if (rank == 0) {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
        while (open("/dev/null", O_RDONLY) >= 0)
            continue;
        MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
        int error = MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
        error = error ? error : MPI_Get(copy, 1, MPI_CHAR, 1, 0, 1, MPI_CHAR, win);
        error = error ? error : MPI_Win_unlock(1, win);
        MPI_Error_string(error, text, &length);
        puts(text);
        fflush(stdout);
        pause_on(0);
        _exit(0);
    }
    pause();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "late") == 0) {
        pause_on(1);
        open_window();
        MPI_Win_free(&win);
        pause_on(0);
    }
    open_window();
    if (strcmp(scene, "traffic") == 0 || strcmp(scene, "abort") == 0)
        traffic();
    if (strcmp(scene, "abort") == 0 && rank == 1) {
        MPI_Abort(MPI_COMM_WORLD, 3);
        pause(); /* MPICH 4.3's can return before the launcher has ended the job */
    }
    if (strcmp(scene, "lock") == 0)
        contend();
    if (strcmp(scene, "descriptors") == 0)
        lack_descriptors();
    if (strcmp(scene, "range") == 0) {
        MPI_Win_fence(0, win);
        MPI_Put(copy, 1, MPI_CHAR, 0, BYTES, 1, MPI_CHAR, win);
        MPI_Win_fence(0, win);
    }
    MPI_Win_free(&win);
    MPI_Finalize();
    puts("passed");
    return 0;
}
