#include "rma/route/scatter.h"

enum { CHAINS = 64 };

typedef struct word {
    char *target;
    union {
        char *result;
        uint64_t operand;
    };
    fs_link_t *link;
    uint8_t bytes;
    uint8_t stripe;
    uint8_t element;
    uint8_t op; /* FARSIDE_OP_NO_OP for a get */
} word_t;

typedef enum state {
    CLOSED,
    CLOSING,  /* by an audit, which leaves its thread a period in which to finish adding a word */
    WATCHING, /* each word is executed at once */
    DEFERRING
} state_t;

/* Its thread adds words without the lock, which guards all else. */
typedef struct fs_scatter {
    fs_mutex_t lock;
    _Atomic state_t state;
    atomic_uint added;
    atomic_uint executed;
    unsigned run;        /* words since its thread's latest completion */
    unsigned empty_runs; /* in a row */
    unsigned seen;       /* since the latest verdict, */
    unsigned far;        /* and of those, how many lay far from the one before */
    uintptr_t latest;
    bool used;        /* words were executed since the latest audit, */
    unsigned audited; /* and `added` was this then */
    word_t words[FS_SCATTERED_WORDS];
} queue_t;

/* With the queue's lock and the mutex. */
static void set_open(farside_win_t *win, queue_t *queue, bool open)
{
    win->open_queues += (int)open - (queue->state != CLOSED);
    win->unchecked_thread = win->open_queues || win->origin_may_be_device ? 0 : win->tally.thread;
    queue->state = open ? WATCHING : CLOSED;
    queue->run = queue->empty_runs = queue->seen = queue->far = 0;
    queue->used = true;
}

static void lock_and_set_open(farside_win_t *win, queue_t *queue, bool open)
{
    fs_context_lock(win->context);
    set_open(win, queue, open);
    fs_context_unlock(win->context);
}

/* An attachment may be gone by the time that a word is executed, and so may what XPMEM maps. */
static bool has_lasting_memory(const farside_win_t *win)
{
    return win->flavor != FARSIDE_FLAVOR_DYNAMIC &&
           (win->flavor != FARSIDE_FLAVOR_CREATE || !win->context->net.xpmem.library);
}

void fs_scatter_open(farside_win_t *win, fs_tally_t *tally)
{
    if (!has_lasting_memory(win) || win->never_defers)
        return;
    queue_t *queue = tally->queue ? tally->queue : calloc(1, sizeof *queue);
    if (!queue)
        return;
    tally->queue = queue;
    fs_mutex_lock(&queue->lock);
    lock_and_set_open(win, queue, true);
    fs_mutex_unlock(&queue->lock);
}

/* Executing. */

static fs_acc_lock_t *lock_of(const word_t *word)
{
    return &word->link->access.control->acc_locks[word->stripe];
}

/* Keeps the lock for the next word. It returns false only if it must not wait for that. */
FS_INLINE bool execute_word(const word_t *word, fs_acc_lock_t **held, bool waits)
{
    if (word->op == FARSIDE_OP_NO_OP) {
        fs_copy_bytes(word->result, word->target, word->bytes);
        return true;
    }
    if (*held != lock_of(word)) {
        fs_holder_t self = word->link->win->holder;
        if (*held)
            fs_acc_unlock_one(*held);
        *held = NULL;
        if (waits)
            fs_direct_lock(word->link, (fs_stripes_t){word->stripe, 1}, true);
        else if (!fs_acc_try_one(lock_of(word), self, self))
            return false;
        *held = lock_of(word);
    }
    fs_reduce_one[word->element][word->op](word->target, (const char *)&word->operand);
    return true;
}

/* Returns where it has got to. */
static unsigned execute_in_order(const word_t *words, unsigned at, unsigned end, bool waits)
{
    fs_acc_lock_t *held = NULL;
    while (at < end && execute_word(&words[at], &held, waits))
        at++;
    if (held)
        fs_acc_unlock_one(held);
    return at;
}

