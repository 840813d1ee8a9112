/*
 * Tables of entry points, typed by a vendor's header and filled at run time. Names go through the
 * header's macros, so each symbol is the version that its prototype describes.
 */
#ifndef FS_GPU_SYMBOLS_H
#define FS_GPU_SYMBOLS_H

#include "base/status.h"

typedef struct fs_symbol {
    const char *name;
    size_t offset;
} fs_symbol_t;

#define FS_SYMBOL_TEXT(name) #name
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the second is a declarator. */
#define FS_SYMBOL_FIELD(name) __typeof__(name) *name;
#define FS_SYMBOL(table, name) {FS_SYMBOL_TEXT(name), offsetof(table, name)},

/* FARSIDE_ERR_DEVICE names the first symbol that is missing. */
farside_status_t fs_symbols_load(void *library, const fs_symbol_t *symbols, size_t count,
                                 void *table);

#endif
