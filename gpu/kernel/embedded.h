/* Files of this folder as strings. The build makes their definitions. */
#ifndef FS_GPU_KERNEL_EMBEDDED_H
#define FS_GPU_KERNEL_EMBEDDED_H

extern const char fs_kernel_ptx[];    /* kernel.ptx */
extern const char fs_kernel_source[]; /* kernel.c */
extern const char fs_kernel_header[]; /* job.h */

#endif
