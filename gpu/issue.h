/*
 * Starts one piece of a transfer on an engine's stream, as copies or as a launch of the kernel.
 * The caller is work of fs_engine_use. `sides` are the patterns of FS_TO and FS_FROM.
 */
#ifndef FS_GPU_ISSUE_H
#define FS_GPU_ISSUE_H

#include "gpu/engine.h"
#include "gpu/pattern.h"

/* A strided stream cut at both ends has this many segments. */
enum { FS_FEW_SEGMENTS = 3 };

/* Whether a few plain or pitched copies do it, and no worse than the kernel. */
bool fs_copies_suit(const fs_pattern_t *sides);

/*
 * For sides that copies suit, or of which one is a run and the other does not repeat. Where the
 * driver refuses a pitch it returns FARSIDE_ERR_UNSUPPORTED, unless told to go run by run.
 */
farside_status_t fs_issue_copies(const fs_engine_t *engine, const fs_pattern_t *sides,
                                 bool run_by_run);

/* Whether the kernel can calculate with the element. */
bool fs_kernel_reduces(farside_element_t element);

/* The segments are in pinned memory, and stay there until the stream has passed the launch. */
farside_status_t fs_issue_kernel(const fs_engine_t *engine, const fs_pattern_t *sides,
                                 int64_t bytes, farside_op_t op, farside_element_t element);

#endif
