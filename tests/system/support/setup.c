#include "setup.h"

#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "hosts.h"

typedef struct {
    const char *name;
    const char *value;
} variable_t;

static const struct {
    const char *name;
    unsigned word;
    const char *help;
    variable_t variables[5];
} table[] = {
    {"shm", 0, "one host, with shared memory (the default)", {{0}}},
    {"tcp", WITH_TCP, "TCP over loopback", {{"UCX_TLS", "tcp,self"}}},
    /* Of UCX's shared-memory transports, sysv is the one that an IPC namespace confines. */
    {"hosts",
     WITH_HOSTS,
     "two hosts in namespaces; needs root",
     {{"UCX_TLS", "tcp,sysv,self"}, {"UCX_NET_DEVICES", HOSTS_DEVICE}}},
    {"verbs",
     WITH_VERBS,
     "the Soft-RoCE device of the emulated guest",
     {{"UCX_TLS", "rc_verbs,ud_verbs,self"},
      {"UCX_NET_DEVICES", "rxe0:1"},
      {"UCX_IB_GID_INDEX", "1"},
      {"UCX_UD_VERBS_ETH_DGID_CHECK", "n"}}},
    {"cards",
     WITH_CARDS,
     "with verbs: both of the guest's devices, once it has two",
     {{"UCX_NET_DEVICES", "rxe0:1,rxe1:1"}}},
    {"xpmem",
     WITH_XPMEM,
     "private memory is mapped, by XPMEM or its fake",
     {{"FARSIDE_XPMEM", "on"}}},
    {"direct", WITH_DIRECT, "only the direct route", {{"FARSIDE_ROUTES", "direct"}}},
    {"rdma", WITH_RDMA, "only the RDMA route", {{"FARSIDE_ROUTES", "rdma"}}},
    {"frames", WITH_FRAMES, "only frames", {{"FARSIDE_ROUTES", "frames"}}},
    {"mixed", WITH_MIXED, "only frames on odd ranks", {{0}}},
    {"ringless", WITH_RINGLESS, "no room for rings on even ranks", {{0}}},
    {"manual", WITH_MANUAL, "no helper thread", {{"FARSIDE_PROGRESS", "manual"}}},
    {"threads", WITH_THREADS, "contexts that any thread may call", {{0}}},
    {"lazy", WITH_LAZY, "keys fetched on first use", {{"FARSIDE_EAGER_RANKS", "0"}}},
    {"lookup", WITH_LOOKUP, "groups with an address look-up", {{0}}},
    {"cut",
     WITH_CUT,
     "with hosts: the last rank has one to itself, and loses its link instead of its life",
     {{"FARSIDE_PEER_TIMEOUT", "3s"}}},
    {"tiny",
     WITH_TINY,
     "small frames, rings and bounce buffers",
     {{"FARSIDE_FRAME_SIZE", "4KiB"},
      {"FARSIDE_RING_SIZE", "16KiB"},
      {"FARSIDE_BOUNCE_SIZE", "4KiB"},
      {"FARSIDE_BOUNCE_TOTAL", "16KiB"}}},
};

static bool add_word(const char *name, size_t length, unsigned *words)
{
    for (int i = 0; i < COUNT_OF(table); i++)
        if (strlen(table[i].name) == length && strncmp(table[i].name, name, length) == 0) {
            *words |= table[i].word;
            return true;
        }
    return false;
}

bool setup_parse(const char *text, unsigned *words)
{
    *words = 0;
    while (*text) {
        size_t length = strcspn(text, ",");
        if (!add_word(text, length, words))
            return false;
        text += length + (text[length] == ',');
    }
    return true;
}

void setup_explain(FILE *stream)
{
    for (int i = 0; i < COUNT_OF(table); i++)
        fprintf(stream, "  %-8s %s\n", table[i].name, table[i].help);
}

unsigned setup_of_rank(unsigned words, int rank)
{
    return (words & WITH_MIXED) && rank % 2 ? words | WITH_FRAMES : words;
}

void set_variable(const char *name, const char *value)
{
    CHECK_EQ(value ? setenv(name, value, 1) : unsetenv(name), 0);
}

void setup_apply(unsigned words)
{
    set_variable("UCX_NET_DEVICES", "lo");
    set_variable("UCX_TLS", NULL);
    set_variable("FARSIDE_ROUTES", NULL);
    set_variable("FARSIDE_PROGRESS", NULL);
    set_variable("FARSIDE_XPMEM", "off");
    for (int i = 0; i < COUNT_OF(table); i++)
        for (int v = 0; v < COUNT_OF(table[i].variables); v++)
            if ((words & table[i].word) && table[i].variables[v].name)
                set_variable(table[i].variables[v].name, table[i].variables[v].value);
}
