/* Getting called from the host's progress loop. Without a hook, the helper thread serves windows.
 */
#ifndef FS_PMPI_HOOK_H
#define FS_PMPI_HOOK_H

void fs_hook_add(void);
void fs_hook_remove(void);

/* The host is about to finalise, or to end a session. */
void fs_hook_before_finalize(void);

#endif
