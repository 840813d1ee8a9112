/* Random operations on random datatypes, in every kind of epoch, against a naive model. */
#ifndef SYSTEM_PROPERTY_H
#define SYSTEM_PROPERTY_H

#include "window.h"

typedef struct {
    int64_t rounds; /* Epochs. It goes on until `seconds` have passed too. */
    int64_t seconds;
    int64_t slot_bytes; /* The most that one side of an operation spans: 4 KiB to 4 MiB. */
    uint64_t hints;
    const memory_t *window_memory;    /* Null for what the flavour implies. May differ by rank. */
    const memory_t *buffer_memory[2]; /* Each buffer comes from one of them; null for the heap. */
    void (*after_round)(void *arg);   /* Optional. */
    void *arg;
} property_t;

/* Collective, on up to four ranks, with world.seed and world.flavor. Gives its counters. */
farside_stats_t property_run(const property_t *property);

#endif
