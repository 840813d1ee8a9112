/* The simulated kernel's files: shared memory, pipes and UCX's event descriptors. */
#ifndef SIM_FILES_H
#define SIM_FILES_H

#include "scheduler.h"

typedef struct file {
    uint64_t inode;
    process_t *maker;
    char *memory;  /* null unless it is shared memory */
    int64_t bytes; /* its size, or what is there to read */
    fs_list_t openings;
} file_t;

/* What Linux calls an open file description. */
typedef struct opening {
    fs_list_t node;
    file_t *file;
    int users;      /* descriptors and mappings */
    int64_t locked; /* the byte that it has a lock on, or -1 */
} opening_t;

void files_reset(void);

/* The calling process must have the descriptor. */
opening_t *opening_at(int fd);
void opening_release(opening_t *opening);

/* Both return how many it had. */
int files_close_all(process_t *process);
int mappings_drop_all(process_t *process);

/* For the fake UCX. */
int event_file_open(void);
void event_file_set(int process, int fd, bool readable);
int sim_close(int fd);

#endif
