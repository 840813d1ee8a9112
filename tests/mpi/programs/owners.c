/*
 * Whose are the windows? For two ranks; each scene fails unless farside and the host make the ones
 * that it expects of them.
 *
 *   owners farside | host     every flavour, on the world and its duplicate
 *   owners threads            as host, under MPI_THREAD_MULTIPLE
 *   owners world-to-host      one window on the world
 *   owners late               the same, of farside's, to which rank 1 comes late
 *   owners memory             no window, but MPI_Alloc_mem
 *   owners both LIBRARY       one window before rank 1 loads a GPU library, and one after
 *   owners loaded LIBRARY     as farside, where the MPI has loaded that GPU library by itself
 *   owners driver LIBRARY     a window once CUDA's driver is started, and one once it has a context
 *   owners started LIBRARY    one window of the host's, once that driver is started
 *   owners spawn | spawn-multiple    one rank, whose child is the other
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../fortran_handles.h"

static int failures;

#define CHECK(condition) \
    ((condition) ? 0 : (failures++, fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition)))

/* Stock MPICH 4.0 misplaces data unless a window's memory is aligned like this. */
static _Alignas(64) int cells[2][16];

static int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static bool is_farsides(MPI_Win win)
{
    MPI_Info info;
    char value[16];
    int found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, "farside_version", sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    return found;
}

static MPI_Win window_over(int *cell, MPI_Comm comm)
{
    MPI_Win win;
    MPI_Win_create(cell, sizeof *cell, sizeof *cell, MPI_INFO_NULL, comm, &win);
    return win;
}

static void swap_ranks(MPI_Comm comm, bool farside)
{
    int rank = rank_in(comm);
    MPI_Win win = window_over(cells[0], comm);
    CHECK(is_farsides(win) == farside);
    cells[0][0] = -1;
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK(cells[0][0] == 1 - rank);
    MPI_Win_free(&win);
}

static void every_flavour(bool farside)
{
    MPI_Comm copy, host;
    MPI_Win wins[3];
    void *base;
    MPI_Alloc_mem(100, MPI_INFO_NULL, &base);
    memset(base, 1, 100);
    MPI_Free_mem(base);
    swap_ranks(MPI_COMM_WORLD, farside);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    swap_ranks(copy, farside);
    MPI_Comm_split_type(copy, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, copy, &base, &wins[0]);
    MPI_Win_create_dynamic(MPI_INFO_NULL, copy, &wins[1]);
    MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, host, &base, &wins[2]);
    int neighbours;
    MPI_Comm_size(host, &neighbours);
    for (int i = 0; i < 3; i++) {
        CHECK(is_farsides(wins[i]) == farside || (i == 2 && neighbours == 1));
        MPI_Win_free(&wins[i]);
    }
    MPI_Comm_free(&host);
    MPI_Comm_free(&copy);
}

/* Prints whether MPI_Alloc_mem's memory lies in a file that another process could map. */
static void describe_memory(void)
{
    char *memory, line[512];
    bool shared = false;
    MPI_Alloc_mem(100, MPI_INFO_NULL, &memory);
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        char *dash;
        uintptr_t start = strtoull(line, &dash, 16), end = strtoull(dash + 1, NULL, 16);
        shared |= (uintptr_t)memory - start < end - start && strstr(line, "memfd:");
    }
    if (maps)
        fclose(maps);
    puts(shared ? "shared memory" : "private memory");
    MPI_Free_mem(memory);
}

static MPI_Win handled;

static void note_error(MPI_Win *win, int *error, ...)
{
    (void)error;
    handled = *win;
}

static void share_a_handler(MPI_Win wins[2])
{
    MPI_Errhandler handler, current;
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(wins[0], handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_get_errhandler(wins[0], &handler);
    MPI_Win_set_errhandler(wins[1], handler);
    for (int i = 0; i < 2; i++) {
        MPI_Win_get_errhandler(wins[i], &current);
        CHECK(current == handler);
        MPI_Errhandler_free(&current);
    }
    MPI_Errhandler_free(&handler);
    for (int i = 0; i < 2; i++) {
        MPI_Win_call_errhandler(wins[i], MPI_ERR_OTHER);
        CHECK(handled == wins[i]);
        MPI_Win_set_errhandler(wins[i], MPI_ERRORS_ARE_FATAL);
    }
}

static int count_deletion(MPI_Win win, int keyval, void *value, void *state)
{
    (void)win, (void)keyval, (void)state;
    ++*(int *)value;
    return MPI_SUCCESS;
}

static void share_a_key(MPI_Win wins[2], int deletions[2])
{
    int keyval, found, *value;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &keyval, NULL);
    for (int i = 0; i < 2; i++)
        MPI_Win_set_attr(wins[i], keyval, &deletions[i]);
    for (int i = 0; i < 2; i++) {
        MPI_Win_get_attr(wins[i], keyval, &value, &found);
        CHECK(found && value == &deletions[i]);
        CHECK(MPI_Win_f2c(MPI_Win_c2f(wins[i])) == wins[i]);
    }
    MPI_Win_free_keyval(&keyval);
}

