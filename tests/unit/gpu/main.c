/* The GPU layer over one vendor library, real or fake. */
#include <stdio.h>

#include "fixture.h"

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: %s cuda|hip|LIBRARY [TEST_PATTERN]\n", argv[0]);
        return 2;
    }
    const char *obstacle = runtime_load(argv[1]);
    if (!obstacle) {
        start_peer();
        obstacle = runtime_start();
    }
    int failures = 0;
    if (obstacle) {
        printf("skipped: %s\n", obstacle);
    } else {
        cmocka_set_test_filter(argv[2]);
        failures += run_locate_tests();
        failures += run_copy_tests();
        failures += run_reduce_tests();
        failures += run_manners_tests() + run_queue_tests();
        failures += run_ipc_tests();
    }
    stop_peer();
    return obstacle ? EXIT_SKIP : failures != 0;
}
