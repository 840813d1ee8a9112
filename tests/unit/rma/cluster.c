#include "cluster.h"

#include <dirent.h>
#include <unistd.h>

#include "base/topology.h"

enum { LARGEST_GATHER = 64 << 10 };

rank_t ranks[MOST_FIBERS];

static int cluster_size;
static void (*cluster_body)(rank_t *self);

/* The linker sends the library's call here, in place of hwloc. */
void __wrap_fs_topology_load(fs_topology_t *topology)
{
    uint64_t host = strcmp(fake_ucp.resource, SHARED_MEMORY) == 0 ? 0 : fibers_current();
    *topology = (fs_topology_t){
        .l2_bytes = 256 << 10, .processors = 64, .numa_nodes = 1, .machine = host, .host = host};
}

static void take_turns(struct ucp_worker *worker)
{
    ranks[fibers_current()].worker = worker;
    fibers_yield();
}

static void idle(void *arg)
{
    (void)arg;
    fibers_yield();
}

void serve(rank_t *self, int turns)
{
    for (int i = 0; i < turns; i++) {
        if (self->context)
            farside_progress(self->context, NULL);
        fibers_yield();
    }
}

void barrier(rank_t *self)
{
    self->barriers++;
    for (int i = 0; i < cluster_size; i++)
        while (ranks[i].barriers < self->barriers && !ranks[i].finished)
            serve(self, 1);
}

/* Two buffers take turns, since a rank is never more than one gather ahead. */
static int allgather(void *arg, const void *mine, void *all, size_t bytes)
{
    static char buffers[2][MOST_FIBERS][LARGEST_GATHER];
    static size_t lengths[2][MOST_FIBERS];
    rank_t *self = arg;
    REQUIRE(bytes <= LARGEST_GATHER);
    int64_t turn = self->gathers++ % 2;
    memcpy(buffers[turn][self->rank], mine, bytes);
    lengths[turn][self->rank] = bytes;
    for (int i = 0; i < cluster_size; i++) {
        while (ranks[i].gathers < self->gathers)
            serve(self, 1);
        REQUIRE(lengths[turn][i] == bytes);
        memcpy((char *)all + i * bytes, buffers[turn][i], bytes);
    }
    return 0;
}

void cluster_renew_context(rank_t *self)
{
    farside_context_options_t options = {sizeof options, FARSIDE_CONTEXT_MANUAL_PROGRESS,
                                         .idle = idle};
    if (self->context)
        assert_ok(farside_context_destroy(self->context));
    assert_ok(farside_context_create(&options, &self->context));
}

static void run_rank(int index)
{
    rank_t *self = &ranks[index];
    cluster_renew_context(self);
    barrier(self);
    cluster_body(self);
    self->finished = true;
    for (int i = 0; i < cluster_size; i++)
        while (!ranks[i].finished)
            serve(self, 1);
    assert_ok(farside_context_destroy(self->context));
}

static int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    REQUIRE(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

void cluster_reset(const char *resource, fake_timing_t timing)
{
    for (char **entry = environ; *entry;) {
        char name[128] = "";
        strncat(name, *entry, fs_min(strcspn(*entry, "="), sizeof name - 1));
        if (strncmp(name, "FARSIDE_", strlen("FARSIDE_")) == 0 && getenv(name))
            unsetenv(name);
        else
            entry++;
    }
    setenv("FARSIDE_GPU", "off", 1);
    fake_ucp_reset();
    fake_ucp.resource = resource;
    fake_ucp.timing = timing;
    fake_ucp.before_progress = take_turns;
}

void cluster_run(int size, void (*body)(rank_t *self))
{
    cluster_size = size;
    cluster_body = body;
    for (int i = 0; i < size; i++)
        ranks[i] =
            (rank_t){i, .group = {sizeof(farside_group_t), i, size, allgather, &ranks[i], NULL}};
    int64_t live = allocations.live;
    int descriptors = open_descriptors();
    fibers_run(size, run_rank);
    assert_int_equal(allocations.live, live);
    assert_int_equal(fake_ucp.live_objects, 0);
    assert_int_equal(open_descriptors(), descriptors);
}

void cluster_run_all(const char *resource, int size, void (*body)(rank_t *self))
{
    for (int round = 0; round < 10; round++) {
        cluster_reset(resource, (fake_timing_t)fs_min(round / 2, FAKE_RANDOM));
        fake_ucp.minor_version = round % 2 ? 22 : 13;
        fake_ucp.seed = round;
        cluster_run(size, body);
        assert_int_equal(fake_ucp.remote_faults, 0);
    }
}

window_t window_open(rank_t *self, int64_t words, uint64_t hints)
{
    window_t window = {.words = untracked_alloc(words * sizeof(int64_t))};
    farside_win_options_t options = {.struct_size = sizeof options, .hints = hints};
    assert_ok(farside_win_create(self->context, &self->group, window.words,
                                 words * (int64_t)sizeof(int64_t), sizeof(int64_t), &options,
                                 &window.win));
    return window;
}

void window_close(window_t *window)
{
    assert_ok(farside_win_free(window->win));
    untracked_free(window->words);
}

farside_type_t *strided(int64_t count, int64_t length, int64_t stride)
{
    farside_type_t *type;
    assert_ok(farside_type_vector(count, length, stride * (int64_t)sizeof(int64_t), INT64, &type));
    return type;
}
