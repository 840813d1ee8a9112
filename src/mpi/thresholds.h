/* The MPI layer's fixed rules, each with its reason. */
#ifndef FS_MPI_THRESHOLDS_H
#define FS_MPI_THRESHOLDS_H

enum {
    /*
     * A poll of farside in every turn of the host's loop slows the host's own short messages. So
     * after this many polls in a row that found nothing, farside is polled in one turn of
     * FS_MPI_TURNS_PER_QUIET_POLL. The first number outlasts the pauses of steady one-sided
     * traffic; the second bounds the delay of the first operation after a silence.
     */
    FS_MPI_POLLS_UNTIL_QUIET = 1024,
    FS_MPI_TURNS_PER_QUIET_POLL = 16,

    /*
     * A type that is kept with its datatype is found faster than one in the memo, but keeping it is
     * wasted on a datatype that is used once, and costs about three look-ups. The memo cannot tell
     * the two apart, so one look-up in this many keeps the type.
     */
    FS_MPI_MEMO_LOOKUPS_PER_KEEP = 128
};

#endif
