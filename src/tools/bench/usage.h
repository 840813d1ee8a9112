/* What this process holds, as /proc tells it. */
#ifndef FS_TOOLS_BENCH_USAGE_H
#define FS_TOOLS_BENCH_USAGE_H

/* A line in kB of a file such as /proc/self/status, in MiB. `label` ends with its colon. */
double usage_mib(const char *path, const char *label);

int usage_descriptors(void);

#endif