/* Words under one lock fall into one chain, and keep their order there. */
static void execute_by_lock(const word_t *words, unsigned start, unsigned end)
{
    uint16_t first[CHAINS] = {0}, next[1 + FS_SCATTERED_WORDS]; /* counting from one */
    for (unsigned number = end; number > start; number--) {
        const word_t *word = &words[number - 1];
        unsigned chain = ((unsigned)word->link->rank * (FS_STRIPES + 1) + word->stripe) % CHAINS;
        next[number] = first[chain];
        first[chain] = (uint16_t)number;
    }
    for (int chain = 0; chain < CHAINS; chain++)
        if (first[chain])
            fs_prefetch_for_write(lock_of(&words[first[chain] - 1]));
    fs_acc_lock_t *held = NULL;
    for (int chain = 0; chain < CHAINS; chain++)
        for (unsigned number = first[chain]; number; number = next[number])
            execute_word(&words[number - 1], &held, true);
    if (held)
        fs_acc_unlock_one(held);
}

static void execute(queue_t *queue)
{
    unsigned at = queue->executed, end = queue->added, far = 0;
    uintptr_t latest = queue->latest;
    bool updates = false;
    for (const word_t *word = &queue->words[at]; word < &queue->words[end]; word++) {
        far += (uintptr_t)word->target - latest + FS_FAR_APART > (uintptr_t)2 * FS_FAR_APART;
        latest = (uintptr_t)word->target;
        updates |= word->op != FARSIDE_OP_NO_OP;
    }
    if (updates && end - at > 1)
        execute_by_lock(queue->words, at, end);
    else
        execute_in_order(queue->words, at, end, true);
    queue->executed = end;
    queue->latest = latest;
    queue->far += far;
    queue->seen += end - at;
    queue->run += end - at;
    queue->used |= end > at;
}

/* Adding. */

/* It returns true, so that its callers can end with it. */
static FS_NOINLINE bool empty_and_judge(farside_win_t *win, queue_t *queue)
{
    fs_mutex_lock(&queue->lock);
    execute(queue);
    queue->executed = queue->added = 0;
    if (queue->state == CLOSING ||
        (queue->seen >= FS_WATCHED_WORDS && 2 * queue->far < queue->seen)) {
        lock_and_set_open(win, queue, false);
    } else if (queue->state != CLOSED && queue->seen >= FS_WATCHED_WORDS) {
        queue->state = DEFERRING;
        queue->seen = queue->far = 0;
    }
    fs_mutex_unlock(&queue->lock);
    return true;
}

/* The caller fills in the rest of the word, and commits it. Null if the queue does not take it. */
FS_INLINE word_t *begin_word(farside_win_t *win, fs_tally_t *tally, bool atomic, int64_t bytes,
                             int rank, int64_t disp)
{
    queue_t *queue = tally ? atomic_load_explicit(&tally->queue, memory_order_relaxed) : NULL;
    fs_link_t *link = (unsigned)rank < (unsigned)win->size ? fs_link_at(win, rank) : NULL;
    fs_place_t place;
    if (FS_UNLIKELY(!queue || !link ||
                    atomic_load_explicit(&queue->state, memory_order_relaxed) < WATCHING ||
                    !fs_access_resolve(&link->access, atomic, FS_ROUTE_DIRECT, disp, 0,
                                       (uint64_t)bytes, &place)))
        return NULL;
    uint64_t stripe = (uint64_t)place.offset >> link->access.stripe_shift;
    /* A get that crosses into another stripe would lose its order with the accumulates there. */
    if (FS_UNLIKELY((uint64_t)(place.offset + bytes - 1) >> link->access.stripe_shift != stripe))
        return NULL;
    word_t *word = &queue->words[atomic_load_explicit(&queue->added, memory_order_relaxed)];
    word->target = place.address;
    word->link = link;
    word->bytes = (uint8_t)bytes;
    word->stripe = stripe % FS_STRIPES;
    fs_sizes_count(&tally->sizes, bytes);
    return word;
}

