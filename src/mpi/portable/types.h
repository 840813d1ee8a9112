/* Keeping farside's types with the host's datatypes. */
#ifndef FS_MPI_PORTABLE_TYPES_H
#define FS_MPI_PORTABLE_TYPES_H

int fs_types_start(void);
void fs_types_stop(void);

#endif
