/* A window's memory goes with its process, and other users of the host cannot get at it. */
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/process.h"

enum { MAX_PATHS = 256, LINE = 512, NOBODY = 65534 };

typedef struct {
    int count;
    char paths[MAX_PATHS][LINE];
} listing_t;

/* The files behind this process's shared, writable mappings. Nameless ones end in "(deleted)". */
static void list_shared_files(listing_t *listing)
{
    char line[LINE];
    FILE *maps = fopen("/proc/self/maps", "re");
    CHECK(maps != NULL);
    for (listing->count = 0; fgets(line, sizeof line, maps);) {
        line[strcspn(line, "\n")] = '\0';
        if (strstr(line, " rw-s ") && strchr(line, '/') && !strstr(line, "/dev/infiniband/")) {
            CHECK(listing->count < MAX_PATHS);
            snprintf(listing->paths[listing->count++], LINE, "%s", strchr(line, '/'));
        }
    }
    fclose(maps);
}

/* Gives the ids of the System V segments that a process made. */
static int list_segments(pid_t creator, int *ids)
{
    struct shm_info info;
    int count = 0, last = shmctl(0, SHM_INFO, (struct shmid_ds *)&info);
    for (int index = 0; index <= last && count < MAX_PATHS; index++) {
        struct shmid_ds segment;
        int id = shmctl(index, SHM_STAT, &segment);
        if (id >= 0 && segment.shm_cpid == creator)
            ids[count++] = id;
    }
    return count;
}

static void end_by(int signal)
{
    listing_t *listing = (listing_t *)world.board->scratch;
    window_t windows[FLAVORS];
    int ids[MAX_PATHS];
    for (world.flavor = 0; world.flavor < FLAVORS; world.flavor++) {
        windows[world.flavor] = open_locked(MIB);
        fetch_word(&windows[world.flavor], 1, world.next, 0, FARSIDE_OP_SUM);
        OK(farside_win_unlock_all(windows[world.flavor].win));
    }
    barrier();
    if (world.rank == 1) {
        list_shared_files(listing);
        await_step(0, 1);
        disown_memory();
        leave(signal);
    }
    reach_step(1);
    await_death(1);
    for (int i = 0; i < FLAVORS; i++) {
        FAILS(farside_win_free(windows[i].win), FARSIDE_ERR_PEER_FAILED, "rank 1");
        if (windows[i].memory)
            windows[i].memory->release(windows[i].base);
    }
    OK(farside_context_destroy(world.context));
    world.context = NULL;
    OK(farside_context_create(NULL, &world.context));
    CHECK(listing->count > 1);
    for (int i = 0; i < listing->count; i++)
        if (access(listing->paths[i], F_OK) == 0)
            FAIL("%s was left behind", listing->paths[i]);
    CHECK_EQ(list_segments(world.board->ranks[1].pid, ids), 0);
}

static void none_after_exit(void)
{
    end_by(0);
}

static void none_after_abort(void)
{
    end_by(SIGABRT);
}

static void none_after_kill(void)
{
    end_by(SIGKILL);
}

/* The host has few of them, and no UCX context on it can start without one. */
static void many_windows_take_few_segments(void)
{
    enum { WINDOWS = 200 };
    window_t windows[WINDOWS];
    int ids[MAX_PATHS];
    for (int i = 0; i < WINDOWS; i++)
        windows[i] = open_window(8);
    CHECK_BELOW(list_segments(getpid(), ids), WINDOWS / 4);
    for (int i = 0; i < WINDOWS; i++)
        close_window(&windows[i]);
}

static const case_t cases[] = {
    CASE(many_windows_take_few_segments, 2, ALONE),
    CASE(none_after_exit, 2, MORTAL),
    CASE(none_after_abort, 2, MORTAL),
    CASE(none_after_kill, 2, MORTAL),
};
SUITE(traces, cases);

/* Tries the ways by which a rank's own peers reach its memory. */
static int count_ways_in(pid_t owner, const listing_t *listing, const int *ids, int segments)
{
    int ways = 0;
    for (int descriptor = 3; descriptor < 256; descriptor++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)owner, descriptor);
        ways += open(path, O_RDONLY | O_NONBLOCK) >= 0;
    }
    for (int i = 0; i < listing->count; i++)
        ways += open(listing->paths[i], O_RDONLY) >= 0;
    for (int i = 0; i < segments; i++)
        ways += (intptr_t)shmat(ids[i], NULL, SHM_RDONLY) != -1;
    return ways;
}

static bool user_gets_in(uid_t user)
{
    static listing_t listing;
    int ids[MAX_PATHS], segments = list_segments(getpid(), ids), status = -1;
    list_shared_files(&listing);
    pid_t child = fork();
    if (child == 0) {
        if (setgroups(0, NULL) != 0 || setgid(user) != 0 || setuid(user) != 0)
            _exit(2);
        _exit(count_ways_in(getppid(), &listing, ids, segments) > 0);
    }
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK(WIFEXITED(status));
    if (WEXITSTATUS(status) == 2)
        skip("becoming another user needs root");
    return WEXITSTATUS(status);
}

static void other_user_cannot_map_a_window(void)
{
    window_t w = open_locked(MIB);
    get_word(&w, world.next, 0);
    CHECK(user_gets_in(getuid()));
    CHECK(!user_gets_in(NOBODY));
    close_locked(&w);
}

static const case_t privacy_cases[] = {CASE(other_user_cannot_map_a_window, 2, ALONE)};
SUITE(privacy, privacy_cases);
