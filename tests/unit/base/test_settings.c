#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/settings.h"
#include "unit.h"

/* First, because the warnings come once in a process. */
static void unknown_names_get_the_nearest_match(void **state)
{
    (void)state;
    setenv("FARSIDE_ROUTE", "rdma", 1);
    setenv("FARSIDE_stats", "1", 1);
    setenv("FARSIDE_UCX_TLS", "tcp", 1);
    setenv("FARSIDE_SPIN_TIME", "1ms", 1);
    FILE *log = tmpfile();
    REQUIRE(log);
    int saved = dup(STDERR_FILENO);
    dup2(fileno(log), STDERR_FILENO);
    fs_settings_t settings;
    farside_status_t status = fs_settings_read(&settings);
    dup2(saved, STDERR_FILENO);
    close(saved);
    char text[4096] = "";
    assert_true(pread(fileno(log), text, sizeof text - 1, 0) > 0);
    fclose(log);

    assert_ok(status);
    assert_non_null(strstr(text, "FARSIDE_ROUTE is not a setting"));
    assert_non_null(strstr(text, "the nearest is FARSIDE_ROUTES"));
    assert_non_null(strstr(text, "the nearest is FARSIDE_STATS"));
    assert_null(strstr(text, "UCX_TLS"));
    assert_null(strstr(text, "SPIN_TIME"));
}

static void values_are_read_as_people_type_them(void **state)
{
    (void)state;
    static const struct {
        const fs_quantity_t *kind;
        const char *text;
        int64_t value;
    } cases[] = {
        {&fs_quantity_SIZE, "64k", 65536},
        {&fs_quantity_SIZE, "64KiB", 65536},
        {&fs_quantity_SIZE, " 64 kB\n", 65536},
        {&fs_quantity_SIZE, "1.5M", 3 << 19},
        {&fs_quantity_SIZE, "1g", 1 << 30},
        {&fs_quantity_SIZE, "0", 0},
        {&fs_quantity_SIZE, "100", 100},
        {&fs_quantity_BUFFER, "AUTO", FS_AUTO},
        {&fs_quantity_BUFFER, "16MiB", 16 << 20},
        {&fs_quantity_SWITCH, "on", 1},
        {&fs_quantity_SWITCH, "YES", 1},
        {&fs_quantity_SWITCH, "\tTrue ", 1},
        {&fs_quantity_SWITCH, "0", 0},
        {&fs_quantity_SWITCH, "Off", 0},
        {&fs_quantity_COUNT, " 1024 ", 1024},
        {&fs_quantity_TIME, "50us", 50 * FS_MICROSECOND},
        {&fs_quantity_TIME, "2.5 s", 2500 * FS_MILLISECOND},
        {&fs_quantity_TIME, "3", 3 * FS_SECOND},
        {&fs_quantity_TIME, "5min", 300 * FS_SECOND},
        {&fs_quantity_TIME, "never", 0},
        {&fs_quantity_PROGRESS, "Manual", FS_PROGRESS_MANUAL},
        {&fs_quantity_ROUTES, "frames, DIRECT",
         1 << FARSIDE_ROUTE_FRAMES | 1 << FARSIDE_ROUTE_DIRECT},
    };
    for (size_t i = 0; i < FS_COUNT_OF(cases); i++) {
        int64_t value = -7, again = -8;
        if (!fs_quantity_parse(cases[i].kind, cases[i].text, &value) || value != cases[i].value)
            FAIL_TEST("\"%s\" was read as %lld", cases[i].text, (long long)value);
        char printed[FS_QUANTITY_TEXT];
        fs_quantity_print(cases[i].kind, value, printed);
        assert_true(fs_quantity_parse(cases[i].kind, printed, &again));
        assert_int_equal(again, value);
    }
}

static void bad_values_are_refused(void **state)
{
    (void)state;
    static const struct {
        const fs_quantity_t *kind;
        const char *text;
    } cases[] = {
        {&fs_quantity_SIZE, "-1"},
        {&fs_quantity_SIZE, "k"},
        {&fs_quantity_SIZE, "64q"},
        {&fs_quantity_SIZE, "1.5"},
        {&fs_quantity_SIZE, "2GiB"},
        {&fs_quantity_SIZE, "6 4k"},
        {&fs_quantity_SIZE, "99999999999999999999999999"},
        {&fs_quantity_SIZE, "0000000000000000000000000000000000000000000000000000000000000000001"},
        {&fs_quantity_BUFFER, "512"},
        {&fs_quantity_SWITCH, "2"},
        {&fs_quantity_SWITCH, " "},
        {&fs_quantity_COUNT, "1e3"},
        {&fs_quantity_TIME, "."},
        {&fs_quantity_TIME, "1000000000h"},
        {&fs_quantity_ROUTES, ","},
        {&fs_quantity_ROUTES, "direct,pigeon"},
    };
    for (size_t i = 0; i < FS_COUNT_OF(cases); i++) {
        int64_t value;
        if (fs_quantity_parse(cases[i].kind, cases[i].text, &value))
            FAIL_TEST("\"%s\" was taken as %lld", cases[i].text, (long long)value);
    }
}

static void the_environment_overrides_defaults(void **state)
{
    (void)state;
    fs_settings_t settings;
    setenv("FARSIDE_FRAME_SIZE", "64k", 1);
    setenv("FARSIDE_ROUTES", "", 1);
    assert_ok(fs_settings_read(&settings));
    assert_int_equal(settings.frame_size, 65536);
    assert_true(fs_route_allowed(&settings, FARSIDE_ROUTE_RDMA));

    setenv("FARSIDE_FRAME_SIZE", "huge", 1);
    assert_fails(fs_settings_read(&settings), FARSIDE_ERR_SETTING,
                 "FARSIDE_FRAME_SIZE is \"huge\", but it takes auto, or a size");
    unsetenv("FARSIDE_FRAME_SIZE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_names_get_the_nearest_match),
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(bad_values_are_refused),
        cmocka_unit_test(the_environment_overrides_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
