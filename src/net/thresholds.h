/*
 * The numbers by which src/net and rma/ choose a path or a pace, each with its reason. Nothing
 * times itself to choose. Those that a user may change are settings instead.
 */
#ifndef FS_NET_THRESHOLDS_H
#define FS_NET_THRESHOLDS_H

#include "base/clock.h"

/* Progress. */

/* An application that has not polled for so long is away. Waking its helper takes about as long. */
#define FS_AWAY_AFTER (50 * FS_MICROSECOND)
/* A neighbour waits longer before it wakes that helper, which takes the application's core. */
#define FS_WAKE_AFTER (4 * FS_AWAY_AFTER)
/* Timers are no finer. */
#define FS_SHORTEST_SLEEP (50 * FS_MICROSECOND)
/* Checks for dead peers take system calls, and so are rare. */
#define FS_AUDIT_PERIOD (100 * FS_MILLISECOND)
/* A probe to another host is a message, and so rarer still. */
#define FS_PROBE_PERIOD FS_SECOND
/* A shorter wait does not ask whether its peer is alive. */
#define FS_WATCH_AFTER (10 * FS_MILLISECOND)
/* In a long transfer the next frame comes sooner than the helper could sleep and wake. */
#define FS_PAUSE_IN_TRANSFER (15 * FS_MICROSECOND)

enum {
    FS_POLLS_PER_CLOCK = 16,        /* reading the clock costs as much as several empty polls */
    FS_POLLS_PER_UNUSED_UCX = 256,  /* polling TCP is a system call */
    FS_POLLS_PER_SPIN_CHECK = 64,   /* whether FARSIDE_SPIN_TIME is over */
    FS_CROWDED_POLLS_PER_YIELD = 8, /* where ranks outnumber cores, the answer needs our core */
    FS_CROWDED_POLLS_PER_SLEEP = 128,
    FS_STEPS_PER_HOSTS_TURN = 64,   /* the host's progress costs more than ours */
    FS_LINGERING_POLLS = 48,        /* about the time in which a neighbour sends its next request */
    FS_MOST_LINGERING_POLLS = 1024, /* the host has traffic of its own */
    FS_IDLE_CALLS_PER_VISIT = 4,    /* a host that seldom polls us must still not seem away */
    FS_MESSAGES_BEFORE_NAP =
        4, /* an application that takes so many itself is polling, not passing by */
    FS_MOST_VAIN_WAKINGS = 4,  /* of the helper; one or two happen in any program */
    FS_BULK_BYTES = 32 << 10,  /* so much in one poll is a long transfer */
    FS_MOST_WATCHED_RINGS = 8, /* each costs every poll a load; the others ring a doorbell */
    FS_SILENT_POLLS_WATCHED = 4096
};

/* Frames. */

enum {
    FS_RING_IN_FLIGHT = 1 << 20,        /* lets writer and reader copy at the same time */
    FS_MESSAGES_IN_FLIGHT = 1088 << 10, /* the same, and a get of 1 MiB needs no second request */
    FS_GETS_IN_FLIGHT = 4, /* pieces of a long get, so that both sides copy at the same time */
    FS_MOST_SENDING = 8,   /* messages to one peer that UCX has not taken yet */
    FS_HARDWARE_FRAME =
        8128, /* with all headers, a segment of InfiniBand's; UCX copies a longer one */
    FS_TCP_PACKET = 65000,     /* with all headers, the most that Linux takes at once */
    FS_MOST_OPEN_FRAMES = 128, /* bounds an origin that writes to very many targets */
    FS_WORTH_PLACING =
        1024, /* a shorter payload is cheaper copied twice than placed in the outbox */
    FS_PREFETCHED_GET = 16 << 10, /* it would end before the processor had begun to fetch ahead */
    FS_SHORT_OPERATION = 256,     /* it fits any frame whole, so it can skip the general path */
    /* Operations on unknown attachments. Those in use become known, and the others cost little. */
    FS_OPERATIONS_PER_QUERY = 16
};

