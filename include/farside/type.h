/**
 * @file
 * @brief Datatypes: where the elements of a buffer lie.
 *
 * They follow MPI's type maps, with strides and offsets always in bytes. A type is immutable, needs
 * no commit, belongs to no context, and may be used by any thread. It may be freed while operations
 * or other types still use it.
 */
#ifndef FARSIDE_TYPE_H
#define FARSIDE_TYPE_H

#include <farside/status.h>

/** A layout of elements in memory. */
typedef struct farside_type farside_type_t;

/**
 * How deep a type may still be nested once regular patterns are merged. A struct that adds fields
 * to a larger one does not count, so only a type that keeps multiplying its size gets this deep.
 */
#define FARSIDE_MAX_TYPE_DEPTH 64

/** What a type is made of. A pair is laid out as the C struct of its value and its index. */
typedef enum farside_element {
    FARSIDE_ELEMENT_MIXED = 0,                /**< Several kinds: for put and get only. */
    FARSIDE_ELEMENT_BYTE = 1,                 /**< An uninterpreted byte. */
    FARSIDE_ELEMENT_INT8 = 2,                 /**< `int8_t`. */
    FARSIDE_ELEMENT_INT16 = 3,                /**< `int16_t`. */
    FARSIDE_ELEMENT_INT32 = 4,                /**< `int32_t`. */
    FARSIDE_ELEMENT_INT64 = 5,                /**< `int64_t`. */
    FARSIDE_ELEMENT_UINT8 = 6,                /**< `uint8_t`. */
    FARSIDE_ELEMENT_UINT16 = 7,               /**< `uint16_t`. */
    FARSIDE_ELEMENT_UINT32 = 8,               /**< `uint32_t`. */
    FARSIDE_ELEMENT_UINT64 = 9,               /**< `uint64_t`. */
    FARSIDE_ELEMENT_BOOL = 10,                /**< `bool`. */
    FARSIDE_ELEMENT_FLOAT = 11,               /**< `float`. */
    FARSIDE_ELEMENT_DOUBLE = 12,              /**< `double`. */
    FARSIDE_ELEMENT_LONG_DOUBLE = 13,         /**< `long double`. */
    FARSIDE_ELEMENT_FLOAT128 = 14,            /**< IEEE binary128, Fortran's `REAL*16`. */
    FARSIDE_ELEMENT_FLOAT_COMPLEX = 15,       /**< `float _Complex`. */
    FARSIDE_ELEMENT_DOUBLE_COMPLEX = 16,      /**< `double _Complex`. */
    FARSIDE_ELEMENT_LONG_DOUBLE_COMPLEX = 17, /**< `long double _Complex`. */
    FARSIDE_ELEMENT_FLOAT128_COMPLEX = 18,    /**< Fortran's `COMPLEX*32`. */
    FARSIDE_ELEMENT_SHORT_INT = 19,           /**< The pair of `short` and `int`. */
    FARSIDE_ELEMENT_INT_INT = 20,             /**< The pair of `int` and `int`. */
    FARSIDE_ELEMENT_LONG_INT = 21,            /**< The pair of `long` and `int`. */
    FARSIDE_ELEMENT_FLOAT_INT = 22,           /**< The pair of `float` and `int`. */
    FARSIDE_ELEMENT_DOUBLE_INT = 23,          /**< The pair of `double` and `int`. */
    FARSIDE_ELEMENT_LONG_DOUBLE_INT = 24,     /**< The pair of `long double` and `int`. */
    FARSIDE_ELEMENT_FLOAT_FLOAT = 25,         /**< Fortran's pair of two `REAL`. */
    FARSIDE_ELEMENT_DOUBLE_DOUBLE = 26,       /**< Fortran's pair of two `DOUBLE PRECISION`. */
    FARSIDE_ELEMENT_INT128 = 27,              /**< `__int128`, Fortran's `INTEGER*16`. */
    FARSIDE_ELEMENT_UINT128 = 28,             /**< `unsigned __int128`. */
    FARSIDE_ELEMENT_FLOAT16 = 29,             /**< IEEE binary16: `_Float16`, `REAL*2`. */
    FARSIDE_ELEMENT_BFLOAT16 = 30,            /**< The upper half of a `float`. */
    FARSIDE_ELEMENT_FLOAT16_COMPLEX = 31      /**< Fortran's `COMPLEX*4`. */
} farside_element_t;

