/* A window's attributes, and their keys. The host makes each key, for its own windows too. */
#ifndef FS_PMPI_ATTRIBUTES_H
#define FS_PMPI_ATTRIBUTES_H

#include "pmpi/window.h"

/* C keeps a pointer; Fortran keeps an integer, which C reads through a pointer to it. */
typedef enum fs_language { FS_LANGUAGE_C, FS_LANGUAGE_FORTRAN } fs_language_t;

/* Calls a delete callback that was written in another language. The signature is MPICH's. */
typedef int fs_delete_proxy_t(MPI_Win_delete_attr_function *function, MPI_Win win, int keyval,
                              fs_language_t language, void *value, void *state);

/* Lets a new key of the host serve our windows as well. It is freed if this fails. */
int fs_keyval_adopt(MPI_Win_delete_attr_function *function, void *state, int *keyval);

/* Does nothing if the key is not one for windows. */
void fs_keyval_set_proxy(int keyval, fs_delete_proxy_t *proxy);

/* These two raise their errors. */
int fs_attribute_set(fs_window_t *window, int keyval, void *value, fs_language_t language);
int fs_attribute_get(fs_window_t *window, int keyval, void *value, int *found,
                     fs_language_t language);

/* Deletes them all, the latest first, and stops at a callback that fails. */
int fs_attributes_delete(fs_window_t *window);

#endif
