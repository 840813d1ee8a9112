/* The wrappers that tell the meter of each one-sided call. They are in place only for a report. */
#ifndef FS_PMPI_METERED_H
#define FS_PMPI_METERED_H

/* The wrapper around `chosen`, which is `ours` or the host's; or `chosen` if the call has none. */
void *fs_metered(const void *ours, void *chosen);

#endif
