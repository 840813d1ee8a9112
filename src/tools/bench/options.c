#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <farside/launch.h>

#include "../tool.h"

#define LARGEST_SIZE (INT64_C(1) << 40)
#define USUAL_SECONDS 0.1
#define TOUR_SECONDS 0.04

const char *const network_names[] = {"auto", "shm", "tcp", NULL};
const char *const layout_names[] = {"contiguous", "strided", "indexed", NULL};
const char *const memory_names[] = {"host", "alloc", "pinned", "cuda", "hip", NULL};
const char *const flavor_names[] = {"create", "allocate", "shared", "dynamic", NULL};

static const char help_options[] =
    "Options:\n"
    "  -n, --ranks N       ranks to start (2); the first half are origins, the rest targets\n"
    "  -s, --sizes LIST    bytes, as in 8,4k,1m; 8:1m is every doubling from 8 to 1m\n"
    "  -w, --window KIND   allocate (the default), create, dynamic or shared\n"
    "  -l, --layout KIND   contiguous (the default), strided or indexed; or ORIGIN:TARGET\n"
    "      --block BYTES   of a strided or indexed layout (8)\n"
    "      --stride N      such a layout fills one block in N (2)\n"
    "  -m, --memory KIND   host (the default), alloc, pinned, cuda or hip; or ORIGIN:TARGET\n"
    "      --network KIND  auto (the default), shm or tcp\n"
    "  -b, --batch N       the most operations between two flushes (1024)\n"
    "      --typed         use the calls that take datatypes for contiguous data too\n"
    "      --word-atomics  give the windows of atomics, gups and hash that hint\n"
    "  -t, --time SECONDS  spent on each figure (0.1)\n"
    "  -i, --iterations N  time N iterations once, in place of --time\n"
    "      --timeout SECONDS  kill the ranks after this long\n"
    "      --no-pin        do not pin the ranks to cores\n"
    "      --json          write JSON in place of tables\n"
    "  -q, --quiet         show no progress\n"
    "  -h, --help, -V, --version\n"
    "\n"
    "Under mpirun or srun --mpi=pmix it takes the launcher's ranks. FARSIDE_* settings apply.\n"
    "\n"
    "Examples:\n"
    "  farside-bench put get --network tcp --window create\n"
    "  farside-bench put --layout contiguous:strided --sizes 32k\n"
    "  FARSIDE_ROUTES=rdma farside-bench put --sizes 8 --json\n";

enum { BLOCK = 256, STRIDE, NETWORK, TYPED, WORD_ATOMICS, TIMEOUT, NO_PIN, JSON };

static const struct option long_options[] = {{"ranks", required_argument, NULL, 'n'},
                                             {"sizes", required_argument, NULL, 's'},
                                             {"window", required_argument, NULL, 'w'},
                                             {"layout", required_argument, NULL, 'l'},
                                             {"block", required_argument, NULL, BLOCK},
                                             {"stride", required_argument, NULL, STRIDE},
                                             {"memory", required_argument, NULL, 'm'},
                                             {"network", required_argument, NULL, NETWORK},
                                             {"batch", required_argument, NULL, 'b'},
                                             {"typed", no_argument, NULL, TYPED},
                                             {"word-atomics", no_argument, NULL, WORD_ATOMICS},
                                             {"time", required_argument, NULL, 't'},
                                             {"iterations", required_argument, NULL, 'i'},
                                             {"timeout", required_argument, NULL, TIMEOUT},
                                             {"no-pin", no_argument, NULL, NO_PIN},
                                             {"json", no_argument, NULL, JSON},
                                             {"quiet", no_argument, NULL, 'q'},
                                             {"help", no_argument, NULL, 'h'},
                                             {"version", no_argument, NULL, 'V'},
                                             {NULL, 0, NULL, 0}};

static void (*list_benchmarks)(void);

static _Noreturn void show_help(void)
{
    puts("Usage: farside-bench [OPTION]... [BENCHMARK]...\n"
         "Measures farside and checks the data that it moves. With no benchmark, a short tour.\n\n"
         "Benchmarks:");
    list_benchmarks();
    printf("\n%s", help_options);
    exit_after_output();
}

/* A whole number, which may end in k, m or g, with or without B or iB. Zero if it is none. */
static int64_t read_number(const char *text)
{
    static const char prefixes[] = "kmg";
    if (!isdigit((unsigned char)*text))
        return 0;
    char *unit;
    int64_t number = strtoll(text, &unit, 10);
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    int shift = prefix ? 10 * (int)(prefix - prefixes + 1) : 0;
    unit += prefix != NULL;
    if (*unit && strcasecmp(unit, "b") != 0 && !(prefix && strcasecmp(unit, "ib") == 0))
        return 0;
    return number <= LARGEST_SIZE >> shift ? number << shift : 0;
}

static int64_t parse_number(const char *option, const char *text, int64_t least, int64_t most)
{
    int64_t number = read_number(text);
    if (number < least || number > most)
        die_of_usage("%s takes a whole number from %lld to %lld, not \"%s\"", option,
                     (long long)least, (long long)most, text);
    return number;
}