/* Single copies, which serve only a target that is not polling. */

/* The absence that justifies the shortest copy. A longer copy needs twice its own time on top. */
#define FS_COPY_AFTER (10 * FS_MICROSECOND)
/* Operations that follow each other so closely are better batched, for one waking of the target. */
#define FS_BURST_GAP FS_MICROSECOND

enum {
    /* Looking costs a cache miss. So an origin does so only for a few operations after an absence.
     */
    FS_LOOKS_AFTER_ABSENCE = 8,
    FS_COPY_DESPITE_BURST = 32 << 10, /* the system call costs less than a second copy */
    FS_LARGE_COPY = 128 << 10,        /* and from here on, less than waiting for earlier records */
    FS_LARGEST_STAGED_COPY =
        16 << 10,                /* above, two system calls cost more than waking the target */
    FS_COPY_ROUND = 1 << 20,     /* between two polls */
    FS_COPIED_PER_NANOSECOND = 8 /* bytes, roughly */
};

/* Scattered words on the direct route. The simulation's programs are short, so it has its own. */

#ifndef FS_SCATTERED_WORDS
enum {
    FS_WORDS_BEFORE_WATCHING = 256, /* and then once in 65,536, so that watching costs nothing */
    FS_WATCHED_WORDS = 64,          /* half of which must lie far from the one before */
    FS_FAR_APART = 64 << 10,        /* beyond what a processor fetches ahead by itself */
    FS_SHORTEST_SCATTER = 32,       /* between flushes; fewer gain less than a queue costs */
    FS_SCATTERED_WORDS = 256        /* in a queue; their lines fit the first-level cache */
};
#endif

/* RDMA. */

enum {
    FS_MOST_RDMA_IN_FLIGHT = 4096, /* UCX queues without limit, so we wait for it */
    FS_RUNS_PER_TRANSFER = 256,
    /* A strided get reads its gaps too if the card then takes no longer than a target would to
       pack, */
    FS_MOST_SPAN_PER_BYTE = 4,
    FS_NEGLIGIBLE_GAPS = 2 << 10, /* or if they add less than a tenth to a round trip */
    FS_MOST_ATOMIC_READS = 64,    /* in flight; each new one is compared with them all */
    FS_MOST_CHECKED_READS = 8,    /* between flushes; by then they have cost a helper's waking */
    FS_CHECKED_READ_TRIES = 2 /* the first may only learn the versions; then writers are at work */
};

/* UCX gives up RC above the first size. Below it, a tie with DC starts at some 60 ranks. */
enum { FS_MOST_RANKS_ON_RC = 256, FS_RANKS_SURELY_ON_RC = 32 };

/* Locks. */

/* Longer than the helper naps. A waiter that leaves an accumulate lock free for so long is stopped.
 */
#define FS_RESERVATION_LASTS (2 * FS_MILLISECOND)
/* How long a reader of lock_all first waits behind a writer; lock_queue.c has the rule. */
#define FS_LATE_READER_PATIENCE (2 * FS_MILLISECOND)
/* The end of a claim wakes nobody. So a queue looks again, after a quarter of its wait so far. */
#define FS_SOONEST_LOOK_AT_CLAIMS (10 * FS_MICROSECOND)
#define FS_LATEST_LOOK_AT_CLAIMS FS_MILLISECOND

enum {
    FS_LOOKS_BEFORE_QUEUEING = 4,   /* through the card; a short epoch takes as many round trips */
    FS_ACC_PIECE = 64 << 10,        /* under one taking of the locks: a few microseconds */
    FS_ACC_DEVICE_PIECE = 64 << 20, /* each piece launches a kernel */
    FS_STEPS_BEFORE_RESERVING = 8,  /* an update of a few words ends sooner */
    FS_STEPS_BEFORE_QUEUEING = 48 /* most holders are gone before a request could reach the queue */
};

#endif
