/* Where forked ranks run. */
#ifndef FS_LAUNCH_PIN_H
#define FS_LAUNCH_PIN_H

/* How many processors the calling process may use. */
int fs_allowed_processors(void);

/*
 * Binds the calling process within the processors that it may use: to a core of its own while
 * there are enough, else to a hardware thread, in turn. Where binding is refused it stays unbound.
 */
void fs_pin_rank(int rank, int ranks);

#endif
