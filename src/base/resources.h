/* How much the machine and the process's limits allow. Without a limit the answer is INT64_MAX. */
#ifndef FS_BASE_RESOURCES_H
#define FS_BASE_RESOURCES_H

#include "base/status.h"

size_t fs_page_bytes(void);

/* How many bytes are resident before the first page that is not. */
uint64_t fs_count_resident(char *memory, uint64_t bytes);

/* The first line of one of the kernel's files, without its end. Empty if there is none. */
void fs_read_line(const char *folder, const char *name, char *line, size_t room);

int64_t fs_file_size_limit(void);
int64_t fs_address_space_limit(void);

/* Of `wanted` bytes, how many a cache may keep mapped without crowding out the program. */
int64_t fs_cache_allowance(int64_t wanted);

/* What the kernel thinks it can hand out without swapping, within the limits of our cgroups. */
int64_t fs_available_memory(void);

/* The kernel would map any size of shared memory, and kill the process when it is touched. */
farside_status_t fs_check_machine_holds(uint64_t bytes);

/* Fails if the process could not open two more. Otherwise the last error stays. */
farside_status_t fs_check_descriptors(void);

#endif
