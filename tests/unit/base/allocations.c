#include "allocations.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

allocations_t allocations;

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
void __real_free(void *memory);
FILE *__real_open_memstream(char **text, size_t *length);
int __real_fclose(FILE *stream);

static bool refused(void)
{
    if (allocations.fail_in <= 0 || --allocations.fail_in > 0)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory)
{
    if (!memory)
        return NULL;
    allocations.made++;
    allocations.live++;
    allocations.live_bytes += (int64_t)malloc_usable_size(memory);
    if (allocations.live_bytes > allocations.peak_bytes)
        allocations.peak_bytes = allocations.live_bytes;
    return memory;
}

static void uncount(void *memory)
{
    allocations.live -= memory != NULL;
    allocations.live_bytes -= (int64_t)malloc_usable_size(memory);
}

void *__wrap_malloc(size_t bytes)
{
    return refused() ? NULL : counted(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return refused() ? NULL : counted(__real_calloc(count, bytes));
}

void *__wrap_realloc(void *memory, size_t bytes)
{
    if (refused())
        return NULL;
    uncount(memory);
    return counted(__real_realloc(memory, bytes));
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    return refused() ? NULL : counted(__real_aligned_alloc(alignment, bytes));
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    int error = refused() ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
    if (!error)
        counted(*memory);
    return error;
}

char *__wrap_strdup(const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = __wrap_malloc(bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

/* The C library allocates a memory stream's text, which is the caller's once it is closed. */
static FILE *memory_stream;
static char **memory_stream_text;

FILE *__wrap_open_memstream(char **text, size_t *length)
{
    memory_stream_text = text;
    return memory_stream = refused() ? NULL : __real_open_memstream(text, length);
}

int __wrap_fclose(FILE *stream)
{
    bool in_memory = stream == memory_stream;
    int error = __real_fclose(stream);
    if (in_memory) {
        counted(*memory_stream_text);
        memory_stream = NULL;
    }
    return error;
}

void __wrap_free(void *memory)
{
    uncount(memory);
    __real_free(memory);
}

void *untracked_alloc(uint64_t bytes)
{
    void *memory = __real_calloc(1, bytes ? bytes : 1);
    if (!memory)
        abort();
    return memory;
}

void untracked_free(void *memory)
{
    __real_free(memory);
}
