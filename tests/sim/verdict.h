/* Which errors a call may return, and what is said when a run fails. */
#ifndef SIM_VERDICT_H
#define SIM_VERDICT_H

#include "model.h"

/* Makes a call that depends on `target`, or on EVERYONE. False means that it reported a death. */
#define CALL(actor, target, call) (thread_begin(#call), judge(actor, target, call))

/* The same, for one that nothing excuses. */
#define MUST(call) (thread_begin(#call), check_ok(__FILE__, __LINE__, #call, call), note_progress())

bool judge(actor_t *actor, int target, farside_status_t status);

/* Whether the death may have cut short this thread's operations on the target. */
bool is_affected(const actor_t *actor, int target);

/* Some call has returned, so there is no hang yet; nor will there be for `time`. */
void note_progress(void);
void excuse_for(int64_t time);

_Noreturn void report_hang(void);

#endif
