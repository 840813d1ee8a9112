/* farside-sim: runs seeds on all cores, and explains those that fail. */
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "cluster.h"
#include "run.h"

enum { MOST_JOBS = 256, USAGE_ERROR = 2 };

static const char usage[] =
    "Usage: farside-sim [OPTION]... [SEED | FIRST-LAST | FIRST-]...\n"
    "  --seconds N     start no further seed after this long\n"
    "  --jobs N        processes at once (default: one for each core)\n"
    "  --ranks N       from 2 to 1024, in place of the seed's choice\n"
    "  --failures N    stop after so many (default: 1)\n"
    "  --shrink N      seconds to spend on each (default: 20)\n"
    "  --repeat        run each seed again in a new process, and compare the digests\n"
    "  --cluster       in place of seeds, time some workloads on a model of a cluster\n"
    "  --print         show each program and its digest\n";

static struct {
    options_t options;
    int64_t deadline;
    int jobs;
    int most_failures;
    int shrink_seconds;
    bool repeats;
    bool prints;
    bool models_cluster;
} command = {.deadline = INT64_MAX, .most_failures = 1, .shrink_seconds = 20};

/* In memory that the workers share with their parent. */
static struct board {
    _Atomic uint64_t next;
    uint64_t last;
    _Atomic uint64_t passed;
    atomic_bool stopping;
    uint64_t current[MOST_JOBS];
} * board;

static program_t program;
static int failures;

/* Whatever this process has run before, a new one must come to the same. */
static void run_again(uint64_t digest)
{
    char seed[32], text[32], ranks[16];
    snprintf(seed, sizeof seed, "%" PRIu64, program.setup.seed);
    snprintf(text, sizeof text, "%" PRIx64, digest);
    snprintf(ranks, sizeof ranks, "%d", program.setup.ranks);
    pid_t child = fork();
    if (child == 0) {
        execl("/proc/self/exe", "farside-sim", "--digest", text, "--ranks", ranks, seed, NULL);
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        FAIL("the run does not repeat");
}

static _Noreturn void work(int job)
{
    while (!board->stopping && fs_now() < command.deadline) {
        uint64_t seed = board->current[job] = board->next++;
        if (seed > board->last)
            break;
        program_generate(&program, seed, &command.options);
        if (command.prints)
            program_print(&program, stdout);
        fflush(stdout);
        uint64_t digest = program_run(&program);
        if (command.prints)
            printf("seed %" PRIu64 ": digest %016" PRIx64 ", %.6f s of virtual time\n", seed,
                   digest, (double)(virtual_now - FS_SECOND) / FS_SECOND);
        if (command.repeats)
            run_again(digest);
        board->passed++;
    }
    fflush(stdout);
    _exit(EXIT_SUCCESS);
}

static pid_t start_worker(int job)
{
    fflush(NULL);
    pid_t worker = fork();
    CHECK(worker >= 0);
    if (worker == 0)
        work(job);
    return worker;
}

static void explain(uint64_t seed, int status)
{
    printf("FAILED: seed %" PRIu64 "%s%s\n", seed, WIFSIGNALED(status) ? ": " : "",
           WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    if (!command.shrink_seconds)
        return;
    program_generate(&program, seed, &command.options);
    int steps = program.count;
    if (program_try(&program, true) != status) {
        puts("It does not fail so in a process of its own.");
        return;
    }
    program_shrink(&program, status, command.shrink_seconds);
    printf("Shrunk from %d steps to %d:\n", steps, program.count);
    program_print(&program, stdout);
    program_try(&program, false);
}

static void run_seeds(uint64_t first, uint64_t last)
{
    pid_t workers[MOST_JOBS];
    board->next = first;
    board->last = last;
    for (int job = 0; job < command.jobs; job++)
        workers[job] = start_worker(job);
    int status;
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        for (int job = 0; job < command.jobs && status; job++) {
            if (workers[job] != ended)
                continue;
            board->stopping = ++failures >= command.most_failures;
            if (failures <= command.most_failures)
                explain(board->current[job], status);
            workers[job] = start_worker(job);
        }
    }
}

static _Noreturn void refuse(const char *text)
{
    fprintf(stderr, "farside-sim: cannot use \"%s\"\n%s", text, usage);
    exit(USAGE_ERROR);
}

static int number_of(const char *text, long least, long most)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        refuse(text);
    return (int)number;
}

static void run_range(const char *text)
{
    char *end;
    uint64_t first = strtoull(text, &end, 10), last = first;
    if (end != text && *end == '-')
        last = *++end ? strtoull(end, &end, 10) : UINT64_MAX - MOST_JOBS - 1;
    if (end == text || *end || last < first)
        refuse(text);
    run_seeds(first, last);
}

/* Returns the digest that run_again wants to see, or null. */
static const char *read_options(int argc, char **argv)
{
    static const struct option options[] = {{"seconds", 1, NULL, 's'}, {"jobs", 1, NULL, 'j'},
                                            {"ranks", 1, NULL, 'n'},   {"failures", 1, NULL, 'f'},
                                            {"shrink", 1, NULL, 'k'},  {"repeat", 0, NULL, 'r'},
                                            {"print", 0, NULL, 'p'},   {"cluster", 0, NULL, 'c'},
                                            {"digest", 1, NULL, 'd'},  {0}};
    const char *digest = NULL;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's')
            command.deadline = fs_now() + number_of(optarg, 1, INT32_MAX) * FS_SECOND;
        else if (option == 'j')
            command.jobs = number_of(optarg, 1, MOST_JOBS);
        else if (option == 'n')
            command.options.ranks = number_of(optarg, 2, MOST_PROCESSES);
        else if (option == 'f')
            command.most_failures = number_of(optarg, 1, INT32_MAX);
        else if (option == 'k')
            command.shrink_seconds = number_of(optarg, 0, INT32_MAX);
        else if (option == '?')
            refuse(argv[optind - 1]);
        digest = option == 'd' ? optarg : digest;
        command.repeats |= option == 'r';
        command.models_cluster |= option == 'c';
        command.prints |= option == 'p';
    }
    return digest;
}

int main(int argc, char **argv)
{
    cpu_set_t cores;
    CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
    command.jobs = (int)fs_min(CPU_COUNT(&cores), MOST_JOBS);
    const char *digest = read_options(argc, argv);
    if (command.models_cluster) {
        cluster_report(command.options.ranks ? command.options.ranks : MOST_PROCESSES);
        return EXIT_SUCCESS;
    }
    if (optind == argc) {
        fputs(usage, stderr);
        return USAGE_ERROR;
    }
    if (digest) {
        program_generate(&program, strtoull(argv[optind], NULL, 10), &command.options);
        _exit(program_run(&program) != strtoull(digest, NULL, 16));
    }
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(board != MAP_FAILED);
    int64_t start = fs_now();
    for (int i = optind; i < argc; i++)
        run_range(argv[i]);
    printf("%" PRIu64 " seeds passed and %d failed in %.1f s\n", board->passed, failures,
           (double)(fs_now() - start) / FS_SECOND);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
