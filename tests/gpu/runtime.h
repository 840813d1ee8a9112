/*
 * The application's side of a test: it uses a real or fake vendor library without farside's help.
 * A call that fails ends the process.
 */
#ifndef GPU_TEST_RUNTIME_H
#define GPU_TEST_RUNTIME_H

#include <stdint.h>

#include "fake_gpu.h"

enum { EXIT_SKIP = 77 };

/* Pooled memory has no context and cannot be exported. */
typedef enum kind { PAGEABLE, PINNED, MANAGED, DEVICE, POOLED, KINDS } kind_t;

extern const char *const kind_names[KINDS];

typedef struct runtime {
    void *library;
    bool is_cuda;
    fake_gpu_t *fake; /* null for a real library */
    int devices;
} runtime_t;

extern runtime_t runtime;

/* `which` is "cuda", "hip" or a library's path. Both return null, or why there is no device. */
const char *runtime_load(const char *which);
const char *runtime_start(void);

/* Makes the device, modulo their number, this thread's. */
void runtime_select(int ordinal);
/* A token for this thread's current context or device. */
uintptr_t runtime_current(void);
/* Destroys everything on this thread's device, which must be `ordinal`. */
void runtime_reset(int ordinal);

void *runtime_alloc(kind_t kind, int64_t bytes);
void runtime_free(kind_t kind, void *memory);
/* Between any kinds; complete on return. */
void runtime_copy(void *to, const void *from, int64_t bytes);

/* Calls a function of the library, whose result is an enum, by its name and parameter list. */
void *runtime_symbol(const char *name);
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the second brings its own. */
#define RUNTIME_CALL(name, parameters) ((int(*) parameters)runtime_symbol(name))

#endif
