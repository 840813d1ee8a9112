/* The one list of elements. */
#ifndef FS_LAYOUT_ELEMENT_H
#define FS_LAYOUT_ELEMENT_H

#include "layout/reduce.h"

#define FS_PAIR_EXTENT(Value, Index) \
    sizeof(struct { \
        Value value; \
        Index index; \
    })
#define FS_SCALAR(X, NAME, text, bytes) X(NAME, text, bytes, bytes)
#define FS_PAIR(X, NAME, text, Value, Index) \
    X(NAME, text, sizeof(Value) + sizeof(Index), FS_PAIR_EXTENT(Value, Index))

/* X(NAME, name in messages, packed bytes, bytes with padding) */
#define FS_ELEMENTS(X) \
    FS_SCALAR(X, BYTE, "byte", 1) \
    FS_SCALAR(X, INT8, "int8", 1) \
    FS_SCALAR(X, INT16, "int16", 2) \
    FS_SCALAR(X, INT32, "int32", 4) \
    FS_SCALAR(X, INT64, "int64", 8) \
    FS_SCALAR(X, UINT8, "uint8", 1) \
    FS_SCALAR(X, UINT16, "uint16", 2) \
    FS_SCALAR(X, UINT32, "uint32", 4) \
    FS_SCALAR(X, UINT64, "uint64", 8) \
    FS_SCALAR(X, BOOL, "bool", sizeof(bool)) \
    FS_SCALAR(X, FLOAT, "float", sizeof(float)) \
    FS_SCALAR(X, DOUBLE, "double", sizeof(double)) \
    FS_SCALAR(X, LONG_DOUBLE, "long double", sizeof(long double)) \
    FS_SCALAR(X, FLOAT128, "float128", 16) \
    FS_SCALAR(X, FLOAT_COMPLEX, "float complex", 2 * sizeof(float)) \
    FS_SCALAR(X, DOUBLE_COMPLEX, "double complex", 2 * sizeof(double)) \
    FS_SCALAR(X, LONG_DOUBLE_COMPLEX, "long double complex", 2 * sizeof(long double)) \
    FS_SCALAR(X, FLOAT128_COMPLEX, "float128 complex", 32) \
    FS_PAIR(X, SHORT_INT, "short-int pair", short, int) \
    FS_PAIR(X, INT_INT, "int-int pair", int, int) \
    FS_PAIR(X, LONG_INT, "long-int pair", long, int) \
    FS_PAIR(X, FLOAT_INT, "float-int pair", float, int) \
    FS_PAIR(X, DOUBLE_INT, "double-int pair", double, int) \
    FS_PAIR(X, LONG_DOUBLE_INT, "long double-int pair", long double, int) \
    FS_PAIR(X, FLOAT_FLOAT, "float-float pair", float, float) \
    FS_PAIR(X, DOUBLE_DOUBLE, "double-double pair", double, double) \
    FS_SCALAR(X, INT128, "int128", 16) \
    FS_SCALAR(X, UINT128, "uint128", 16) \
    FS_SCALAR(X, FLOAT16, "float16", 2) \
    FS_SCALAR(X, BFLOAT16, "bfloat16", 2) \
    FS_SCALAR(X, FLOAT16_COMPLEX, "float16 complex", 4)

#endif
