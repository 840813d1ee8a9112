#include "events.h"

#include <stdlib.h>

#include "base/clock.h"

int64_t virtual_now = FS_SECOND;

/* A binary heap. Its first entry is unused. */
static event_t **heap;
static int count, room;
static uint64_t scheduled;

void events_reset(void)
{
    count = 0;
    scheduled = 0;
    virtual_now = FS_SECOND;
}

static bool precedes(const event_t *a, const event_t *b)
{
    return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static void put(event_t *event, int place)
{
    heap[place] = event;
    event->place = place;
}

/* Moves it up or down from a vacant place. */
static void settle(event_t *event, int place)
{
    for (; place > 1 && precedes(event, heap[place / 2]); place /= 2)
        put(heap[place / 2], place);
    for (int child; (child = 2 * place) <= count; place = child) {
        child += child < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], event))
            break;
        put(heap[child], place);
    }
    put(event, place);
}

static void grow(void)
{
    room = 2 * room + 64;
    event_t **grown = realloc(heap, (size_t)room * sizeof *heap);
    if (!grown)
        abort();
    heap = grown;
}

void event_schedule(event_t *event, int64_t time)
{
    if (count + 1 >= room)
        grow();
    event->time = time > virtual_now ? time : virtual_now;
    event->order = scheduled++;
    settle(event, event->place ? event->place : ++count);
}

void event_cancel(event_t *event)
{
    if (!event->place)
        return;
    event_t *last = heap[count--];
    if (last != event)
        settle(last, event->place);
    event->place = 0;
}

int64_t events_next_time(void)
{
    return count ? heap[1]->time : INT64_MAX;
}

void events_run_next(void)
{
    event_t *event = heap[1];
    event_cancel(event);
    virtual_now = event->time;
    event->run(event);
}
