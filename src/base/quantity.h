/* The kinds of value that settings take: reading what people type, and writing it back. */
#ifndef FS_BASE_QUANTITY_H
#define FS_BASE_QUANTITY_H

#include <farside/inspect.h>

#include "base/compiler.h"

/* A size that follows from the machine or the transport. */
enum { FS_AUTO = -1 };

enum fs_progress_mode { FS_PROGRESS_THREAD, FS_PROGRESS_MANUAL };

enum { FS_QUANTITY_TEXT = 64 };

typedef struct fs_quantity fs_quantity_t;

extern const fs_quantity_t fs_quantity_SWITCH;
extern const fs_quantity_t fs_quantity_PROGRESS;
extern const fs_quantity_t fs_quantity_ROUTES;
extern const fs_quantity_t fs_quantity_COUNT;
extern const fs_quantity_t fs_quantity_SIZE;
extern const fs_quantity_t fs_quantity_BUFFER;
extern const fs_quantity_t fs_quantity_TIME;

/* Ignores case and spaces. */
bool fs_quantity_parse(const fs_quantity_t *kind, const char *text, int64_t *value);
void fs_quantity_print(const fs_quantity_t *kind, int64_t value, char text[FS_QUANTITY_TEXT]);
const char *fs_quantity_takes(const fs_quantity_t *kind);

#endif
