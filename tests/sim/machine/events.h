/* Virtual time, in nanoseconds, and the queue of what happens next. */
#ifndef SIM_EVENTS_H
#define SIM_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

/* It lies inside whatever it concerns. Zeroed, it is not queued. */
typedef struct event {
    void (*run)(struct event *event);
    int64_t time;
    uint64_t order; /* among those of one time */
    int place;      /* in the queue, from one */
} event_t;

extern int64_t virtual_now;

/* Forgets all events, and sets the clock to a time at which no deadline looks like zero. */
void events_reset(void);

/* An event that is queued already is moved. */
void event_schedule(event_t *event, int64_t time);
void event_cancel(event_t *event);

/* INT64_MAX if there is none. */
int64_t events_next_time(void);

/* Advances the clock to the earliest event, and runs it. */
void events_run_next(void);

#endif
