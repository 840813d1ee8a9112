#include "mpi/hints.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum kind {
    FLAG,
    ORDERING,
    OPS,
    ALIGNMENT,
    COUNTERS,
    MOST_COUNTERS,
    KINDS,
    VERSION
} kind_t;

typedef struct hint {
    const char *key;
    kind_t kind;
    uint64_t flag;
} hint_t;

static const hint_t table[] = {
    {"no_locks", FLAG, FARSIDE_HINT_NO_LOCKS},
    {"accumulate_ordering", ORDERING, FARSIDE_HINT_UNORDERED_ACCUMULATES},
    {"accumulate_ops", OPS, FARSIDE_HINT_SAME_OP},
    {"same_size", FLAG, FARSIDE_HINT_SAME_SIZE},
    {"same_disp_unit", FLAG, FARSIDE_HINT_SAME_DISP_UNIT},
    {"alloc_shared_noncontig", FLAG, FARSIDE_HINT_SHARED_NONCONTIG},
    {"mpi_minimum_memory_alignment", ALIGNMENT, 0},
    {"mpi_assert_max_num_notify", MOST_COUNTERS, 0},
    {"mpi_assert_memory_alloc_kinds", KINDS, 0},
    {"farside_word_atomics", FLAG, FARSIDE_HINT_WORD_ATOMICS},
    {"farside_host_origins", FLAG, FARSIDE_HINT_HOST_ORIGINS},
    {"farside_lazy_locks", FLAG, FARSIDE_HINT_LAZY_LOCKS},
    {"farside_notify_counters", COUNTERS, 0},
    {"farside_version", VERSION, 0},
};

_Static_assert(FS_COUNT_OF(table) <= FS_MPI_MOST_HINTS, "integrations have room for all");

/* Promises that MPI_Win_set_info can take back. farside's last for good, so it is not told. */
enum {
    REVOCABLE = FARSIDE_HINT_NO_LOCKS | FARSIDE_HINT_UNORDERED_ACCUMULATES | FARSIDE_HINT_SAME_OP
};

/* These change no more after a window is made, but a later value is reported back. */
enum {
    DESCRIPTIVE =
        FARSIDE_HINT_SAME_SIZE | FARSIDE_HINT_SAME_DISP_UNIT | FARSIDE_HINT_SHARED_NONCONTIG
};

/* MPICH checks no attachment, nor does Open MPI over TCP, and OpenCoarrays relies on that. */
enum { HOST_MANNERS = FARSIDE_WIN_PARTIAL_RECEIVES | FARSIDE_WIN_OPTIONAL_ATTACH };

static const char *const orders[] = {"rar", "raw", "war", "waw"};
enum { ALL_ORDERS = (1 << FS_COUNT_OF(orders)) - 1 };

const char *fs_mpi_hint_key(int index)
{
    return index < (int)FS_COUNT_OF(table) ? table[index].key : NULL;
}

static void set_flag(fs_mpi_hints_t *hints, uint64_t flag, const char *value, const char *on,
                     const char *off)
{
    if (strcasecmp(value, on) == 0)
        hints->flags |= flag;
    else if (strcasecmp(value, off) == 0)
        hints->flags &= ~flag;
}

static void set_ordering(fs_mpi_hints_t *hints, const char *value)
{
    unsigned ordered = 0;
    for (size_t i = 0; i < FS_COUNT_OF(orders); i++)
        if (strstr(value, orders[i]))
            ordered |= 1U << i;
    if (ordered || strcasecmp(value, "none") == 0)
        hints->unordered = ALL_ORDERS & ~ordered;
}

static void get_ordering(const fs_mpi_hints_t *hints, char *value)
{
    int length = 0;
    snprintf(value, FS_MPI_HINT_VALUE_BYTES, "none");
    for (size_t i = 0; i < FS_COUNT_OF(orders); i++)
        if (!(hints->unordered & (1U << i)))
            length += snprintf(value + length, FS_MPI_HINT_VALUE_BYTES - length, "%s%s",
                               length ? "," : "", orders[i]);
}

/* Zero for anything but a positive number. */
static int64_t positive(const char *value)
{
    char *end;
    long long number = strtoll(value, &end, 10);
    return *end == '\0' && number > 0 ? number : 0;
}

