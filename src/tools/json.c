#include "json.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>

static void write_string(const char *text)
{
    putchar('"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            printf("\\%c", *text);
        else if ((unsigned char)*text < ' ')
            printf("\\u%04x", (unsigned)*text);
        else
            putchar(*text);
    }
    putchar('"');
}

static void begin_value(json_t *json, const char *key)
{
    if (json->depth)
        printf("%s\n%*s", json->after_value ? "," : "", 2 * json->depth, "");
    if (key) {
        write_string(key);
        fputs(": ", stdout);
    }
    json->after_value = true;
}

void json_open(json_t *json, const char *key, char bracket)
{
    begin_value(json, key);
    putchar(bracket);
    json->depth++;
    json->after_value = false;
}

void json_close(json_t *json, char bracket)
{
    json->depth--;
    printf("\n%*s%c%s", 2 * json->depth, "", bracket, json->depth ? "" : "\n");
    json->after_value = true;
}

void json_text(json_t *json, const char *key, const char *text)
{
    begin_value(json, key);
    write_string(text);
}

void json_number(json_t *json, const char *key, double number)
{
    begin_value(json, key);
    if (!isfinite(number))
        fputs("null", stdout);
    else if (fabs(number) < 1e15 && number == (double)(int64_t)number)
        printf("%.0f", number);
    else
        printf("%.6g", number);
}
