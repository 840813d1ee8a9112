#include "base/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

#define PREFIX "FARSIDE_"
#define UCX_PREFIX PREFIX "UCX_"

enum { LONGEST_NAME = 64 };

typedef struct row {
    const char *name;
    const fs_quantity_t *kind;
    const char *default_value;
    const char *help;
    size_t offset;
} row_t;

#define ROW(field, name, kind, default_value, help) \
    {PREFIX name, &fs_quantity_##kind, default_value, help, offsetof(fs_settings_t, field)},
static const row_t rows[] = {FS_SETTINGS(ROW)};

static int64_t *field_of(fs_settings_t *settings, const row_t *row)
{
    return (int64_t *)(void *)((char *)settings + row->offset);
}

const char *fs_environment(const char *name)
{
    return getenv(name);
}

/* Single-character edits from `typed`, of which `length` characters count, to `name`. */
static int64_t edit_distance(const char *typed, size_t length, const char *name)
{
    int64_t costs[LONGEST_NAME + 1];
    for (size_t i = 0; i <= length; i++)
        costs[i] = (int64_t)i;
    for (; *name; name++) {
        int64_t diagonal = costs[0]++;
        for (size_t i = 1; i <= length; i++) {
            int64_t replaced = diagonal + (toupper((unsigned char)typed[i - 1]) != *name);
            diagonal = costs[i];
            costs[i] = fs_min(replaced, 1 + fs_min(costs[i], costs[i - 1]));
        }
    }
    return costs[length];
}

static void warn_if_unknown(const char *assignment)
{
    size_t length = (size_t)fs_min((int64_t)strcspn(assignment, "="), LONGEST_NAME);
    const row_t *nearest = rows;
    for (const row_t *row = rows; row < rows + FS_COUNT_OF(rows); row++) {
        if (strlen(row->name) == length && strncmp(row->name, assignment, length) == 0)
            return;
        if (edit_distance(assignment, length, row->name) <
            edit_distance(assignment, length, nearest->name))
            nearest = row;
    }
    farside_log("%.*s is not a setting and has no effect; the nearest is %s", (int)length,
                assignment, nearest->name);
}

static void warn_of_unknown_names(void)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&warned))
        return;
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, PREFIX, strlen(PREFIX)) == 0 &&
            strncmp(*entry, UCX_PREFIX, strlen(UCX_PREFIX)) != 0)
            warn_if_unknown(*entry);
}

farside_status_t fs_settings_read(fs_settings_t *settings)
{
    warn_of_unknown_names();
    for (const row_t *row = rows; row < rows + FS_COUNT_OF(rows); row++) {
        const char *text = getenv(row->name);
        if (!text || !*text)
            text = row->default_value;
        if (!fs_quantity_parse(row->kind, text, field_of(settings, row)))
            return FS_FAIL(FARSIDE_ERR_SETTING, "%s is \"%s\", but it takes %s", row->name, text,
                           fs_quantity_takes(row->kind));
    }
    return FARSIDE_OK;
}

farside_status_t farside_settings_visit(void (*visit)(void *arg, const farside_setting_t *setting),
                                        void *arg)
{
    fs_settings_t settings;
    farside_status_t status =
        visit ? fs_settings_read(&settings) : FS_FAIL(FARSIDE_ERR_ARG, "the visitor is null");
    if (status != FARSIDE_OK)
        return fs_return(__func__, status);
    for (const row_t *row = rows; row < rows + FS_COUNT_OF(rows); row++) {
        char value[FS_QUANTITY_TEXT];
        fs_quantity_print(row->kind, *field_of(&settings, row), value);
        visit(arg, &(farside_setting_t){row->name, value, row->default_value,
                                        fs_quantity_takes(row->kind), row->help});
    }
    return FARSIDE_OK;
}
