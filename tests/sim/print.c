/* A program as text, for whoever has to find the fault. */
#include <inttypes.h>

#include "program.h"

static const char *const calls[] = {"put",          "get",  "accumulate", "get_accumulate",
                                    "fetch_and_op", "swap", "load",       "store"};
static const char *const ops[] = {"sum",  "prod", "min",  "max",    "land",   "lor",     "lxor",
                                  "band", "bor",  "bxor", "minloc", "maxloc", "replace", "no_op"};
static const char *const forms[] = {"",
                                    ", waits for its request",
                                    ", tests its request",
                                    ", is called back",
                                    ", keeps its request",
                                    ", drops its request"};
static const char *const flushes[] = {"", ", flush", ", flush_all", ", flush_local",
                                      ", flush_local_all"};
static const char *const flavors[] = {"created", "allocated", "shared", "dynamic"};
static const char *const refusals[] = {"rank", "range", "size", "operation", "epoch"};

static void print_setup(const setup_t *setup, FILE *stream)
{
    const fake_network_t *network = &setup->network;
    fprintf(stream, "%d ranks, %d on a host with %d processors; %d threads each; helpers: %s%s%s\n",
            setup->ranks, setup->machine.per_host, setup->machine.processors, setup->threads,
            (const char *[]){"all", "none", "some"}[setup->manual_odds],
            setup->looks_up ? "; address look-up" : "",
            setup->machine.late_timers ? "; late timers" : "");
    fprintf(stream, "UCX 1.%u on %s%s%s%s%s%s%s%s%s\n", setup->ucx_version,
            !network->hardware      ? "TCP"
            : setup->software_cards ? "Soft-RoCE"
                                    : "InfiniBand",
            setup->cards > 1 ? ", two cards" : "", setup->splits_lanes ? ", two paths" : "",
            network->relaxed ? ", relaxed ordering" : "", network->reorders ? ", reordering" : "",
            network->refusal_odds ? ", refusing registrations" : "",
            network->has_shared_memory ? ", shared memory" : "",
            network->has_cma && !setup->machine.refuses_cma ? ", cma" : "",
            setup->machine.has_xpmem ? ", XPMEM" : "");
    for (const char *const *entry = setup->machine.environment; *entry; entry++)
        fprintf(stream, "%s%c", *entry, entry[1] ? ' ' : '\n');
}

static void print_heading(const step_t *step, FILE *stream)
{
    static const char *const names[] = {"make",  "free",     "fences", "post and start",
                                        "locks", "handover", "detach", "inspect"};
    fprintf(stream, "window %d: %s%s", step->window, names[step->kind],
            step->nocheck ? " with NOCHECK" : "");
    if (step->kind == CREATE)
        fprintf(stream,
                " %s, on %d ranks from %d by %d, slots of %" PRId64 " bytes, hints %#" PRIx64
                ", flags %#" PRIx64,
                flavors[step->flavor], step->members.count, step->members.first,
                step->members.stride, step->bytes, step->hints, step->flags);
    if (step->kind == LOCKS && step->lock_all_odds)
        fprintf(stream, ", lock_all on one rank in %d", step->lock_all_odds);
    if (step->kind == REATTACH)
        fprintf(stream, " slot %d of rank %d%s%s", step->slot, step->target,
                step->stops_origin ? " while its origin is stopped" : "",
                step->attaches ? ", and attach it anew" : "");
}

static void print_access(const step_t *step, FILE *stream)
{
    fprintf(stream, "%s%s%s", step->exclusive ? "exclusively, " : "", calls[step->call],
            step->notifies ? "_notify" : "");
    if (step->call >= ACCUMULATE && step->call <= FETCH_AND_OP)
        fprintf(stream, " %s", ops[step->op]);
    fprintf(stream, " of %" PRId64 " bytes (element %d%s) at rank %d, ", step->bytes, step->element,
            step->typed ? ", derived types" : "", step->target);
    if (step->slot < PRIVATE_SLOTS)
        fprintf(stream, "slot %d", step->slot);
    else
        fputs(step->slot == GUARDED_SLOT ? "guarded slot" : "counters", stream);
    if (step->repeats > 1)
        fprintf(stream, ", %d times", step->repeats);
    fprintf(stream, "%s%s", forms[step->form], flushes[step->flush]);
}

static void print_step(const step_t *step, FILE *stream)
{
    fprintf(stream, "    rank %d: ", step->rank);
    if (step->kind == ACCESS)
        print_access(step, stream);
    else if (step->kind == REFUSED)
        fprintf(stream, "a bad %s, at rank %d", refusals[step->refusal], step->target);
    else if (step->kind == COMPUTE)
        fprintf(stream, "computes for %" PRId64 " ns", step->time);
    else if (step->kind == STOP)
        fprintf(stream, "stops rank %d in %" PRId64 " ns, for %" PRId64, step->target, step->delay,
                step->time);
    else
        fprintf(stream, "is killed in %" PRId64 " ns", step->delay);
}

void program_print(const program_t *program, FILE *stream)
{
    print_setup(&program->setup, stream);
    for (const step_t *step = program->steps; step < program->steps + program->count; step++) {
        fprintf(stream, "%4d  ", step->number);
        (is_heading(step) ? print_heading : print_step)(step, stream);
        fputc('\n', stream);
    }
}
