#include "mpi/report/meter.h"

#include <pthread.h>
#include <stdlib.h>

#define NO_CALL FS_CALLS

/* A thread's figures. They outlive it, and a later thread goes on with them. */
typedef struct sheet {
    struct sheet *next;
    atomic_bool taken;
    _Atomic fs_call_t call;
    fs_call_figures_t calls[FS_CALLS];
    farside_sizes_t own_sizes;
} sheet_t;

/* Shared, and so inexact, by the threads for which there was no memory. */
static sheet_t spare = {.taken = true, .call = NO_CALL};
static _Atomic(sheet_t *) sheets = &spare;
static _Thread_local sheet_t *mine;
static pthread_key_t key;
static bool has_key;
static _Atomic uint64_t sampled_ns[FS_CALLS];

static void release(void *sheet)
{
    mine = NULL;
    ((sheet_t *)sheet)->taken = false;
}

static void make_key(void)
{
    has_key = pthread_key_create(&key, release) == 0;
}

static sheet_t *find_or_add_sheet(void)
{
    for (sheet_t *sheet = sheets; sheet; sheet = sheet->next)
        if (!atomic_exchange(&sheet->taken, true))
            return sheet;
    sheet_t *sheet = malloc(sizeof *sheet);
    if (!sheet)
        return &spare;
    *sheet = (sheet_t){.next = sheets, .taken = true, .call = NO_CALL};
    while (!atomic_compare_exchange_weak(&sheets, &sheet->next, sheet))
        continue;
    return sheet;
}

static FS_COLD sheet_t *take_sheet(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    mine = find_or_add_sheet();
    if (has_key && mine != &spare)
        pthread_setspecific(key, mine);
    return mine;
}

fs_call_t fs_meter_enter(fs_call_t call)
{
    sheet_t *sheet = FS_LIKELY(mine) ? mine : take_sheet();
    fs_call_t outer = atomic_load_explicit(&sheet->call, memory_order_relaxed);
    atomic_store_explicit(&sheet->call, call, memory_order_relaxed);
    sheet->calls[call].count++;
    return outer;
}

void fs_meter_leave(fs_call_t outer)
{
    atomic_store_explicit(&mine->call, outer, memory_order_relaxed);
}

void fs_meter_count(uint64_t bytes, bool own_memory, bool served)
{
    sheet_t *sheet = mine;
    fs_call_t call = atomic_load_explicit(&sheet->call, memory_order_relaxed);
    if (call == NO_CALL)
        return;
    fs_amount_t *amount = own_memory ? &sheet->calls[call].own : &sheet->calls[call].others;
    amount->operations++;
    amount->bytes += bytes;
    if (own_memory && served && bytes) {
        sheet->own_sizes.operations[fs_size_class(bytes)]++;
        sheet->own_sizes.bytes[fs_size_class(bytes)] += bytes;
    }
}

void fs_meter_sample(uint64_t ns)
{
    uint64_t threads_in[FS_CALLS + 1] = {0}, threads = 0;
    for (sheet_t *sheet = sheets; sheet; sheet = sheet->next, threads++)
        threads_in[atomic_load_explicit(&sheet->call, memory_order_relaxed)]++;
    threads -= threads_in[NO_CALL];
    for (int call = 0; threads && call < FS_CALLS; call++)
        if (threads_in[call])
            sampled_ns[call] += ns * threads_in[call] / threads;
}

/* Its thread may be counting meanwhile; each word is read whole. */
__attribute__((no_sanitize("thread"))) static void copy_figures(sheet_t *copy, const sheet_t *sheet)
{
    for (int call = 0; call < FS_CALLS; call++)
        copy->calls[call] = sheet->calls[call];
    copy->own_sizes = sheet->own_sizes;
}

void fs_meter_read(fs_summary_t *summary)
{
    for (sheet_t *sheet = sheets, copy; sheet; sheet = sheet->next) {
        copy_figures(&copy, sheet);
        for (int call = 0; call < FS_CALLS; call++)
            fs_call_figures_add(&summary->calls[call], &copy.calls[call]);
        fs_sizes_add(&summary->own_sizes, &copy.own_sizes);
    }
    for (int call = 0; call < FS_CALLS; call++)
        summary->calls[call].ns = sampled_ns[call];
    summary->metered = true;
    summary->busiest_call_ns = fs_summary_total(summary, FS_ONE_SIDED).ns;
}
