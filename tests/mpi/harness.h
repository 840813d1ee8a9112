/* What the MPI test cases share. They are plain MPI programs, for two ranks or more. */
#ifndef TESTS_MPI_HARNESS_H
#define TESTS_MPI_HARNESS_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "fortran_handles.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* The ranks form a ring. */
extern int rank, ranks, next, previous;

void check_failed(const char *file, int line, const char *text, long long got, long long expected);

static inline void check_equal(const char *file, int line, const char *text, long long got,
                               long long expected)
{
    if (got != expected)
        check_failed(file, line, text, got, expected);
}

#define CHECK_EQUAL(got, expected) check_equal(__FILE__, __LINE__, #got, got, expected)
#define CHECK(condition) CHECK_EQUAL(!!(condition), 1)
#define CHECK_CLASS(call, expected) CHECK_EQUAL(error_class(call), expected)

bool has_failed(void);
int error_class(int code);

/*
 * Under the component, Open MPI's own bindings check the arguments and keep the attributes, the
 * info objects and the error texts, with their own quirks. MPI_Alloc_mem is its own too.
 */
bool is_component(void);

/* For a case to set. */
extern void (*after_finalize)(void);

/* Zeroed; never null. */
void *allocate(size_t count, size_t size);

/* A zeroed window of the flavour under test, with a unit of one byte and fatal errors. */
typedef struct window {
    MPI_Win win;
    void *base;
    MPI_Aint *start; /* the displacement of each rank's first byte */
} window_t;

window_t window_open(size_t bytes);
void window_close(window_t *window);

/* The same, inside an epoch of MPI_Win_lock_all. */
window_t window_open_locked(size_t bytes);
void window_close_locked(window_t *window);

/* Under lock_all: every rank's stores and operations so far become visible to all. */
void settle(const window_t *window);

/* MPI_WIN_FLAVOR_* of the windows that window_open makes. */
int window_flavor(void);

void barrier(void);
MPI_Group group_of(int member);

static inline MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

/* `count` elements, `stride` elements apart; committed. */
MPI_Datatype strided(int count, int stride, MPI_Datatype element);

enum {
    ONE_FLAVOR = 1 << 0,   /* it makes its own windows */
    OWN_BINDINGS = 1 << 3, /* it tests what the component leaves to Open MPI, or cannot offer */
    BY_NAME = 1 << 2,      /* it runs only if it is named */
    THREADS = 1 << 1       /* it needs MPI_THREAD_MULTIPLE */
};

typedef struct test_case {
    const char *name;
    void (*run)(void);
    unsigned flags;
} test_case_t;

/* clang-format off */
#define CASE(function, flags) {#function, function, flags}
/* clang-format on */

/* The program has these. A list ends with an empty case, and the lists with null. */
extern const test_case_t *const case_lists[];

#endif
