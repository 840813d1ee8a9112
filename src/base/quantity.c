#include "base/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"

#define KIB INT64_C(1024)

/* Tables of these end with a null name. The first name for a value is its usual spelling. */
typedef struct word {
    const char *name;
    int64_t value;
} word_t;

struct fs_quantity {
    const char *takes;
    const word_t *words;
    const word_t *units; /* null if it takes no number; else the largest comes first */
    int64_t least;
    int64_t most;
    bool is_set; /* of several words, whose values are bits */
};

static const word_t no_words[] = {{NULL, 0}};
static const word_t size_units[] = {
    {"GiB", KIB << 20}, {"MiB", KIB << 10}, {"KiB", KIB},      {"", 1},
    {"b", 1},           {"k", KIB},         {"kb", KIB},       {"m", KIB << 10},
    {"mb", KIB << 10},  {"g", KIB << 20},   {"gb", KIB << 20}, {NULL, 0}};

const fs_quantity_t fs_quantity_SWITCH = {.takes = "on or off",
                                          .words = (const word_t[]){{"on", 1},
                                                                    {"off", 0},
                                                                    {"1", 1},
                                                                    {"0", 0},
                                                                    {"yes", 1},
                                                                    {"no", 0},
                                                                    {"y", 1},
                                                                    {"n", 0},
                                                                    {"true", 1},
                                                                    {"false", 0},
                                                                    {NULL, 0}}};

const fs_quantity_t fs_quantity_PROGRESS = {
    .takes = "thread or manual",
    .words = (const word_t[]){
        {"thread", FS_PROGRESS_THREAD}, {"manual", FS_PROGRESS_MANUAL}, {NULL, 0}}};

const fs_quantity_t fs_quantity_ROUTES = {
    .takes = "a list out of direct, rdma and frames",
    .words = (const word_t[]){{"direct", 1 << FARSIDE_ROUTE_DIRECT},
                              {"rdma", 1 << FARSIDE_ROUTE_RDMA},
                              {"frames", 1 << FARSIDE_ROUTE_FRAMES},
                              {NULL, 0}},
    .is_set = true};

const fs_quantity_t fs_quantity_COUNT = {.takes = "a whole number",
                                         .words = no_words,
                                         .units = (const word_t[]){{"", 1}, {NULL, 0}},
                                         .most = INT32_MAX};

const fs_quantity_t fs_quantity_SIZE = {.takes = "a size up to 1GiB, such as 64k or 8MiB",
                                        .words = no_words,
                                        .units = size_units,
                                        .most = KIB << 20};

const fs_quantity_t fs_quantity_BUFFER = {.takes = "auto, or a size from 1KiB to 16MiB",
                                          .words = (const word_t[]){{"auto", FS_AUTO}, {NULL, 0}},
                                          .units = size_units,
                                          .least = KIB,
                                          .most = 16 * KIB * KIB};

const fs_quantity_t fs_quantity_TIME = {
    .takes = "a time such as 50us, 10ms, 2.5s, 5min or 1h; a bare number is seconds",
    .words = (const word_t[]){{"0", 0}, {"never", 0}, {"off", 0}, {NULL, 0}},
    .units = (const word_t[]){{"h", 3600 * FS_SECOND},
                              {"min", 60 * FS_SECOND},
                              {"s", FS_SECOND},
                              {"ms", FS_MILLISECOND},
                              {"us", FS_MICROSECOND},
                              {"ns", 1},
                              {"", FS_SECOND},
                              {"sec", FS_SECOND},
                              {"m", 60 * FS_SECOND},
                              {NULL, 0}},
    .most = INT64_MAX / 4};

const char *fs_quantity_takes(const fs_quantity_t *kind)
{
    return kind->takes;
}

static bool find_word(const word_t *words, const char *text, int64_t *value)
{
    for (; words->name; words++) {
        if (strcasecmp(words->name, text) == 0) {
            *value = words->value;
            return true;
        }
    }
    return false;
}

static bool parse_set(const fs_quantity_t *kind, char *text, int64_t *value)
{
    *value = 0;
    for (char *rest, *word = strtok_r(text, ", ", &rest); word;
         word = strtok_r(NULL, ", ", &rest)) {
        int64_t bit;
        if (!find_word(kind->words, word, &bit))
            return false;
        *value |= bit;
    }
    return *value != 0;
}

/* Not strtod, whose decimal point follows the application's locale. */
static bool parse_number(const fs_quantity_t *kind, const char *text, int64_t *value)
{
    double digits = 0;
    double divisor = 1;
    const char *at = text;
    for (; isdigit((unsigned char)*at); at++)
        digits = 10 * digits + (*at - '0');
    bool any_digit = at != text;
    if (*at == '.') {
        for (at++; isdigit((unsigned char)*at); at++, any_digit = true) {
            digits = 10 * digits + (*at - '0');
            divisor *= 10;
        }
    }
    int64_t unit;
    if (!any_digit || !find_word(kind->units, at + strspn(at, " "), &unit))
        return false;
    double number = digits * (double)unit / divisor;
    if (number < (double)kind->least || number > (double)kind->most || (unit == 1 && divisor > 1))
        return false;
    *value = (int64_t)number;
    return true;
}

bool fs_quantity_parse(const fs_quantity_t *kind, const char *text, int64_t *value)
{
    char trimmed[FS_QUANTITY_TEXT] = "";
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= sizeof trimmed)
        return false;
    memcpy(trimmed, text, length);
    trimmed[length] = '\0';
    if (kind->is_set)
        return parse_set(kind, trimmed, value);
    return find_word(kind->words, trimmed, value) ||
           (kind->units && parse_number(kind, trimmed, value));
}

void fs_quantity_print(const fs_quantity_t *kind, int64_t value, char text[FS_QUANTITY_TEXT])
{
    int length = 0;
    for (const word_t *word = kind->words; word->name; word++)
        if (kind->is_set ? value & word->value : value == word->value && length == 0)
            length += snprintf(text + length, (size_t)(FS_QUANTITY_TEXT - length), "%s%s",
                               length ? "," : "", word->name);
    for (const word_t *unit = kind->units; length == 0 && unit && unit->name; unit++)
        if (value % unit->value == 0 && (value != 0 || unit->value == 1))
            length =
                snprintf(text, FS_QUANTITY_TEXT, "%" PRId64 "%s", value / unit->value, unit->name);
}