/* A kind may have restrictors, as in "cuda:host". */
static bool is_host_kind(const char *kind)
{
    const char *restrictors = strchrnul(kind, ':');
    size_t length = (size_t)(restrictors - kind);
    return (length == 3 && strncmp(kind, "mpi", 3) == 0) ||
           (length == 6 && strncmp(kind, "system", 6) == 0) || strcmp(restrictors, ":host") == 0;
}

static void set_kinds(fs_mpi_hints_t *hints, const char *value)
{
    char list[sizeof hints->host_kinds], *rest;
    if (snprintf(list, sizeof list, "%s", value) >= (int)sizeof list)
        return;
    const char *kind = strtok_r(list, ", ", &rest);
    bool is_empty = !kind;
    while (kind && is_host_kind(kind))
        kind = strtok_r(NULL, ", ", &rest);
    if (!kind && !is_empty)
        snprintf(hints->host_kinds, sizeof hints->host_kinds, "%s", value);
}

static void set_hint(fs_mpi_hints_t *hints, const hint_t *hint, const char *value)
{
    int64_t number = positive(value);
    switch (hint->kind) {
    case FLAG:
        set_flag(hints, hint->flag, value, "true", "false");
        break;
    case ORDERING:
        set_ordering(hints, value);
        break;
    case OPS:
        set_flag(hints, hint->flag, value, "same_op", "same_op_no_op");
        break;
    case ALIGNMENT:
        if (number && (number & (number - 1)) == 0)
            hints->alignment = number;
        break;
    case COUNTERS:
    case MOST_COUNTERS:
        if (number && number <= FARSIDE_MAX_COUNTERS)
            *(hint->kind == COUNTERS ? &hints->counters : &hints->most_counters) = number;
        break;
    case KINDS:
        set_kinds(hints, value);
        break;
    case VERSION:
        break;
    }
}

void fs_mpi_hints_set(fs_mpi_hints_t *hints, const char *key, const char *value, bool creating)
{
    for (const hint_t *hint = table; hint < table + FS_COUNT_OF(table); hint++)
        if (strcmp(hint->key, key) == 0 && (creating || hint->flag & (REVOCABLE | DESCRIPTIVE)))
            set_hint(hints, hint, value);
}

static int64_t counters_of(const fs_mpi_hints_t *hints)
{
    if (hints->counters)
        return hints->counters;
    return hints->most_counters ? hints->most_counters : FARSIDE_DEFAULT_COUNTERS;
}

static uint64_t flags_of(const fs_mpi_hints_t *hints)
{
    return hints->flags | (*hints->host_kinds ? FARSIDE_HINT_HOST_ORIGINS : 0);
}

void fs_mpi_hints_get(const fs_mpi_hints_t *hints, int index, char value[FS_MPI_HINT_VALUE_BYTES])
{
    const hint_t *hint = &table[index];
    bool on = flags_of(hints) & hint->flag;
    switch (hint->kind) {
    case FLAG:
        snprintf(value, FS_MPI_HINT_VALUE_BYTES, "%s", on ? "true" : "false");
        break;
    case ORDERING:
        get_ordering(hints, value);
        break;
    case OPS:
        snprintf(value, FS_MPI_HINT_VALUE_BYTES, "%s", on ? "same_op" : "same_op_no_op");
        break;
    case ALIGNMENT:
        snprintf(value, FS_MPI_HINT_VALUE_BYTES, "%lld", (long long)hints->alignment);
        break;
    case COUNTERS:
        snprintf(value, FS_MPI_HINT_VALUE_BYTES, "%lld", (long long)counters_of(hints));
        break;
    case MOST_COUNTERS:
        snprintf(value, FS_MPI_HINT_VALUE_BYTES, "%lld", (long long)hints->most_counters);
        break;
    case KINDS:
        snprintf(value, FS_MPI_HINT_VALUE_BYTES, "%s", hints->host_kinds);
        break;
    case VERSION:
        snprintf(value, FS_MPI_HINT_VALUE_BYTES, "%s", farside_version());
        break;
    }
}

farside_win_options_t fs_mpi_hints_options(const fs_mpi_hints_t *hints)
{
    return (farside_win_options_t){.struct_size = sizeof(farside_win_options_t),
                                   .hints = flags_of(hints) & ~(uint64_t)REVOCABLE,
                                   .alignment = hints->alignment,
                                   .counters = counters_of(hints),
                                   .flags = HOST_MANNERS};
}
