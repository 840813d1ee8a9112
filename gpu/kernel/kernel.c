/*
 * The one device kernel: it packs, unpacks and reduces. hiprtc compiles this text at run time, as
 * C++. For CUDA, update-ptx.sh compiles it to kernel.ptx, and must be run after every change.
 *
 * All threads of a job take the same branches, apart from the search for a segment, so one
 * kernel costs little more to run than one for each element and operation, and far less to compile.
 */
#include "job.h"

/* To run it on a CPU, define DEVICE, KERNEL, GLOBAL, THREAD and AT, and include this file. */
#if defined(__HIP__)
#define DEVICE static inline __attribute__((device, always_inline))
#define KERNEL extern "C" __attribute__((global))
#define GLOBAL
#define THREAD (__builtin_amdgcn_workgroup_id_x() * BLOCK + __builtin_amdgcn_workitem_id_x())
#elif defined(__NVPTX__)
#define DEVICE static inline __attribute__((always_inline))
#define KERNEL
#define GLOBAL __attribute__((address_space(1)))
#define THREAD (__nvvm_read_ptx_sreg_ctaid_x() * BLOCK + __nvvm_read_ptx_sreg_tid_x())
#endif

#ifndef AT
#define AT(type, address) ((GLOBAL type *)(address))
#endif
#define BLOCK ((word_t)FS_KERNEL_BLOCK)

/* The bits of one number, in the low bytes. */
typedef unsigned long word_t;

typedef struct element {
    word_t first;
    word_t second;
} element_t;

DEVICE word_t address_of(const fs_side_t *side, word_t position)
{
    word_t address = side->base;
    position += side->start;
    if (side->period) {
        word_t repeat = position / side->period;
        address += repeat * (word_t)side->period_stride;
        position -= repeat * side->period;
    }
    if (side->segment_count) {
        const GLOBAL fs_segment_t *segment = AT(fs_segment_t, side->segments);
        for (word_t left = side->segment_count; left > 1; left -= left / 2)
            if (segment[left / 2].position <= position)
                segment += left / 2;
        position -= segment->position;
        word_t run = position / segment->length;
        address += (word_t)segment->offset + run * (word_t)segment->stride;
        position -= run * segment->length;
    }
    return address + position;
}

/* A number that is misaligned, or split between runs, is put together grain by grain. */
DEVICE word_t load(const fs_side_t *side, word_t position, word_t bytes)
{
    word_t bits = 0;
    for (word_t done = 0; done < bytes; done += side->grain) {
        word_t at = address_of(side, position + done);
        word_t piece = side->grain == 8   ? *AT(word_t, at)
                       : side->grain == 4 ? *AT(unsigned, at)
                       : side->grain == 2 ? *AT(unsigned short, at)
                                          : *AT(unsigned char, at);
        bits |= piece << (8 * done);
    }
    return bits;
}

DEVICE void store(const fs_side_t *side, word_t position, word_t bytes, word_t bits)
{
    for (word_t done = 0; done < bytes; done += side->grain) {
        word_t at = address_of(side, position + done);
        word_t piece = bits >> (8 * done);
        if (side->grain == 8)
            *AT(word_t, at) = piece;
        else if (side->grain == 4)
            *AT(unsigned, at) = (unsigned)piece;
        else if (side->grain == 2)
            *AT(unsigned short, at) = (unsigned short)piece;
        else
            *AT(unsigned char, at) = (unsigned char)piece;
    }
}

typedef union real {
    word_t bits;
    float narrow;
    double wide;
} real_t;

/* `sign` is '+', '-' or '*'. */
DEVICE word_t calculate(fs_part_t part, word_t left, char sign, word_t right)
{
    real_t a = {left};
    real_t b = {right};
    if (part.number != FS_REAL)
        a.bits = sign == '+' ? left + right : sign == '-' ? left - right : left * right;
    else if (part.bytes == sizeof(double))
        a.wide = sign == '+' ? a.wide + b.wide : sign == '-' ? a.wide - b.wide : a.wide * b.wide;
    else
        a.narrow = sign == '+'   ? a.narrow + b.narrow
                   : sign == '-' ? a.narrow - b.narrow
                                 : a.narrow * b.narrow;
    return a.bits;
}

DEVICE double widen(fs_part_t part, word_t bits)
{
    real_t real = {bits};
    return part.bytes == sizeof(double) ? real.wide : real.narrow;
}

DEVICE int less(fs_part_t part, word_t left, word_t right)
{
    unsigned spare = (64 - 8 * part.bytes) % 64;
    if (part.number == FS_REAL)
        return widen(part, left) < widen(part, right);
    return part.number == FS_SIGNED ? (long)(left << spare) < (long)(right << spare) : left < right;
}

DEVICE int equal(fs_part_t part, word_t left, word_t right)
{
    return part.number == FS_REAL ? widen(part, left) == widen(part, right) : left == right;
}

DEVICE element_t multiply(const fs_job_t *job, element_t a, element_t b)
{
    fs_part_t part = job->first;
    element_t product = {calculate(part, a.first, '*', b.first), 0};
    if (job->second.bytes) {
        product.first =
            calculate(part, product.first, '-', calculate(part, a.second, '*', b.second));
        product.second = calculate(part, calculate(part, a.first, '*', b.second), '+',
                                   calculate(part, a.second, '*', b.first));
    }
    return product;
}

/* The minimum or the maximum. Between equal values, a pair's lower index wins. */
DEVICE element_t choose(const fs_job_t *job, element_t target, element_t origin)
{
    int lowest = job->op == FS_KERNEL_MIN || job->op == FS_KERNEL_MINLOC;
    if (less(job->first, lowest ? origin.first : target.first,
             lowest ? target.first : origin.first))
        return origin;
    if (job->second.bytes && equal(job->first, target.first, origin.first) &&
        less(job->second, origin.second, target.second))
        target.second = origin.second;
    return target;
}

DEVICE element_t combine(const fs_job_t *job, element_t target, element_t origin)
{
    switch (job->op) {
    case FS_KERNEL_SUM:
        target.first = calculate(job->first, target.first, '+', origin.first);
        target.second = calculate(job->first, target.second, '+', origin.second);
        return target;
    case FS_KERNEL_PROD:
        return multiply(job, target, origin);
    case FS_KERNEL_LAND:
        target.first = target.first && origin.first;
        return target;
    case FS_KERNEL_LOR:
        target.first = target.first || origin.first;
        return target;
    case FS_KERNEL_LXOR:
        target.first = !target.first != !origin.first;
        return target;
    case FS_KERNEL_BAND:
        target.first &= origin.first;
        return target;
    case FS_KERNEL_BOR:
        target.first |= origin.first;
        return target;
    case FS_KERNEL_BXOR:
        target.first ^= origin.first;
        return target;
    default:
        return choose(job, target, origin);
    }
}

DEVICE element_t load_element(const fs_job_t *job, const fs_side_t *side, word_t position)
{
    element_t element = {load(side, position, job->first.bytes),
                         load(side, position + job->first.bytes, job->second.bytes)};
    return element;
}

KERNEL void fs_kernel(fs_job_t job)
{
    word_t index = THREAD;
    if (index >= job.count)
        return;
    word_t position = index * (job.first.bytes + job.second.bytes);
    element_t element = load_element(&job, &job.from, position);
    if (job.op != FS_KERNEL_REPLACE)
        element = combine(&job, load_element(&job, &job.to, position), element);
    store(&job.to, position, job.first.bytes, element.first);
    store(&job.to, position + job.first.bytes, job.second.bytes, element.second);
}
