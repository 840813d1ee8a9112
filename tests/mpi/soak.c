/* Communicators and windows come and go for SOAK_SECONDS, and nothing may pile up. */
#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "harness.h"

enum { LIVE = 5, WORDS = 1 << 14, SHAPES = 64 };
enum { MOST_GROWTH_KIB = 4096, SPARE_DESCRIPTORS = 4, MARKS = 10 };

typedef struct team {
    MPI_Comm comm;
    MPI_Win win;
    int64_t *words;
    bool allocated;
} team_t;

static uint64_t mixed(uint64_t x)
{
    x *= UINT64_C(0x9e3779b97f4a7c15);
    return (x ^ x >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 20;
}

/* The members and their order change with each round. */
static team_t open_team(uint64_t round)
{
    uint64_t luck = mixed(round * (uint64_t)ranks + (uint64_t)rank);
    team_t team = {.allocated = mixed(round) % 2};
    MPI_Comm_split(MPI_COMM_WORLD, round % 3 ? (int)(luck % 2) : 0, (int)(luck / 2 % 100),
                   &team.comm);
    if (team.allocated) {
        MPI_Win_allocate(8 * WORDS, 8, MPI_INFO_NULL, team.comm, &team.words, &team.win);
    } else {
        team.words = allocate(WORDS, 8);
        MPI_Win_create(team.words, 8 * WORDS, 8, MPI_INFO_NULL, team.comm, &team.win);
    }
    return team;
}

static void close_team(team_t *team)
{
    MPI_Win_free(&team->win);
    MPI_Comm_free(&team->comm);
    if (!team->allocated)
        free(team->words);
}

/* MPICH over UCX loses memory with every type that is committed, so there each is made once. */
static MPI_Datatype every_other(int count)
{
    static MPI_Datatype types[WORDS / 2 + 1];
    static bool is_made[WORDS / 2 + 1];
#ifndef MPICH
    if (is_made[count])
        MPI_Type_free(&types[count]);
    is_made[count] = false;
#endif
    if (!is_made[count])
        types[count] = strided(count, 2, MPI_INT64_T);
    is_made[count] = true;
    return types[count];
}

static void add_on_all(const team_t *team, const int64_t *ones, uint64_t round)
{
    int size, count = (1 + (int)(mixed(round) % SHAPES)) * (round % 8 ? 1 : WORDS / 2 / SHAPES);
    MPI_Comm_size(team->comm, &size);
    MPI_Datatype spaced = every_other(count);
    memset(team->words, 0, 8 * (size_t)WORDS);
    MPI_Barrier(team->comm);
    MPI_Win_lock_all(0, team->win);
    for (int target = 0; target < size; target++)
        MPI_Accumulate(ones, count, MPI_INT64_T, target, 0, 1, spaced, MPI_SUM, team->win);
    MPI_Win_flush_all(team->win);
    MPI_Barrier(team->comm);
    MPI_Win_sync(team->win);
    for (int i = 0; i < 2 * count; i++)
        CHECK_EQUAL(team->words[i], i % 2 ? 0 : size);
    MPI_Win_unlock_all(team->win);
}

enum { KIB, DESCRIPTORS, MAPPINGS, MEASURES };

/* The most on any rank. */
static void take_stock(long *usage)
{
    char line[512];
    memset(usage, 0, MEASURES * sizeof *usage);
    FILE *file = fopen("/proc/self/smaps", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, "Pss:", 4) == 0) {
            usage[KIB] += strtol(line + 4, NULL, 10);
            usage[MAPPINGS]++;
        }
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        usage[DESCRIPTORS]++;
    CHECK(file && folder && fclose(file) == 0 && closedir(folder) == 0);
    MPI_Allreduce(MPI_IN_PLACE, usage, MEASURES, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
}

static bool is_past(double time)
{
    int past = MPI_Wtime() > time;
    MPI_Bcast(&past, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return past;
}

/* The first third is for caches to fill. */
static void soak(void)
{
    const char *setting = getenv("SOAK_SECONDS");
    double start = MPI_Wtime(), seconds = setting ? strtod(setting, NULL) : 20;
    int64_t *ones = allocate(WORDS, sizeof *ones);
    team_t teams[LIVE];
    long warm[MEASURES] = {0}, usage[MEASURES] = {0};
    uint64_t round = 0;
    for (int i = 0; i < WORDS; i++)
        ones[i] = 1;
    for (; round < LIVE; round++)
        teams[round] = open_team(round);
    for (int mark = 1; mark <= MARKS; mark++) {
        for (; !is_past(start + seconds * mark / MARKS); round++) {
            add_on_all(&teams[mixed(round) / 7 % LIVE], ones, round);
            team_t *team = &teams[mixed(round) / 97 % LIVE];
            close_team(team);
            *team = open_team(round);
        }
        take_stock(usage);
        if (mark == MARKS / 3)
            memcpy(warm, usage, sizeof warm);
        if (rank == 0)
            printf("%llu windows: %ld KiB, %ld descriptors, %ld mappings\n",
                   (unsigned long long)round, usage[KIB], usage[DESCRIPTORS], usage[MAPPINGS]);
        fflush(stdout);
    }
    CHECK(usage[KIB] < warm[KIB] + MOST_GROWTH_KIB);
    CHECK(usage[DESCRIPTORS] < warm[DESCRIPTORS] + SPARE_DESCRIPTORS);
    CHECK(usage[MAPPINGS] < warm[MAPPINGS] + warm[MAPPINGS] / 8);
    for (int i = 0; i < LIVE; i++)
        close_team(&teams[i]);
    free(ones);
}

const test_case_t soak_cases[] = {CASE(soak, ONE_FLAVOR | BY_NAME), {0}};
