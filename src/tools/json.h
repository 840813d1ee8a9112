/* Writes one JSON document to standard output. A key is null inside an array and at the top. */
#ifndef FS_TOOLS_JSON_H
#define FS_TOOLS_JSON_H

#include <stdbool.h>

/* It starts out as zero. */
typedef struct json {
    int depth;
    bool after_value;
} json_t;

/* The bracket is one of {}[]. */
void json_open(json_t *json, const char *key, char bracket);
void json_close(json_t *json, char bracket);

void json_text(json_t *json, const char *key, const char *text);
/* Null, if it is not finite. */
void json_number(json_t *json, const char *key, double number);

#endif
