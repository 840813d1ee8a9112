/* Takes the place of MPICH's file of this name: the glue polls MPICH's worker, and farside. */
#ifndef FARSIDE_NETMOD_SEAM_PROGRESS_H
#define FARSIDE_NETMOD_SEAM_PROGRESS_H

#include "ucx_impl.h"

#define MPIDI_NM_progress(vci, blocking) fs_mpich_progress()

int fs_mpich_progress(void);

#endif
