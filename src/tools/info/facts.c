#include "facts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <farside/inspect.h>

#include "../json.h"
#include "../tool.h"

enum { KEY_WIDTH = 32, HELP_INDENT = 6, LINE_WIDTH = 96 };

typedef struct fact {
    struct fact *next;
    char *key;
    char *value;
} fact_t;

typedef struct section {
    struct section *next;
    char *name;
    fact_t *facts;
} section_t;

static section_t *section_called(facts_t *facts, const char *name)
{
    section_t **link = &facts->sections;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = allocate(1, sizeof **link);
        (*link)->name = format("%s", name);
    }
    return *link;
}

void facts_add(void *facts, const char *section, const char *key, const char *value)
{
    fact_t **link = &section_called(facts, section)->facts;
    while (*link && strcmp((*link)->key, key) != 0)
        link = &(*link)->next;
    if (*link) {
        char *earlier = (*link)->value;
        (*link)->value = format("%s, %s", earlier, value);
        free(earlier);
        return;
    }
    *link = allocate(1, sizeof **link);
    **link = (fact_t){.key = format("%s", key), .value = format("%s", value)};
}

void facts_free(facts_t *facts)
{
    for (section_t *section; (section = facts->sections); free(section)) {
        for (fact_t *fact; (fact = section->facts); free(fact)) {
            section->facts = fact->next;
            free(fact->key);
            free(fact->value);
        }
        facts->sections = section->next;
        free(section->name);
    }
}

static void print_wrapped(const char *text)
{
    while (*text) {
        size_t length = strlen(text);
        const char *space = NULL;
        if (length > LINE_WIDTH - HELP_INDENT)
            space = memrchr(text, ' ', LINE_WIDTH - HELP_INDENT + 1);
        if (space)
            length = (size_t)(space - text);
        printf("%*s%.*s\n", HELP_INDENT, "", (int)length, text);
        text += length + (space != NULL);
    }
}

static void print_setting(void *arg, const farside_setting_t *setting)
{
    (void)arg;
    printf("  %s=%s\n", setting->name, setting->value);
    char *text = format("%s It takes %s. The default is %s.", setting->help, setting->takes,
                        setting->default_value);
    print_wrapped(text);
    free(text);
}

static void print_text(const facts_t *facts)
{
    for (const section_t *section = facts->sections; section; section = section->next) {
        printf("%s\n", section->name);
        for (const fact_t *fact = section->facts; fact; fact = fact->next)
            printf("  %-*s %s\n", KEY_WIDTH, fact->key, fact->value);
        putchar('\n');
    }
    puts("settings");
    must(farside_settings_visit(print_setting, NULL));
}

static void write_setting(void *json, const farside_setting_t *setting)
{
    json_open(json, setting->name, '{');
    json_text(json, "value", setting->value);
    json_text(json, "default", setting->default_value);
    json_text(json, "takes", setting->takes);
    json_text(json, "help", setting->help);
    json_close(json, '}');
}

static void print_json(const facts_t *facts)
{
    json_t json = {0};
    json_open(&json, NULL, '{');
    for (const section_t *section = facts->sections; section; section = section->next) {
        json_open(&json, section->name, '{');
        for (const fact_t *fact = section->facts; fact; fact = fact->next)
            json_text(&json, fact->key, fact->value);
        json_close(&json, '}');
    }
    json_open(&json, "settings", '{');
    must(farside_settings_visit(write_setting, &json));
    json_close(&json, '}');
    json_close(&json, '}');
}

void facts_print(const facts_t *facts, bool as_json)
{
    (as_json ? print_json : print_text)(facts);
}
