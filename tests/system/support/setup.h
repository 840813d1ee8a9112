/* A set-up is a list of words, such as "tcp,rdma,tiny", that says how ranks reach each other. */
#ifndef SYSTEM_SETUP_H
#define SYSTEM_SETUP_H

#include <stdbool.h>
#include <stdio.h>

/* Without any of them, ranks share one host and all settings have their defaults. */
enum setup_word {
    WITH_TCP = 1 << 0,
    WITH_HOSTS = 1 << 1,
    WITH_VERBS = 1 << 2,
    WITH_DIRECT = 1 << 3,
    WITH_RDMA = 1 << 4,
    WITH_FRAMES = 1 << 5,
    WITH_MIXED = 1 << 6,
    WITH_MANUAL = 1 << 7,
    WITH_THREADS = 1 << 8,
    WITH_LAZY = 1 << 9,
    WITH_LOOKUP = 1 << 10,
    WITH_TINY = 1 << 11,
    WITH_CUT = 1 << 12,
    WITH_RINGLESS = 1 << 13,
    WITH_CARDS = 1 << 14,
    WITH_XPMEM = 1 << 15
};

bool setup_parse(const char *text, unsigned *words);
void setup_explain(FILE *stream);

/* The words as they apply to one rank: "mixed" becomes "frames" on odd ranks. */
unsigned setup_of_rank(unsigned words, int rank);

/* Sets the environment of this process. */
void setup_apply(unsigned words);

void set_variable(const char *name, const char *value);

#endif
