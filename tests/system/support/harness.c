#include "harness.h"

#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "hosts.h"

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77, MAX_CASES = 2048, SKIPPED = -MAX_RANKS - 1 };

typedef struct {
    const char *suite;
    const case_t *test;
    flavor_t flavor;
} entry_t;

typedef struct {
    entry_t entries[MAX_CASES];
    int count;
    int first; /* The entries of the current launch. */
    int end;
    int flavor; /* The only one to run, or FLAVORS. */
    unsigned timeout;
    bool verbose;
} plan_t;

static const char *const flavor_names[FLAVORS] = {"create", "create-mapped", "allocate",
                                                  "shared", "dynamic",       "dynamic-mapped"};

static bool runs_on(const plan_t *plan, const case_t *test, flavor_t flavor)
{
    if ((test->only && !with(test->only)) || with(test->except))
        return false;
    if (!(test->flags & (EACH_FLAVOR | BOTH_KINDS)))
        return flavor == ALLOCATE;
    if (plan->flavor != FLAVORS)
        return flavor == (flavor_t)plan->flavor;
    if (test->flags & BOTH_KINDS)
        return flavor == CREATE_HEAP || flavor == ALLOCATE;
    return flavor != SHARED || !with(WITH_HOSTS);
}

static void run_case(const plan_t *plan, int position)
{
    const entry_t *entry = &plan->entries[position];
    int64_t start = now_ms();
    alarm(plan->timeout + (unsigned)world.seconds);
    world.flavor = entry->flavor;
    world.board->position = position;
    check_note("%s", entry->test->name);
    reach_step(0);
    barrier();
    entry->test->run();
    if (!(entry->test->flags & MORTAL))
        barrier();
    if (plan->verbose && world.rank == 0)
        printf("%6d ms  %s/%s on %s\n", (int)(now_ms() - start), entry->suite, entry->test->name,
               flavor_names[entry->flavor]);
}

/* LeakSanitizer's, when it is linked in. In a MORTAL case its exit status would go unheard. */
__attribute__((weak)) int leaks_found(void) __asm__("__lsan_do_recoverable_leak_check");

static int rank_main(const farside_group_t *group, void *arg)
{
    const plan_t *plan = arg;
    alarm(plan->timeout);
    world_join(group);
    for (int position = plan->first; position < plan->end; position++)
        run_case(plan, position);
    OK(farside_context_destroy(world.context));
    CHECK(!leaks_found || !leaks_found());
    world.board->finished++;
    return 0;
}

void leave(int signal)
{
    world.board->finished++;
    if (signal == 0)
        exit(EXIT_SUCCESS);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(signal);
    FAIL("signal %d did not end the process", signal);
}

void skip(const char *reason)
{
    printf("skipped: %s\n", reason);
    world.board->finished = SKIPPED;
    _exit(EXIT_SKIPPED);
}

static bool can_share(const case_t *first, const case_t *second)
{
    return first->ranks == second->ranks && !((first->flags | second->flags) & (ALONE | MORTAL));
}

/* Runs the entries from `first` that can share ranks, up to one that fails. Gives an exit code. */
static int launch(plan_t *plan)
{
    const case_t *test = plan->entries[plan->first].test;
    farside_launch_options_t options = {.struct_size = sizeof options, .ranks = test->ranks};
    if (test->flags & MORTAL)
        options.flags = FARSIDE_LAUNCH_KEEP_GOING;
    plan->end = plan->first + 1;
    while (plan->end < plan->count && can_share(test, plan->entries[plan->end].test))
        plan->end++;
    world.board->position = plan->first;
    world.board->finished = 0;

    const char *obstacle = with(WITH_HOSTS) ? hosts_create() : NULL;
    if (obstacle)
        skip(obstacle);
    farside_status_t status = farside_launch(&options, rank_main, plan);
    if (with(WITH_HOSTS))
        hosts_destroy();
    if (world.board->finished == test->ranks && (status == FARSIDE_OK || (test->flags & MORTAL)))
        return EXIT_SUCCESS;
    plan->end = world.board->position + 1;
    if (world.board->finished < 0)
        return EXIT_SKIPPED;
    const entry_t *failed = &plan->entries[world.board->position];
    printf("FAILED %s/%s on %s: %s\n", failed->suite, failed->test->name,
           flavor_names[failed->flavor],
           status == FARSIDE_OK ? "a rank ended early" : farside_last_error());
    return EXIT_FAILURE;
}