/* The state is read again, since an audit may have come in between. */
FS_INLINE bool commit_word(farside_win_t *win, const fs_tally_t *tally)
{
    queue_t *queue = atomic_load_explicit(&tally->queue, memory_order_relaxed);
    unsigned added = atomic_load_explicit(&queue->added, memory_order_relaxed) + 1;
    atomic_store_explicit(&queue->added, added, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    if (FS_UNLIKELY(added == FS_SCATTERED_WORDS ||
                    atomic_load_explicit(&queue->state, memory_order_relaxed) != DEFERRING))
        return empty_and_judge(win, queue);
    return true;
}

FS_INLINE bool add_get(farside_win_t *win, fs_tally_t *tally, void *result, int64_t bytes, int rank,
                       int64_t disp)
{
    word_t *word = begin_word(win, tally, false, bytes, rank, disp);
    if (FS_UNLIKELY(!word))
        return false;
    __builtin_prefetch(word->target);
    word->result = result;
    word->op = FARSIDE_OP_NO_OP;
    return commit_word(win, tally);
}

/* These checks would cost the usual case its registers. */
static FS_NOINLINE bool check_and_add_get(farside_win_t *win, void *result, int64_t bytes, int rank,
                                          int64_t disp)
{
    return add_get(win, fs_host_tally(win, result, NULL), result, bytes, rank, disp);
}

bool fs_scatter_get(farside_win_t *win, void *result, int64_t bytes, int rank, int64_t disp)
{
    if (FS_LIKELY(bytes == 8 && win->tally.thread == fs_thread_id() && !win->origin_may_be_device))
        return add_get(win, &win->tally, result, 8, rank, disp);
    return check_and_add_get(win, result, bytes, rank, disp);
}

bool fs_scatter_accumulate(farside_win_t *win, const void *origin, farside_element_t element,
                           farside_op_t op, int rank, int64_t disp)
{
    /* Two queues keep no order, and the program may have ordered its threads. */
    if (win->open_queues > 1 && !(win->hints & FARSIDE_HINT_UNORDERED_ACCUMULATES))
        return false;
    fs_tally_t *tally = fs_host_tally(win, origin, NULL);
    word_t *word = begin_word(win, tally, true, fs_element_bytes[element], rank, disp);
    if (FS_UNLIKELY(!word))
        return false;
    fs_prefetch_for_write(word->target);
    fs_copy_bytes(&word->operand, origin, word->bytes);
    word->element = (uint8_t)element;
    word->op = (uint8_t)op;
    commit_word(win, tally);
    (void)fs_tally_count_down(win, tally);
    return true;
}

/* Completing. */

/* A loop over all ranks may flush many times after one run. */
static bool has_ceased(queue_t *queue)
{
    unsigned run = queue->run;
    queue->run = 0;
    queue->empty_runs = run ? 0 : queue->empty_runs + 1;
    return run ? run < FS_SHORTEST_SCATTER : queue->empty_runs > FS_SCATTERED_WORDS;
}

void fs_scatter_drain(farside_win_t *win)
{
    for (fs_tally_t *tally = &win->tally; tally; tally = tally->next) {
        queue_t *queue = tally->queue;
        if (!queue || queue->state == CLOSED)
            continue;
        fs_mutex_lock(&queue->lock);
        execute(queue);
        if (tally->thread == fs_thread_id() && has_ceased(queue))
            lock_and_set_open(win, queue, false);
        fs_mutex_unlock(&queue->lock);
    }
}

/* A program that leaves words for so long may be waiting for them, so it is not made to again. */
static void wind_down(farside_win_t *win, queue_t *queue)
{
    unsigned end = queue->added;
    if (queue->executed < end)
        win->never_defers = true;
    queue->executed = execute_in_order(queue->words, queue->executed, end, false);
    if (queue->state == CLOSING && queue->executed == end)
        set_open(win, queue, false);
    else
        queue->state = CLOSING;
}

void fs_scatter_audit(farside_win_t *win)
{
    for (fs_tally_t *tally = &win->tally; tally && win->open_queues; tally = tally->next) {
        queue_t *queue = tally->queue;
        if (!queue || !fs_mutex_try(&queue->lock))
            continue;
        if (queue->state != CLOSED && !queue->used && queue->added == queue->audited)
            wind_down(win, queue);
        queue->used = false;
        queue->audited = queue->added;
        fs_mutex_unlock(&queue->lock);
    }
}
