/* An input of the frame fuzzer: a byte of flags, then frames, each after its uint16_t length. */
#ifndef FS_TESTS_FUZZ_FRAMES_H
#define FS_TESTS_FUZZ_FRAMES_H

enum {
    INPUT_DYNAMIC = 1 << 0, /* the window is */
    INPUT_ASKS = 1 << 1,    /* the real rank awaits answers, to two gets of ASKED_BYTES */
    INPUT_POSTED = 1 << 2,  /* it has posted to the sender */

    ASKED_BYTES = 32,
    EXPOSED_BYTES = 4096,
    /* Fixed, so that inputs can name it, and with nothing mapped on either side. */
    EXPOSED_ADDRESS = 0x20000000
};

#endif
