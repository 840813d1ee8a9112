/*
 * A fake NCCL and RCCL, on top of the fake drivers, that moves device bytes between processes.
 *
 * As in the real ones, joining waits for all ranks and fails if two share a device; a send finishes
 * only against a receive of the same size; and a communicator that works in the background may not
 * be used until it has settled. Background work belongs to the calling thread, as in the version
 * that is set. Two ranks connect at their first message, which waits for both. Tests steer it
 * through the symbol `fake_collective`.
 */
#ifndef FAKE_COLLECTIVE_H
#define FAKE_COLLECTIVE_H

typedef struct fake_collective {
    /* A function's name, or "background" for an error that ncclCommGetAsyncError reports. */
    const char *failing;
    int version;       /* such as 22100 for 2.21, which it starts with */
    int ids;           /* made so far */
    int communicators; /* alive */
    int groups;        /* launched so far */
} fake_collective_t;

#endif
