/* The rule for advice: name a change only if what it would shorten is most of the time. */
#ifndef FS_BASE_ADVICE_H
#define FS_BASE_ADVICE_H

#include "base/summary.h"

typedef struct fs_advice {
    char text[256];
} fs_advice_t;

fs_advice_t fs_advise(const fs_summary_t *summary);

#endif
