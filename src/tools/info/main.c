/* farside-info: what this build of farside finds on this machine. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include <farside/farside.h>

#include "../preloads.h"
#include "../tool.h"
#include "facts.h"
#include "routes.h"

static const char help[] =
    "Usage: farside-info [OPTION]...\n"
    "Shows versions, back ends, UCX's transports, the topology, the route that each kind of\n"
    "window takes between two ranks, and every setting.\n"
    "\n"
    "  -s, --settings   show the settings alone, without starting UCX\n"
    "      --json       write JSON\n"
    "  -h, --help, -V, --version\n"
    "\n"
    "It forks the two ranks. Under mpirun or srun --mpi=pmix it takes the job's first and last,\n"
    "which may be on different hosts.\n";

typedef struct request {
    bool json;
    bool settings_only;
} request_t;

static request_t parse_options(int argc, char **argv)
{
    static const struct option options[] = {{"settings", no_argument, NULL, 's'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'V'},
                                            {NULL, 0, NULL, 0}};
    request_t request = {0};
    for (int option; (option = getopt_long(argc, argv, ":shV", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            request.settings_only = true;
            break;
        case 'j':
            request.json = true;
            break;
        case 'h':
            fputs(help, stdout);
            exit_after_output();
        case 'V':
            exit_with_version();
        default:
            die_of_option(option, argv);
        }
    }
    if (optind < argc)
        die_of_usage("unexpected argument \"%s\"", argv[optind]);
    return request;
}

static void describe_launching(facts_t *facts)
{
    const char *version;
    if (farside_launch_pmix_version(&version) != FARSIDE_OK)
        version = strchr(farside_last_error(), ' ') + 1; /* without the name of the call */
    facts_add(facts, "launching", "PMIx", version);
    for (const preload_t *preload = preloads; preload->name; preload++) {
        char path[PATH_MAX];
        facts_add(facts, "launching", preload->file,
                  preload_find(preload, path) ? path : "not built, or not installed");
    }
}

/* What cannot be found out is reported beside the rest, since that is when this tool is needed. */
static int rank_main(const farside_group_t *group, void *arg)
{
    const request_t *request = arg;
    facts_t facts = {0};
    farside_context_t *context;
    must(farside_context_create(NULL, &context));
    farside_status_t status = farside_context_describe(context, facts_add, &facts);
    if (status != FARSIDE_OK)
        facts_add(&facts, "errors", farside_status_name(status), farside_last_error());
    describe_launching(&facts);
    describe_routes(context, group, &facts);
    must(farside_context_destroy(context));
    if (group->rank == 0)
        facts_print(&facts, request->json);
    facts_free(&facts);
    check_output();
    return status != FARSIDE_OK && group->rank == 0;
}

int main(int argc, char **argv)
{
    request_t request = parse_options(argc, argv);
    check_settings();
    if (request.settings_only) {
        facts_print(&(facts_t){0}, request.json);
        exit_after_output();
    }
    farside_launch_options_t options = {.struct_size = sizeof options,
                                        .flags = FARSIDE_LAUNCH_JOIN};
    must(farside_launch(&options, rank_main, &request));
    return 0;
}