static int run_plan(plan_t *plan)
{
    int failed = 0, skipped = 0;
    world.board = mmap(NULL, sizeof *world.board, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(world.board != MAP_FAILED);
    for (plan->first = 0; plan->first < plan->count; plan->first = plan->end) {
        int outcome = launch(plan);
        failed += outcome == EXIT_FAILURE;
        skipped += outcome == EXIT_SKIPPED;
    }
    printf("%d passed, %d failed, %d skipped\n", plan->count - failed - skipped, failed, skipped);
    if (failed)
        return EXIT_FAILURE;
    return skipped ? EXIT_SKIPPED : EXIT_SUCCESS;
}

static bool is_named(const char *name, const suite_t *suite, const case_t *test)
{
    size_t length = strlen(suite->name);
    return strncmp(name, suite->name, length) == 0 &&
           (!name[length] || (name[length] == '/' && strcmp(name + length + 1, test->name) == 0));
}

/* Adds the cases that `name` selects and that apply to the set-up. Says whether it named any. */
static bool select_cases(plan_t *plan, const suite_t *const *suites, int count, const char *name)
{
    bool known = false;
    for (int s = 0; s < count; s++)
        for (const case_t *test = suites[s]->cases; test < suites[s]->cases + suites[s]->count;
             test++) {
            if (!is_named(name, suites[s], test))
                continue;
            known = true;
            CHECK(plan->count + FLAVORS <= MAX_CASES);
            for (flavor_t flavor = 0; flavor < FLAVORS; flavor++)
                if (runs_on(plan, test, flavor))
                    plan->entries[plan->count++] = (entry_t){suites[s]->name, test, flavor};
        }
    return known;
}

/* Cases that can share their ranks become neighbours; otherwise the order stays. */
static void gather_alike(plan_t *plan)
{
    for (int i = 0; i + 1 < plan->count; i++)
        for (int j = i + 1; j < plan->count; j++)
            if (can_share(plan->entries[i].test, plan->entries[j].test)) {
                entry_t moved = plan->entries[j];
                memmove(&plan->entries[i + 2], &plan->entries[i + 1],
                        (size_t)(j - i - 1) * sizeof moved);
                plan->entries[i + 1] = moved;
                break;
            }
}

static int usage(const char *program, const suite_t *const *suites, int count)
{
    fprintf(stderr,
            "usage: %s [--with WORD,...] [--flavor NAME] [--seed N] [--seconds SOAK_LENGTH]\n"
            "       [--timeout SECONDS_PER_CASE] [--verbose] SUITE[/CASE]...\nwords:\n",
            program);
    setup_explain(stderr);
    fputs("flavors:", stderr);
    for (int i = 0; i < FLAVORS; i++)
        fprintf(stderr, " %s", flavor_names[i]);
    fputs("\nsuites:", stderr);
    for (int i = 0; i < count; i++)
        fprintf(stderr, " %s", suites[i]->name);
    fputs("\n", stderr);
    return EXIT_USAGE;
}

static bool parse_number(const char *text, int64_t *number)
{
    char *end;
    *number = strtoll(text, &end, 0);
    return end != text && !*end && *number >= 0;
}

static bool parse_option(plan_t *plan, int option, const char *value)
{
    int64_t number = 0;
    bool numeric = value && parse_number(value, &number);
    switch (option) {
    case 'w':
        return setup_parse(value, &world.setup);
    case 'f':
        for (plan->flavor = 0; value && plan->flavor < FLAVORS; plan->flavor++)
            if (strcmp(value, flavor_names[plan->flavor]) == 0)
                return true;
        return false;
    case 's':
        world.seed = (uint64_t)number;
        return numeric;
    case 'l':
        world.seconds = number;
        return numeric;
    case 't':
        plan->timeout = (unsigned)number;
        return numeric;
    case 'v':
        plan->verbose = true;
        return true;
    default:
        return false;
    }
}

int harness_main(const suite_t *const *suites, int count, int argc, char **argv)
{
    static const struct option options[] = {
        {"with", required_argument, NULL, 'w'},    {"flavor", required_argument, NULL, 'f'},
        {"seed", required_argument, NULL, 's'},    {"seconds", required_argument, NULL, 'l'},
        {"timeout", required_argument, NULL, 't'}, {"verbose", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},          {0}};
    static plan_t plan = {.flavor = FLAVORS, .timeout = 120};
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        if (!parse_option(&plan, option, optarg))
            return usage(argv[0], suites, count);
    for (int i = optind; i < argc; i++)
        if (!select_cases(&plan, suites, count, argv[i])) {
            fprintf(stderr, "there is no suite or case \"%s\"\n", argv[i]);
            return usage(argv[0], suites, count);
        }
    if (plan.count == 0) {
        fputs("no case that applies to this set-up was named\n", stderr);
        return usage(argv[0], suites, count);
    }
    gather_alike(&plan);
    return run_plan(&plan);
}
