#include "usage.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../tool.h"

double usage_mib(const char *path, const char *label)
{
    FILE *file = fopen(path, "r");
    double kib = -1;
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, label, strlen(label)) == 0)
            kib = strtod(line + strlen(label), NULL);
    if (file)
        fclose(file);
    if (kib < 0)
        die(EXIT_FAILURE, "cannot read %s from %s", label, path);
    return kib / 1024;
}

int usage_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        die(EXIT_FAILURE, "cannot list /proc/self/fd");
    int count = -1; /* the folder's own */
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}
