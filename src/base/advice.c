#include "base/advice.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LEAST_SHARE = 20,                   /* one part in so many of the run */
    LEAST_NS = 20 * 1000 * 1000,        /* ten samples; less is noise */
    LONGEST_ROUND_TRIP_NS = 200 * 1000, /* a longer wait is for a rank, and not for the network */
    MANY_WINDOWS = 10,
    SMALL_BYTES = 64,
    LARGE_BYTES = 64 << 10 /* from here on, the bytes cost more than the call */
};

#define NO_ADVICE "no single change stands out in these figures"

__attribute__((format(printf, 1, 2))) static fs_advice_t say(const char *format, ...)
{
    fs_advice_t advice;
    va_list args;
    va_start(args, format);
    vsnprintf(advice.text, sizeof advice.text, format, args);
    va_end(args);
    return advice;
}

static bool is_most(uint64_t part, uint64_t whole)
{
    return part > whole / 2;
}

static fs_call_t longest_of(const fs_summary_t *s, fs_calls_t calls)
{
    fs_call_t longest = calls.first;
    for (fs_call_t call = calls.first; call <= calls.last; call++)
        if (s->calls[call].ns > s->calls[longest].ns)
            longest = call;
    return longest;
}

/* Where the waiting was, if that is known. */
static fs_advice_t waiting_place(const fs_summary_t *s)
{
    fs_call_t call = longest_of(s, FS_SYNCHRONISING);
    bool known = is_most(s->calls[call].ns, s->answer_wait_ns + s->sync_wait_ns);
    return known ? say(", in %s", fs_call_name(call)) : (fs_advice_t){""};
}

static fs_advice_t on_windows(const fs_summary_t *s)
{
    if (fs_summary_total(s, FS_MAKING).count < MANY_WINDOWS * (uint64_t)s->ranks)
        return say("nothing; the time goes into making and freeing a few windows, which waits for "
                   "the last rank");
    return say("make fewer windows and use them again; the time goes into %s and MPI_Win_free, "
               "which also wait for the last rank",
               fs_call_name(longest_of(s, FS_MAKING)));
}

static fs_advice_t on_synchronising(const fs_summary_t *s)
{
    if (s->sync_wait_ns < s->waits * LONGEST_ROUND_TRIP_NS)
        return say("synchronise less often; the time goes into many short waits%s",
                   waiting_place(s).text);
    return say(
        "ranks mostly wait for each other%s; even out their work, or hold locks more briefly",
        waiting_place(s).text);
}

static fs_advice_t on_answers(const fs_summary_t *s)
{
    farside_sizes_t sizes = s->sizes[FARSIDE_ROUTE_RDMA];
    fs_sizes_add(&sizes, &s->sizes[FARSIDE_ROUTE_FRAMES]);
    fs_amount_t remote = fs_sizes_total(&sizes);
    if (*s->diagnosis.advice && is_most(s->diagnosis.advice_ns, s->answer_wait_ns))
        return say("%s", s->diagnosis.advice);
    if (!remote.operations)
        return say(NO_ADVICE);
    if (remote.bytes / remote.operations >= LARGE_BYTES)
        return say("move less data; the time goes into waiting for large transfers%s",
                   waiting_place(s).text);
    if (is_most(s->waits, remote.operations))
        return say("most operations are waited for singly%s; issue several before each wait",
                   waiting_place(s).text);
    return say(NO_ADVICE);
}

static fs_advice_t on_operations(const fs_summary_t *s)
{
    fs_call_t call = longest_of(s, FS_OPERATIONS);
    const fs_call_figures_t *figures = &s->calls[call];
    const char *name = fs_call_name(call);
    uint64_t operations = figures->own.operations + figures->others.operations;
    uint64_t bytes = figures->own.bytes + figures->others.bytes;
    /* An atomic of one element cannot be joined with another, nor an accumulate be a store. */
    if (!operations || call >= FS_CALL_Fetch_and_op)
        return say(NO_ADVICE);
    if (call <= FS_CALL_Rget && is_most(figures->own.operations, operations) &&
        is_most(figures->own.bytes, bytes))
        return say("%s mostly copies a rank's own memory; work on that in place", name);
    if (bytes / operations < SMALL_BYTES)
        return say("%s moves under %d bytes a call; join neighbouring ones with a count or a "
                   "datatype",
                   name, SMALL_BYTES);
    if (bytes / operations >= LARGE_BYTES)
        return say("move less data; the time goes into the large transfers of %s", name);
    return say(NO_ADVICE);
}

static fs_advice_t on_largest_part(const fs_summary_t *s, uint64_t ns)
{
    if (is_most(fs_summary_total(s, FS_MAKING_AND_FREEING).ns, ns))
        return on_windows(s);
    if (s->disabled)
        return say("run without FARSIDE_DISABLE and compare; farside serves the calls above");
    if (s->declined > s->served)
        return say("let farside serve the windows; see why they were left, above");
    if (is_most(s->sync_wait_ns, ns))
        return on_synchronising(s);
    if (is_most(s->answer_wait_ns, ns))
        return on_answers(s);
    return is_most(fs_summary_total(s, FS_OPERATIONS).ns, ns) ? on_operations(s) : say(NO_ADVICE);
}

fs_advice_t fs_advise(const fs_summary_t *s)
{
    uint64_t ns = fs_summary_total(s, FS_ONE_SIDED).ns, busiest = s->busiest_call_ns;
    if (!s->metered)
        busiest = ns += s->answer_wait_ns + s->sync_wait_ns;
    if (busiest + s->calls[FS_CALL_MIXED].ns / (uint64_t)s->ranks < s->run_ns / LEAST_SHARE)
        return say("nothing; %s little of the run",
                   s->metered ? "one-sided calls take" : "waiting and making windows take");
    if (is_most(s->calls[FS_CALL_MIXED].ns, ns + s->calls[FS_CALL_MIXED].ns))
        return say(NO_ADVICE);
    if (busiest < LEAST_NS)
        return say("nothing can be told from so short a time");
    /* Unmetered calls may fill the rest of the run. */
    if (!s->metered && !is_most(ns, s->run_ns / 2))
        return say(NO_ADVICE);
    return on_largest_part(s, ns);
}
