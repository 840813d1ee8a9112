/* The command line of farside-bench. */
#ifndef FS_BENCH_OPTIONS_H
#define FS_BENCH_OPTIONS_H

#include <farside/window.h>

enum { MOST_SIZES = 64 };

typedef enum side { ORIGIN, TARGET, SIDES } side_t;
typedef enum network { NETWORK_AUTO, NETWORK_SHM, NETWORK_TCP } network_t;
typedef enum layout_kind { LAYOUT_CONTIGUOUS, LAYOUT_STRIDED, LAYOUT_INDEXED } layout_kind_t;

typedef enum memory_kind {
    MEMORY_HOST,
    MEMORY_ALLOC,
    MEMORY_PINNED,
    MEMORY_CUDA,
    MEMORY_HIP
} memory_kind_t;

/* The words for the values of these types. Each list ends with null. */
extern const char *const network_names[], *const layout_names[], *const memory_names[],
                                                                     *const flavor_names[];

typedef struct options {
    char **benchmarks; /* their names, up to a null; none means the tour */
    int64_t ranks;     /* zero unless given */
    int64_t sizes[MOST_SIZES];
    int size_count; /* zero for each benchmark's own */
    layout_kind_t layout[SIDES];
    memory_kind_t memory[SIDES];
    farside_flavor_t flavor;
    network_t network;
    int64_t block;      /* bytes in one block of a noncontiguous layout */
    int64_t stride;     /* in blocks */
    int64_t batch;      /* the most operations between two flushes */
    int64_t iterations; /* of each sample; zero to follow `seconds` */
    int64_t timeout;
    double seconds; /* for one figure */
    bool typed;
    bool word_atomics;
    bool unpinned;
    bool json;
    bool quiet;
} options_t;

/* Exits after --help, --version or a mistake. */
void options_parse(options_t *options, int argc, char **argv, void (*list_benchmarks)(void));

static inline bool on_tour(const options_t *options)
{
    return !options->benchmarks[0];
}

static inline bool is_device(memory_kind_t kind)
{
    return kind == MEMORY_CUDA || kind == MEMORY_HIP;
}

static inline bool uses_device(const options_t *options)
{
    return is_device(options->memory[ORIGIN]) || is_device(options->memory[TARGET]);
}

static inline bool all_contiguous(const options_t *options)
{
    return options->layout[ORIGIN] == LAYOUT_CONTIGUOUS &&
           options->layout[TARGET] == LAYOUT_CONTIGUOUS;
}

#endif
