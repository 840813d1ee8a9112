#include "mpi/report/gather.h"

#include <farside/farside.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/summary_text.h"
#include "base/thread.h"
#include "mpi/portable/comm.h"
#include "mpi/report/meter.h"

enum {
    SAMPLE_MICROSECONDS = 2000,
    SAMPLES_PER_PUBLICATION = 50,
    ABORT_PATIENCE_SECONDS = 10,
    RANKS_AT_ONCE = 256
};

/* The memory of the window. */
typedef struct board {
    int64_t aborts; /* on rank 0; the first to add to it speaks */
    fs_summary_t summary;
} board_t;

typedef enum phase { SAMPLING, ABORTING, GATHERED, LEFT_TO_ANOTHER, ENDING } phase_t;

static struct {
    bool started;
    bool disabled;
    int rank, size;
    bool is_first_on_host;
    int64_t began;
    void (*read_figures)(fs_summary_t *summary);
    _Atomic phase_t phase;
    pthread_t thread;
    bool has_thread;
    farside_context_t *context; /* the thread's alone, while that runs */
    farside_win_t *win;
    board_t *board;
    pthread_mutex_t lock; /* guards the next */
    fs_summary_t others;
} report = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* In one piece, which a launcher is less likely to tear. */
static void print(const fs_summary_t *sum, const char *ending)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    fprintf(out, "farside report: %" PRId64 " ranks on %" PRId64 " host%s, %.3f s%s\n", sum->ranks,
            sum->hosts, sum->hosts == 1 ? "" : "s", (double)sum->run_ns / FS_SECOND, ending);
    fs_summary_write(out, sum);
    if (fclose(out) == 0)
        fwrite(text, 1, length, stderr);
    free(text);
}

static fs_summary_t own_summary(void)
{
    fs_summary_t summary = {.ranks = 1,
                            .hosts = report.is_first_on_host,
                            .run_ns = (uint64_t)(fs_now() - report.began),
                            .disabled = report.disabled,
                            .busiest_rank = report.rank};
    fs_meter_read(&summary);
    report.read_figures(&summary);
    return summary;
}

static void read_others(void)
{
    static fs_summary_t read[RANKS_AT_ONCE];
    for (int first = 0; first < report.size; first += RANKS_AT_ONCE) {
        int count = (int)fs_min(RANKS_AT_ONCE, report.size - first);
        for (int i = 0; i < count; i++) {
            read[i].ranks = 0;
            if (first + i != report.rank)
                (void)farside_get_bytes(report.win, &read[i], sizeof *read, first + i,
                                        offsetof(board_t, summary));
        }
        for (int i = 0; i < count; i++) {
            if (farside_win_flush(report.win, first + i) != FARSIDE_OK || !read[i].ranks)
                continue;
            pthread_mutex_lock(&report.lock);
            fs_summary_merge(&report.others, &read[i]);
            pthread_mutex_unlock(&report.lock);
        }
    }
}

static phase_t gather_for_abort(void)
{
    int64_t one = 1, earlier = 0;
    if (!report.win)
        return GATHERED;
    if (farside_fetch_and_op(report.win, &one, &earlier, FARSIDE_ELEMENT_INT64, 0, 0,
                             FARSIDE_OP_SUM) == FARSIDE_OK)
        (void)farside_win_flush(report.win, 0);
    if (earlier)
        return LEFT_TO_ANOTHER;
    /* Until every rank has published what it did before the abort. */
    for (int i = 0; i < 2 * SAMPLES_PER_PUBLICATION; i++) {
        (void)farside_progress(report.context, NULL);
        usleep(SAMPLE_MICROSECONDS);
    }
    read_others();
    return GATHERED;
}

static void *sample(void *unused)
{
    int64_t before = fs_now();
    for (unsigned count = 0; report.phase != ENDING; count++) {
        usleep(SAMPLE_MICROSECONDS);
        int64_t now = fs_now();
        fs_meter_sample((uint64_t)(now - before));
        before = now;
        if (report.win && count % SAMPLES_PER_PUBLICATION == 0)
            report.board->summary = own_summary();
        for (bool busy = report.win != NULL; busy;)
            busy = farside_progress(report.context, &busy) == FARSIDE_OK && busy;
        if (report.phase == ABORTING)
            report.phase = gather_for_abort();
    }
    return unused;
}

