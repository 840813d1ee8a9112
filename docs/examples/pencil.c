/*
 * A three-dimensional FFT on a pencil decomposition, in plain MPI. Its two transposes are
 * persistent all-to-alls with subarray types, which farside serves if it is asked to.
 *
 *   mpicc -O2 pencil.c -lm -o pencil
 *   FARSIDE_ALLTOALL=on mpiexec -n 4 farside-run ./pencil [SIDE]      SIDE is a power of two
 */
#include <complex.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { X, Y, Z, AXES, RUNS = 10 };
static const int wave[AXES] = {1, 2, 3};
static int side;

/* A rank's box of the grid, which is whole along one axis. Z varies fastest. */
typedef struct pencil {
    int first[AXES], size[AXES];
    double complex *data;
} pencil_t;

typedef struct transpose {
    MPI_Request request;
    int peers, *ones, *zeros;
    MPI_Datatype *types; /* to send, and then to receive */
} transpose_t;

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory) {
        perror("pencil");
        exit(1);
    }
    return memory;
}

static size_t volume(const pencil_t *pencil)
{
    return (size_t)pencil->size[X] * pencil->size[Y] * pencil->size[Z];
}

static void split(int part, int parts, int *first, int *size)
{
    *first = side * part / parts;
    *size = side * (part + 1) / parts - *first;
}

/* Each axis is split over a communicator. */
static pencil_t make_pencil(MPI_Comm x, MPI_Comm y, MPI_Comm z)
{
    pencil_t pencil;
    MPI_Comm over[AXES] = {x, y, z};
    for (int axis = X; axis < AXES; axis++) {
        int part, parts;
        MPI_Comm_rank(over[axis], &part);
        MPI_Comm_size(over[axis], &parts);
        split(part, parts, &pencil.first[axis], &pencil.size[axis]);
    }
    pencil.data = allocate(volume(&pencil), sizeof *pencil.data);
    return pencil;
}

static MPI_Datatype slice(const pencil_t *pencil, int axis, int part, int parts)
{
    int first[AXES] = {0}, size[AXES] = {pencil->size[X], pencil->size[Y], pencil->size[Z]};
    MPI_Datatype type;
    split(part, parts, &first[axis], &size[axis]);
    MPI_Type_create_subarray(AXES, pencil->size, size, first, MPI_ORDER_C, MPI_C_DOUBLE_COMPLEX,
                             &type);
    MPI_Type_commit(&type);
    return type;
}

/* From pencils along `axis` to those along the one before it. */
static transpose_t plan(const pencil_t *from, const pencil_t *to, int axis, MPI_Comm comm)
{
    transpose_t t;
    MPI_Comm_size(comm, &t.peers);
    t.ones = allocate(t.peers, sizeof(int));
    t.zeros = allocate(t.peers, sizeof(int));
    t.types = allocate(t.peers, 2 * sizeof(MPI_Datatype));
    for (int peer = 0; peer < t.peers; peer++) {
        t.ones[peer] = 1;
        t.types[peer] = slice(from, axis, peer, t.peers);
        t.types[t.peers + peer] = slice(to, axis - 1, peer, t.peers);
    }
    MPI_Alltoallw_init(from->data, t.ones, t.zeros, t.types, to->data, t.ones, t.zeros,
                       t.types + t.peers, comm, MPI_INFO_NULL, &t.request);
    return t;
}

static void free_plan(transpose_t *t)
{
    MPI_Request_free(&t->request);
    for (int i = 0; i < 2 * t->peers; i++)
        MPI_Type_free(&t->types[i]);
    free(t->ones);
    free(t->zeros);
    free(t->types);
}

/* A real program would call FFTW here. */
static void transform_line(double complex *line, size_t step)
{
    for (int i = 1, j = 0; i < side; i++) {
        int bit = side / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j |= bit;
        double complex kept = line[i * step];
        if (i < j) {
            line[i * step] = line[j * step];
            line[j * step] = kept;
        }
    }
    for (int half = 1; half < side; half *= 2) {
        double complex turn = cexp(-I * acos(-1) / half), factor = 1;
        for (int k = 0; k < half; k++, factor *= turn)
            for (int i = k; i < side; i += 2 * half) {
                double complex odd = factor * line[(i + half) * step];
                line[(i + half) * step] = line[i * step] - odd;
                line[i * step] += odd;
            }
    }
}

