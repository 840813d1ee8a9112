/* Prints the rows that docs/settings.md must have. */
#include <farside/farside.h>
#include <stdio.h>

static void print_row(void *unused, const farside_setting_t *setting)
{
    (void)unused;
    printf("| `%s` | `%s` | %s |\n", setting->name, setting->default_value, setting->help);
}

int main(void)
{
    if (farside_settings_visit(print_row, NULL) == FARSIDE_OK)
        return 0;
    fprintf(stderr, "%s\n", farside_last_error());
    return 1;
}
