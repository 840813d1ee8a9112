/*
 * Functions that pass a call on, and compile to one jump. They take every argument as a whole word,
 * so that none is cut short when the caller's MPI has wider handles than the one we were built for.
 */
#ifndef FS_MPI_PORTABLE_FORWARD_H
#define FS_MPI_PORTABLE_FORWARD_H

#include <stdint.h>

#define FS_EACH_0(item, none) none
#define FS_EACH_1(item, none) item(1)
#define FS_EACH_2(item, none) item(1), item(2)
#define FS_EACH_3(item, none) FS_EACH_2(item, none), item(3)
#define FS_EACH_4(item, none) FS_EACH_3(item, none), item(4)
#define FS_EACH_5(item, none) FS_EACH_4(item, none), item(5)
#define FS_EACH_6(item, none) FS_EACH_5(item, none), item(6)
#define FS_EACH_7(item, none) FS_EACH_6(item, none), item(7)
#define FS_EACH_8(item, none) FS_EACH_7(item, none), item(8)
#define FS_EACH_9(item, none) FS_EACH_8(item, none), item(9)
#define FS_EACH_10(item, none) FS_EACH_9(item, none), item(10)
#define FS_EACH_11(item, none) FS_EACH_10(item, none), item(11)
#define FS_EACH_12(item, none) FS_EACH_11(item, none), item(12)
#define FS_EACH_13(item, none) FS_EACH_12(item, none), item(13)

#define FS_WORD_PARAMETER(n) intptr_t word##n
#define FS_WORD_ARGUMENT(n) word##n
#define FS_WORDS(count) FS_EACH_##count(FS_WORD_PARAMETER, void)

/* Defines `name`, which calls the address that `target` yields. */
#define FS_FORWARD(name, count, target) \
    intptr_t name(FS_WORDS(count)) \
    { \
        return ((intptr_t(*)(FS_WORDS(count)))(target))(FS_EACH_##count(FS_WORD_ARGUMENT, )); \
    }

#endif
