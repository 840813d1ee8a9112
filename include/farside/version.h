/**
 * @file
 * @brief The version, at build time and at run time, and what every public header needs.
 */
#ifndef FARSIDE_VERSION_H
#define FARSIDE_VERSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FARSIDE_VERSION_MAJOR 1 /**< Changes only with the soname. */
#define FARSIDE_VERSION_MINOR 4 /**< Grows when the API does. */
#define FARSIDE_VERSION_PATCH 0 /**< Grows with fixes. */

/** Marks a function that the library exports, with C linkage. */
#ifdef __cplusplus
#define FARSIDE_API extern "C" __attribute__((visibility("default")))
#else
#define FARSIDE_API __attribute__((visibility("default")))
#endif

/** The version of the library in use, as "major.minor.patch". */
FARSIDE_API const char *farside_version(void);

#endif
