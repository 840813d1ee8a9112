/**
 * @file
 * @brief farside: MPI-style one-sided communication over UCX. This header includes the whole API.
 *
 * A process makes a context (context.h), then windows over groups of ranks (window.h). It opens
 * an epoch (sync.h), moves data (transfer.h, atomic.h, notify.h) that datatypes describe (type.h),
 * and completes it by synchronising or through requests (request.h).
 *
 * Conventions:
 * - A call that can fail returns a #farside_status_t, and farside_last_error() then says why.
 * - Results come last and are written only on success.
 * - A refused call changes nothing, and its window stays usable.
 * - A struct that starts with `struct_size` may grow. Zero it and set that field to its `sizeof`;
 *   zero always means the default. A null pointer in place of options means all defaults.
 * - Counts, sizes and displacements have 64 bits.
 */
#ifndef FARSIDE_FARSIDE_H
#define FARSIDE_FARSIDE_H

#include <farside/atomic.h>
#include <farside/context.h>
#include <farside/exchange.h>
#include <farside/group.h>
#include <farside/inspect.h>
#include <farside/launch.h>
#include <farside/notify.h>
#include <farside/request.h>
#include <farside/status.h>
#include <farside/sync.h>
#include <farside/transfer.h>
#include <farside/type.h>
#include <farside/version.h>
#include <farside/window.h>

#endif