static double parse_seconds(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if ((*end && strcmp(end, "s") != 0) || !(seconds > 0 && seconds <= 3600))
        die_of_usage("--time takes seconds, above 0 and up to 3600, not \"%s\"", text);
    return seconds;
}

static int parse_word(const char *option, const char *text, const char *const *words)
{
    char choices[128] = "";
    for (int i = 0; words[i]; i++) {
        if (strcasecmp(words[i], text) == 0)
            return i;
        const char *separator = words[i + 1] ? ", " : " or ";
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s%s", i ? separator : "", words[i]);
    }
    die_of_usage("%s takes %s, not \"%s\"", option, choices, text);
}

/* Cuts "first:second" in two and returns the second. A lone word is both. */
static const char *split_at_colon(char *text)
{
    char *colon = strchr(text, ':');
    if (!colon)
        return text;
    *colon = '\0';
    return colon + 1;
}

static void parse_sizes(options_t *options, char *list)
{
    options->size_count = 0;
    for (char *item; (item = strsep(&list, ","));) {
        int64_t last = parse_number("--sizes", split_at_colon(item), 1, LARGEST_SIZE);
        for (int64_t size = parse_number("--sizes", item, 1, last); size <= last; size *= 2) {
            if (options->size_count == MOST_SIZES)
                die_of_usage("--sizes takes %d sizes at most", MOST_SIZES);
            options->sizes[options->size_count++] = size;
        }
    }
}

static void apply(options_t *options, int option, char **argv)
{
    switch (option) {
    case 'n':
        options->ranks = parse_number("--ranks", optarg, 1, FARSIDE_LAUNCH_MAX_RANKS);
        break;
    case 's':
        parse_sizes(options, optarg);
        break;
    case 'w':
        options->flavor = parse_word("--window", optarg, flavor_names);
        break;
    case 'l':
        options->layout[TARGET] = parse_word("--layout", split_at_colon(optarg), layout_names);
        options->layout[ORIGIN] = parse_word("--layout", optarg, layout_names);
        break;
    case BLOCK:
        options->block = parse_number("--block", optarg, 1, 1 << 30);
        break;
    case STRIDE:
        options->stride = parse_number("--stride", optarg, 2, 1 << 20);
        break;
    case 'm':
        options->memory[TARGET] = parse_word("--memory", split_at_colon(optarg), memory_names);
        options->memory[ORIGIN] = parse_word("--memory", optarg, memory_names);
        break;
    case NETWORK:
        options->network = parse_word("--network", optarg, network_names);
        break;
    case 'b':
        options->batch = parse_number("--batch", optarg, 1, 1 << 24);
        break;
    case TYPED:
        options->typed = true;
        break;
    case WORD_ATOMICS:
        options->word_atomics = true;
        break;
    case 't':
        options->seconds = parse_seconds(optarg);
        break;
    case 'i':
        options->iterations = parse_number("--iterations", optarg, 1, INT32_MAX);
        break;
    case TIMEOUT:
        options->timeout = parse_number("--timeout", optarg, 1, INT32_MAX);
        break;
    case NO_PIN:
        options->unpinned = true;
        break;
    case JSON:
        options->json = true;
        break;
    case 'q':
        options->quiet = true;
        break;
    case 'h':
        show_help();
    case 'V':
        exit_with_version();
    default:
        die_of_option(option, argv);
    }
}

static void settle_memory(options_t *options, bool flavor_given)
{
    memory_kind_t origin = options->memory[ORIGIN];
    memory_kind_t target = options->memory[TARGET];
    if (is_device(origin) && is_device(target) && origin != target)
        die_of_usage("--memory cannot mix cuda and hip");
    if ((origin == MEMORY_PINNED || target == MEMORY_PINNED) && !uses_device(options))
        die_of_usage("pinned memory needs cuda or hip on the other side, as in pinned:cuda");
    if (target == MEMORY_HOST)
        return;
    if (!flavor_given)
        options->flavor = FARSIDE_FLAVOR_CREATE;
    if (options->flavor == FARSIDE_FLAVOR_ALLOCATE || options->flavor == FARSIDE_FLAVOR_SHARED)
        die_of_usage("--window %s brings its own memory; %s memory needs create or dynamic",
                     flavor_names[options->flavor], memory_names[target]);
}

void options_parse(options_t *options, int argc, char **argv, void (*list)(void))
{
    list_benchmarks = list;
    *options =
        (options_t){.flavor = FARSIDE_FLAVOR_ALLOCATE, .block = 8, .stride = 2, .batch = 1024};
    bool flavor_given = false;
    for (int option;
         (option = getopt_long(argc, argv, ":n:s:w:l:m:b:t:i:qhV", long_options, NULL)) != -1;) {
        apply(options, option, argv);
        flavor_given |= option == 'w';
    }
    options->benchmarks = argv + optind;
    if (options->seconds == 0)
        options->seconds = on_tour(options) ? TOUR_SECONDS : USUAL_SECONDS;
    settle_memory(options, flavor_given);
}
