/* Which route each kind of window takes, found by making one. */
#ifndef FS_INFO_ROUTES_H
#define FS_INFO_ROUTES_H

#include <farside/farside.h>

#include "facts.h"

/* Collective. Rank 0 gets the facts, which are about its way to the last rank. */
void describe_routes(farside_context_t *context, const farside_group_t *group, facts_t *facts);

#endif