/* Without it, an abort reports on its own rank alone. */
static void open_window(bool has_libraries)
{
    MPI_Comm world = MPI_COMM_WORLD;
    fs_mpi_comm_t comm = fs_comm_describe(&world);
    farside_context_options_t manual = {sizeof manual, .flags = FARSIDE_CONTEXT_MANUAL_PROGRESS};
    int64_t ready = has_libraries && farside_context_create(&manual, &report.context) == FARSIDE_OK,
            all = 0;
    void *board;
    if (comm.minimum(&world, &ready, &all, 1) || !all ||
        farside_win_allocate(report.context, &comm.group, sizeof(board_t), 1, NULL, &board,
                             &report.win) != FARSIDE_OK)
        return;
    report.board = board;
    *report.board = (board_t){0};
    (void)farside_win_lock_all(report.win, FARSIDE_MODE_NOCHECK);
}

static bool is_first_on_host(void)
{
    MPI_Comm host;
    int rank = 0;
    if (PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host))
        return false;
    PMPI_Comm_rank(host, &rank);
    PMPI_Comm_free(&host);
    return rank == 0;
}

void fs_report_start(bool has_libraries, bool disabled, void (*read_figures)(fs_summary_t *))
{
    report.read_figures = read_figures;
    report.disabled = disabled;
    PMPI_Comm_rank(MPI_COMM_WORLD, &report.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &report.size);
    open_window(has_libraries);
    report.is_first_on_host = is_first_on_host();
    report.began = fs_now();
    report.started = true;
    report.has_thread = fs_thread_start(&report.thread, "farside-report", sample, NULL);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's */
static void merge_summaries(void *in, void *inout, int *count, MPI_Datatype *datatype)
{
    (void)datatype;
    for (int i = 0; i < *count; i++)
        fs_summary_merge((fs_summary_t *)inout + i, (const fs_summary_t *)in + i);
}

void fs_report_finish(void)
{
    if (!report.started)
        return;
    fs_summary_t own = own_summary(), sum = own;
    MPI_Datatype whole;
    MPI_Op merge;
    PMPI_Type_contiguous(sizeof own, MPI_BYTE, &whole);
    PMPI_Type_commit(&whole);
    PMPI_Op_create(merge_summaries, 1, &merge);
    PMPI_Allreduce(&own, &sum, 1, whole, merge, MPI_COMM_WORLD);
    PMPI_Op_free(&merge);
    PMPI_Type_free(&whole);
    report.started = false;
    report.phase = ENDING;
    if (report.has_thread)
        pthread_join(report.thread, NULL);
    if (report.rank == 0)
        print(&sum, "");
    if (report.win && farside_win_unlock_all(report.win) == FARSIDE_OK)
        (void)farside_win_free(report.win);
    if (report.context)
        (void)farside_context_destroy(report.context);
}

/* A rank that leaves the report to another must not end the job before that has spoken. */
void fs_report_abort(void)
{
    if (!report.started)
        return;
    phase_t sampling = SAMPLING;
    bool first = atomic_compare_exchange_strong(&report.phase, &sampling, ABORTING);
    int64_t deadline = fs_now() + ABORT_PATIENCE_SECONDS * FS_SECOND;
    while (report.has_thread && (!first || report.phase != GATHERED) && fs_now() < deadline)
        usleep(SAMPLE_MICROSECONDS);
    if (!first || report.phase == LEFT_TO_ANOTHER)
        return;
    fs_summary_t sum = own_summary();
    pthread_mutex_lock(&report.lock);
    fs_summary_merge(&sum, &report.others);
    pthread_mutex_unlock(&report.lock);
    char ending[96];
    snprintf(ending, sizeof ending, "; rank %d of %d aborts the job", report.rank, report.size);
    print(&sum, ending);
    fs_log_drain();
}
