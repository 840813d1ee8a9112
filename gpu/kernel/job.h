/* The argument of the device kernel. It includes nothing, because hiprtc has no C library. */
#ifndef FS_GPU_KERNEL_JOB_H
#define FS_GPU_KERNEL_JOB_H

#define FS_KERNEL_NAME "fs_kernel"

/* Runs of `length` bytes, `stride` apart: the stream from `position` up to the next segment's. */
typedef struct fs_segment {
    unsigned long position;
    long offset;
    unsigned long length;
    long stride;
} fs_segment_t;

/* Where the bytes of one stream lie: a pattern of segments, perhaps repeated. */
typedef struct fs_side {
    unsigned long base;
    unsigned long start;  /* the stream position of the job's first byte */
    unsigned long period; /* stream bytes in one repeat; zero if there are no repeats */
    long period_stride;
    unsigned long segments;      /* the address of the table, on the device */
    unsigned long segment_count; /* zero if the pattern is contiguous */
    unsigned long grain;         /* the width of each load and store: 1, 2, 4 or 8 */
} fs_side_t;

typedef enum fs_number { FS_UNSIGNED, FS_SIGNED, FS_REAL } fs_number_t;

/* The numbers are those of farside_op_t. */
typedef enum fs_kernel_op {
    FS_KERNEL_SUM,
    FS_KERNEL_PROD,
    FS_KERNEL_MIN,
    FS_KERNEL_MAX,
    FS_KERNEL_LAND,
    FS_KERNEL_LOR,
    FS_KERNEL_LXOR,
    FS_KERNEL_BAND,
    FS_KERNEL_BOR,
    FS_KERNEL_BXOR,
    FS_KERNEL_MINLOC,
    FS_KERNEL_MAXLOC,
    FS_KERNEL_REPLACE
} fs_kernel_op_t;

/* One number in an element. */
typedef struct fs_part {
    fs_number_t number;
    unsigned bytes;
} fs_part_t;

/* to = to op from, on `count` elements, one for each thread. */
typedef struct fs_job {
    fs_side_t to;
    fs_side_t from;
    unsigned long count;
    fs_part_t first;
    fs_part_t second; /* an imaginary part or a pair's index; otherwise of no bytes */
    fs_kernel_op_t op;
} fs_job_t;

enum { FS_KERNEL_BLOCK = 256 };

#endif
