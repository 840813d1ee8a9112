/* What the ch4 device keeps for farside, and where it calls it. Without farside, nothing. */
#ifndef FARSIDE_HOOKS_H_INCLUDED
#define FARSIDE_HOOKS_H_INCLUDED

#ifdef HAVE_CH4_FARSIDE

/* `core` is null in a window of the device's own, and in one that has been freed. */
#define MPIDI_FARSIDE_WIN_DECL \
    struct { \
        struct farside_win *core; \
        struct fs_mpi_hints *hints; /* not null as long as the object is farside's */ \
    } farside;
#define MPIDI_FARSIDE_DT_DECL const struct farside_type *farside_type;
#define MPIDI_FARSIDE_COMM_DECL int farside_verdict;

#define MPIDI_FARSIDE_OWNS(win) ((win)->dev.farside.hints != NULL)
#define MPIDI_FARSIDE_HOOK(name, arguments) fs_mpich_on_##name arguments
#define MPIDI_FARSIDE_PROGRESS() \
    (__atomic_load_n(&fs_mpich_users, __ATOMIC_RELAXED) ? fs_mpich_progress() : (void)0)

struct MPIR_Comm;
struct MPIR_Datatype;
struct MPIR_Request;
struct MPIR_Win;

/* Windows and requests under way. The device polls farside only while there are some. */
extern __attribute__((visibility("hidden"))) long fs_mpich_users;
void fs_mpich_progress(void);

void fs_mpich_on_comm_commit(struct MPIR_Comm *comm);
void fs_mpich_on_type_commit(struct MPIR_Datatype *object);
void fs_mpich_on_type_free(struct MPIR_Datatype *object);
void fs_mpich_on_request_end(struct MPIR_Request *request);
void fs_mpich_on_call_errhandler(struct MPIR_Win *win, int code);
void fs_mpich_on_finalize(void);

/* If the error is that of a one-sided request, raises it on the window and updates the code. */
int fs_mpich_diverts_error(const char *call, int *code);

#else

#define MPIDI_FARSIDE_WIN_DECL
#define MPIDI_FARSIDE_DT_DECL
#define MPIDI_FARSIDE_COMM_DECL
#define MPIDI_FARSIDE_HOOK(name, arguments) ((void)0)
#define MPIDI_FARSIDE_PROGRESS() ((void)0)

#endif

#endif