static void transform(const pencil_t *pencil, int axis)
{
    size_t step = 1;
    for (int faster = axis + 1; faster < AXES; faster++)
        step *= pencil->size[faster];
    for (size_t plane = 0; plane < volume(pencil); plane += step * side)
        for (size_t i = 0; i < step; i++)
            transform_line(pencil->data + plane + i, step);
}

static void locate(const pencil_t *pencil, size_t index, int *point)
{
    for (int axis = Z; axis >= X; index /= pencil->size[axis--])
        point[axis] = pencil->first[axis] + (int)(index % pencil->size[axis]);
}

static void fill_with_wave(const pencil_t *pencil)
{
    for (size_t i = 0; i < volume(pencil); i++) {
        int p[AXES];
        locate(pencil, i, p);
        int phase = wave[X] * p[X] + wave[Y] * p[Y] + wave[Z] * p[Z];
        pencil->data[i] = cexp(2 * I * acos(-1) * phase / side) / pow(side, AXES);
    }
}

/* The spectrum of one wave is 1 at one point, and 0 elsewhere. */
static double count_wrong(const pencil_t *pencil)
{
    double wrong = 0;
    for (size_t i = 0; i < volume(pencil); i++) {
        int p[AXES];
        locate(pencil, i, p);
        int is_peak = p[X] == wave[X] && p[Y] == wave[Y] && p[Z] == wave[Z];
        wrong += !(cabs(pencil->data[i] - is_peak) < 1e-12);
    }
    return wrong;
}

/* Returns the seconds that the transposes took. */
static double fft(const pencil_t *along, transpose_t *from)
{
    double seconds = 0;
    for (int axis = Z; axis > X; axis--) {
        transform(&along[axis], axis);
        MPI_Barrier(MPI_COMM_WORLD); /* only for the timing */
        double start = MPI_Wtime();
        MPI_Start(&from[axis].request);
        MPI_Wait(&from[axis].request, MPI_STATUS_IGNORE);
        seconds += MPI_Wtime() - start;
    }
    transform(&along[X], X);
    return seconds;
}

int main(int argc, char **argv)
{
    int rank, ranks, grid[2] = {0, 0};
    MPI_Comm row, column;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, grid);
    side = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 64;
    if (side < 4 || side < grid[0] || side & (side - 1)) {
        fprintf(stderr, "the side must be a power of two, and at least 4 and %d\n", grid[0]);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    MPI_Comm_split(MPI_COMM_WORLD, rank / grid[1], rank, &row);
    MPI_Comm_split(MPI_COMM_WORLD, rank % grid[1], rank, &column);
    pencil_t along[AXES] = {[X] = make_pencil(MPI_COMM_SELF, column, row),
                            [Y] = make_pencil(column, MPI_COMM_SELF, row),
                            [Z] = make_pencil(column, row, MPI_COMM_SELF)};
    transpose_t from[AXES];
    from[Z] = plan(&along[Z], &along[Y], Z, row);
    from[Y] = plan(&along[Y], &along[X], Y, column);

    double wrong = 0, best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        fill_with_wave(&along[Z]);
        double seconds = fft(along, from);
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        best = fmin(best, seconds);
        wrong += count_wrong(&along[X]);
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%s: %.0f wrong values; the transposes of the best of %d runs took %.3f ms\n",
               wrong ? "FAILED" : "passed", wrong, RUNS, best * 1e3);

    free_plan(&from[Z]);
    free_plan(&from[Y]);
    for (int axis = X; axis < AXES; axis++)
        free(along[axis].data);
    MPI_Comm_free(&row);
    MPI_Comm_free(&column);
    MPI_Finalize();
    return wrong != 0;
}
