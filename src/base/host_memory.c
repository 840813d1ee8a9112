#include "base/host_memory.h"

#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The program comes first. */
static int read_image(struct dl_phdr_info *program, size_t size, void *arg)
{
    (void)size;
    fs_range_t *image = arg;
    for (const ElfW(Phdr) *part = program->dlpi_phdr;
         part < program->dlpi_phdr + program->dlpi_phnum; part++) {
        uint64_t start = program->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && !image->bytes)
            image->start = start;
        if (part->p_type == PT_LOAD)
            image->bytes = start + part->p_memsz - image->start;
    }
    return 1;
}

static uint64_t read_brk_start(void)
{
    enum { FIELD_OF_NAME = 2, FIELD_OF_BRK = 47 };
    char line[2048];
    FILE *file = fopen("/proc/thread-self/stat", "re");
    char *at = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file)
        fclose(file);
    for (int field = FIELD_OF_NAME; at && field < FIELD_OF_BRK; field++)
        at = strchr(at + 1, ' ');
    uint64_t start = at ? strtoull(at, NULL, 10) : 0;
    return start ? start : UINT64_MAX;
}

fs_host_memory_t fs_host_memory_survey(void)
{
    fs_host_memory_t known = {.brk_start = read_brk_start()};
    dl_iterate_phdr(read_image, &known.image);
    return known;
}

/* Without a limit, the first thread's is said to reach further than Linux keeps free for it. */
fs_range_t fs_own_stack(void)
{
    enum { KEPT_FREE = 128 << 20 };
    static _Thread_local fs_range_t stack;
    pthread_attr_t attributes;
    if (!stack.bytes && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *start;
        size_t bytes = 0;
        pthread_attr_getstack(&attributes, &start, &bytes);
        pthread_attr_destroy(&attributes);
        stack.bytes = bytes < KEPT_FREE ? bytes : KEPT_FREE;
        stack.start = (uintptr_t)start + bytes - stack.bytes;
    }
    return stack;
}
