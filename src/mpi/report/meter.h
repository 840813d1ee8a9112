/*
 * Counts and times a rank's one-sided calls, whoever serves them. Reading the clock would cost more
 * than a small put does, so each thread only notes which call it is in, and a sampler looks.
 */
#ifndef FS_MPI_REPORT_METER_H
#define FS_MPI_REPORT_METER_H

#include "base/compiler.h"
#include "base/summary.h"

/* Returns the call that was under way, which goes to fs_meter_leave. */
fs_call_t fs_meter_enter(fs_call_t call);
void fs_meter_leave(fs_call_t outer);

/* What the present call has moved. `served` is whether the window is farside's. */
void fs_meter_count(uint64_t bytes, bool own_memory, bool served);

/* Shares the time since the last sample among the calls that are under way. */
void fs_meter_sample(uint64_t ns);

void fs_meter_read(fs_summary_t *summary);

#endif
