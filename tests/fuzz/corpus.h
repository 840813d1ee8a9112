/* Writing a fuzzer's first inputs. */
#ifndef FS_TESTS_CORPUS_H
#define FS_TESTS_CORPUS_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static inline void corpus_add(const char *folder, const void *input, size_t bytes)
{
    static int count;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/seed-%d", folder, count++);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(input, 1, bytes, file) != bytes || fclose(file) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

#endif