static void share_a_wait(MPI_Win wins[2], int peer)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int got[2] = {0};
    for (int i = 0; i < 2; i++) {
        MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, wins[i]);
        MPI_Rget(&got[i], 1, MPI_INT, peer, 0, 1, MPI_INT, wins[i], &requests[i]);
    }
    MPI_Waitall(2, requests, statuses);
    for (int i = 0; i < 2; i++) {
        CHECK(requests[i] == MPI_REQUEST_NULL && got[i] == 10 * (i + 1) + peer);
        MPI_Win_unlock(peer, wins[i]);
    }
}

static void both(const char *gpu_library)
{
    int rank = rank_in(MPI_COMM_WORLD), deletions[2] = {0};
    cells[0][0] = 10 + rank;
    cells[1][0] = 20 + rank;
    MPI_Win wins[2] = {window_over(cells[0], MPI_COMM_WORLD)};
    CHECK(rank == 0 || dlopen(gpu_library, RTLD_NOW));
    wins[1] = window_over(cells[1], MPI_COMM_WORLD);
    CHECK(is_farsides(wins[0]) && !is_farsides(wins[1]));
    share_a_handler(wins);
    share_a_key(wins, deletions);
    share_a_wait(wins, 1 - rank);
    for (int i = 0; i < 2; i++) {
        MPI_Win_free(&wins[i]);
        CHECK(deletions[i] == 1);
    }
}

static void *start_driver(const char *library)
{
    void *driver = dlopen(library, RTLD_NOW);
    int (*start)(unsigned flags) = dlsym(driver, "cuInit");
    CHECK(start && start(0) == 0);
    return driver;
}

static void start_driver_and_use_it(const char *library)
{
    void *driver = start_driver(library), *context;
    int (*get_device)(int *device, int ordinal) = dlsym(driver, "cuDeviceGet");
    int (*retain)(void **context, int device) = dlsym(driver, "cuDevicePrimaryCtxRetain");
    int device = 0;
    swap_ranks(MPI_COMM_WORLD, true);
    CHECK(get_device && get_device(&device, 0) == 0 && retain && retain(&context, device) == 0);
    swap_ranks(MPI_COMM_WORLD, false);
}

/* The child gets the parent's view of FARSIDE_STALL_TIME, to compare with its own. */
static void spawn(char **argv)
{
    char *setting = getenv("FARSIDE_STALL_TIME"), *arguments[] = {argv[1], setting, NULL};
    MPI_Comm inter, family;
    MPI_Comm_get_parent(&inter);
    bool is_child = inter != MPI_COMM_NULL;
    if (is_child)
        CHECK(!argv[2] || (setting && strcmp(setting, argv[2]) == 0));
    else if (strcmp(argv[1], "spawn") == 0)
        MPI_Comm_spawn(argv[0], arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter,
                       MPI_ERRCODES_IGNORE);
    else
        MPI_Comm_spawn_multiple(1, argv, (char **[]){arguments}, (int[]){1},
                                (MPI_Info[]){MPI_INFO_NULL}, 0, MPI_COMM_WORLD, &inter,
                                MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(inter, is_child, &family);
    swap_ranks(family, setting != NULL);
    int own = failures;
    MPI_Allreduce(&own, &failures, 1, MPI_INT, MPI_SUM, family);
    MPI_Comm_free(&family);
    MPI_Comm_disconnect(&inter);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    int level = strcmp(scene, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    if (argc > 2 && strcmp(scene, "both") == 0) {
        both(argv[2]);
    } else if (argc > 2 && strcmp(scene, "driver") == 0) {
        start_driver_and_use_it(argv[2]);
    } else if (argc > 2 && strcmp(scene, "started") == 0) {
        start_driver(argv[2]);
        swap_ranks(MPI_COMM_WORLD, false);
    } else if (argc > 2 && strcmp(scene, "loaded") == 0) {
        every_flavour(true);
        CHECK(dlopen(argv[2], RTLD_LAZY | RTLD_NOLOAD));
    } else if (strncmp(scene, "spawn", strlen("spawn")) == 0) {
        spawn(argv);
    } else if (strcmp(scene, "world-to-host") == 0) {
        swap_ranks(MPI_COMM_WORLD, false);
    } else if (strcmp(scene, "late") == 0) {
        sleep(rank_in(MPI_COMM_WORLD));
        swap_ranks(MPI_COMM_WORLD, true);
    } else if (strcmp(scene, "memory") == 0) {
        describe_memory();
    } else {
        every_flavour(strcmp(scene, "farside") == 0);
    }
    MPI_Finalize();
    puts(failures ? "FAILED" : "passed");
    return failures != 0;
}
