/* A window as an MPI object: attributes, info, name, group, and shared memory. */
#include "harness.h"

static void *attribute(MPI_Win win, int keyval)
{
    void *value = NULL;
    int found = 0;
    MPI_Win_get_attr(win, keyval, &value, &found);
    CHECK(found);
    return value;
}

static void predefined_attributes(void)
{
    window_t w = window_open(24 + rank);
    bool dynamic = window_flavor() == MPI_WIN_FLAVOR_DYNAMIC;
    CHECK(attribute(w.win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : w.base));
    CHECK_EQUAL(*(MPI_Aint *)attribute(w.win, MPI_WIN_SIZE), dynamic ? 0 : 24 + rank);
    CHECK_EQUAL(*(int *)attribute(w.win, MPI_WIN_DISP_UNIT), 1);
    CHECK_EQUAL(*(int *)attribute(w.win, MPI_WIN_CREATE_FLAVOR), window_flavor());
    CHECK_EQUAL(*(int *)attribute(w.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    CHECK(MPI_Win_f2c(MPI_Win_c2f(w.win)) == w.win);
    window_close(&w);
}

static int count_deletion(MPI_Win win, int keyval, void *value, void *expected_win)
{
    (void)keyval;
    CHECK(win == *(MPI_Win *)expected_win);
    ++*(int *)value;
    return MPI_SUCCESS;
}

static void own_attributes(void)
{
    window_t w = window_open(1);
    MPI_Win win = w.win;
    int keyval, replaced = 0, deleted = 0, left = 0, found;
    void *value;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &keyval, &win);
    MPI_Win_set_attr(win, keyval, &replaced);
    MPI_Win_set_attr(win, keyval, &deleted);
    CHECK(replaced == 1 && attribute(win, keyval) == &deleted);
    MPI_Win_delete_attr(win, keyval);
    MPI_Win_get_attr(win, keyval, &value, &found);
    CHECK(deleted == 1 && !found);
    MPI_Win_set_attr(win, keyval, &left);
    MPI_Win_free_keyval(&keyval);
    CHECK(keyval == MPI_KEYVAL_INVALID && left == 0);

    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_set_attr(win, MPI_WIN_BASE, &left),
                is_component() ? MPI_ERR_OTHER : MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Win_get_attr(win, keyval, &value, &found), MPI_ERR_KEYVAL);
    window_close(&w);
    CHECK(replaced == 1 && deleted == 1 && left == 1);
}

static MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static bool hint_is(MPI_Win win, const char *key, const char *expected)
{
    MPI_Info info;
    char value[64];
    int found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    return expected ? found && strcmp(value, expected) == 0 : !found;
}

static void hints_are_kept_and_can_be_taken_back(void)
{
    MPI_Info info = info_with("no_locks", "true");
    MPI_Win win;
    char *base;
    MPI_Info_set(info, "accumulate_ordering", "waw,rar");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    MPI_Info_set(info, "unheard_of", "true");
    MPI_Win_allocate(8, 1, info, MPI_COMM_WORLD, &base, &win);
    CHECK_EQUAL((uintptr_t)base % 65536, 0);
    CHECK(hint_is(win, "no_locks", "true") && hint_is(win, "accumulate_ops", "same_op_no_op"));
    if (!is_component()) /* Open MPI repeats what the program gave. */
        CHECK(hint_is(win, "accumulate_ordering", "rar,waw") && hint_is(win, "unheard_of", NULL));
    MPI_Info_set(info, "no_locks", "false");
    MPI_Win_set_info(win, info);
    CHECK(hint_is(win, "no_locks", "false"));
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    MPI_Win_unlock(next, win);
    MPI_Win_free(&win);

    MPI_Alloc_mem(8, info, &base);
    CHECK((uintptr_t)base % 65536 == 0 || is_component());
    MPI_Free_mem(base);
    MPI_Info_free(&info);
}

/* Hosts of MPI 4.1 and later have this key. */
static void memory_kinds_are_the_communicators(void)
{
    const char *key = "mpi_memory_alloc_kinds";
    window_t w = window_open(1);
    MPI_Info info;
    char kinds[64];
    int found;
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    MPI_Info_get(info, key, sizeof kinds - 1, kinds, &found);
    MPI_Info_free(&info);
    CHECK(hint_is(w.win, key, found ? kinds : NULL));
    window_close(&w);
}

static void name_and_group(void)
{
    window_t w = window_open(1);
    char name[MPI_MAX_OBJECT_NAME];
    int length, comparison;
    MPI_Win_set_name(w.win, "halo cells");
    MPI_Win_get_name(w.win, name, &length);
    CHECK(strcmp(name, "halo cells") == 0 && length == 10);
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0; i < 2; i++) {
        MPI_Win_get_group(w.win, &group);
        MPI_Group_compare(group, world, &comparison);
        CHECK_EQUAL(comparison, MPI_IDENT);
        MPI_Group_free(&group);
    }
    MPI_Group_free(&world);
    window_close(&w);

    w = window_open(1);
    MPI_Win_get_name(w.win, name, &length);
    CHECK_EQUAL(length, 0);
    window_close(&w);
}

static void shared_memory_is_contiguous(void)
{
    MPI_Comm host;
    MPI_Win win;
    MPI_Aint bytes;
    int me, count, unit, *mine, *first;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &me);
    MPI_Comm_size(host, &count);
    MPI_Win_allocate_shared(sizeof *mine, sizeof *mine, MPI_INFO_NULL, host, &mine, &win);
    CHECK_EQUAL(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_SHARED);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);
    CHECK(bytes == sizeof *mine && unit == sizeof *mine && first + me == mine);
    MPI_Win_fence(0, win);
    MPI_Put(&me, 1, MPI_INT, (me + 1) % count, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(first[(i + 1) % count], i);
    MPI_Win_free(&win);
    MPI_Comm_free(&host);
}

static void many_windows_at_once(void)
{
    enum { WINDOWS = 300 };
    static MPI_Win wins[WINDOWS];
    static int cells[WINDOWS];
    for (int i = 0; i < WINDOWS; i++)
        MPI_Win_create(&cells[i], sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_SELF, &wins[i]);
    for (int i = 0; i < WINDOWS; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, wins[i]);
        MPI_Put(&i, 1, MPI_INT, 0, 0, 1, MPI_INT, wins[i]);
        MPI_Win_unlock(0, wins[i]);
    }
    for (int i = 0; i < WINDOWS; i++) {
        MPI_Win_free(&wins[i]);
        CHECK_EQUAL(cells[i], i);
    }
}

const test_case_t object_cases[] = {
    CASE(predefined_attributes, 0),
    CASE(own_attributes, ONE_FLAVOR),
    CASE(hints_are_kept_and_can_be_taken_back, ONE_FLAVOR),
    CASE(memory_kinds_are_the_communicators, ONE_FLAVOR),
    CASE(name_and_group, ONE_FLAVOR),
    CASE(shared_memory_is_contiguous, ONE_FLAVOR),
    CASE(many_windows_at_once, ONE_FLAVOR),
    {0},
};
