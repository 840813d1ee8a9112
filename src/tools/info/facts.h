/* What farside-info has found, by section, and how it is printed. */
#ifndef FS_INFO_FACTS_H
#define FS_INFO_FACTS_H

#include <stdbool.h>

/* It starts out as zero. */
typedef struct facts {
    struct section *sections;
} facts_t;

/* Copies the strings. A second value for one key is appended. It suits farside_context_describe. */
void facts_add(void *facts, const char *section, const char *key, const char *value);

/* The sections in the order of their first facts, and then the settings. */
void facts_print(const facts_t *facts, bool as_json);

void facts_free(facts_t *facts);

#endif