/** The predefined type of one @p element, which is never freed; null if there is none. */
FARSIDE_API const farside_type_t *farside_type_of(farside_element_t element);

/** The predefined type by its short name: `FARSIDE_TYPE(DOUBLE)`. */
#define FARSIDE_TYPE(name) farside_type_of(FARSIDE_ELEMENT_##name)

/** @p count copies of @p inner, one extent apart. */
FARSIDE_API farside_status_t farside_type_contiguous(int64_t count, const farside_type_t *inner,
                                                     farside_type_t **type);

/** @p count blocks of @p block_length copies of @p inner, @p stride_bytes apart (of any sign). */
FARSIDE_API farside_status_t farside_type_vector(int64_t count, int64_t block_length,
                                                 int64_t stride_bytes, const farside_type_t *inner,
                                                 farside_type_t **type);

/** @p count blocks; block i has `block_lengths[i]` copies of @p inner at `offsets_bytes[i]`. */
FARSIDE_API farside_status_t farside_type_indexed(int64_t count, const int64_t *block_lengths,
                                                  const int64_t *offsets_bytes,
                                                  const farside_type_t *inner,
                                                  farside_type_t **type);

/** As farside_type_indexed(), with one length for all blocks. */
FARSIDE_API farside_status_t farside_type_indexed_block(int64_t count, int64_t block_length,
                                                        const int64_t *offsets_bytes,
                                                        const farside_type_t *inner,
                                                        farside_type_t **type);

/**
 * As farside_type_indexed(), with a type for each block. The extent is not padded for alignment:
 * use farside_type_resized() to give it a C struct's `sizeof`. Its bounds enclose those of all
 * blocks; a resized block does not override the others, as MPI's markers would.
 */
FARSIDE_API farside_status_t farside_type_struct(int64_t count, const int64_t *block_lengths,
                                                 const int64_t *offsets_bytes,
                                                 const farside_type_t *const *inners,
                                                 farside_type_t **type);

/** Which index of an array varies fastest. */
typedef enum farside_order {
    FARSIDE_ORDER_C = 0,      /**< The last. */
    FARSIDE_ORDER_FORTRAN = 1 /**< The first. */
} farside_order_t;

/** The box of @p subsizes at @p starts in an array of @p sizes. Its extent is the whole array's. */
FARSIDE_API farside_status_t farside_type_subarray(int dimensions, const int64_t *sizes,
                                                   const int64_t *subsizes, const int64_t *starts,
                                                   farside_order_t order,
                                                   const farside_type_t *inner,
                                                   farside_type_t **type);

/** The elements of @p inner, with another lower bound and extent (of any sign). */
FARSIDE_API farside_status_t farside_type_resized(const farside_type_t *inner, int64_t lower_bound,
                                                  int64_t extent, farside_type_t **type);

/**
 * A type from a plain list of @p count runs, each a whole number of @p element, which must be one
 * without padding. Regular patterns in the list are found and stored as strides.
 */
FARSIDE_API farside_status_t farside_type_runs(int64_t count, const int64_t *offsets_bytes,
                                               const int64_t *lengths_bytes,
                                               farside_element_t element, farside_type_t **type);

/** Frees a type. Null is ignored. */
FARSIDE_API farside_status_t farside_type_free(farside_type_t *type);

/** The measures of a type, in bytes. */
typedef struct farside_type_info {
    size_t struct_size;        /**< `sizeof(farside_type_info_t)`, set by the caller. */
    int64_t size;              /**< The data, without gaps. */
    int64_t lower_bound;       /**< Where the extent starts. */
    int64_t extent;            /**< The distance between consecutive copies. */
    int64_t true_lower_bound;  /**< The offset of the lowest byte of data. */
    int64_t true_extent;       /**< From that byte to just past the highest. */
    farside_element_t element; /**< What it is made of. */
} farside_type_info_t;

/** Measures a type. */
FARSIDE_API farside_status_t farside_type_query(const farside_type_t *type,
                                                farside_type_info_t *info);

#endif
