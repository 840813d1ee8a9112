#include "process.h"

#include <dirent.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "world.h"

static int usual_stderr;
static bool disowned;

/* Present when a sanitizer has replaced the allocator. */
__attribute__((weak)) size_t sanitizer_heap(void) __asm__("__sanitizer_get_heap_size");

/* Gives the text after "name:", or an empty one if there is no such file or line. */
static const char *text_of(const char *path, const char *name)
{
    static char line[256];
    size_t length = strlen(name);
    bool found = false;
    FILE *file = fopen(path, "re");
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, name, length) == 0 && line[length] == ':';
    if (file)
        fclose(file);
    return found ? line + length + 1 + strspn(line + length + 1, " \t") : "";
}

int64_t field_of(const char *path, const char *name)
{
    const char *text = text_of(path, name);
    CHECK(*text != '\0');
    return strtoll(text, NULL, 10);
}

int64_t count_entries(const char *folder)
{
    int64_t count = 0;
    DIR *listing = opendir(folder);
    CHECK(listing != NULL);
    for (struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

int64_t cpu_microseconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

int64_t mark_memory(void)
{
    FILE *file = fopen("/proc/self/clear_refs", "we");
    CHECK(file != NULL);
    fputs("5", file);
    CHECK_EQ(fclose(file), 0);
    return KIB * field_of("/proc/self/status", "VmRSS");
}

void check_growth(const char *file, int line, int64_t mark, int64_t limit)
{
    if (!sanitizer_heap)
        check_below(file, line, "the growth of memory",
                    KIB * field_of("/proc/self/status", "VmHWM") - mark, limit);
}

void disown_memory(void)
{
    disowned = true;
}

/* LeakSanitizer asks this before it looks. */
int leaks_are_ignored(void) __asm__("__lsan_is_turned_off");
int leaks_are_ignored(void)
{
    return disowned;
}

static bool stands_still(pid_t pid)
{
    char pattern[64];
    glob_t threads;
    bool still = true;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/status", (int)pid);
    CHECK_EQ(glob(pattern, 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        still &= *text_of(threads.gl_pathv[i], "State") == 'T';
    globfree(&threads);
    return still;
}

void freeze(int rank)
{
    CHECK_EQ(kill(world.board->ranks[rank].pid, SIGSTOP), 0);
    while (!stands_still(world.board->ranks[rank].pid))
        pass_time(1);
}

void thaw(int rank)
{
    CHECK_EQ(kill(world.board->ranks[rank].pid, SIGCONT), 0);
}

void await_death(int rank)
{
    while (kill(world.board->ranks[rank].pid, 0) == 0)
        pass_time(1);
}

void capture_begin(void)
{
    int file = memfd_create("stderr", MFD_CLOEXEC);
    usual_stderr = dup(STDERR_FILENO);
    CHECK_EQ(dup2(file, STDERR_FILENO), STDERR_FILENO);
    close(file);
}

char *capture_end(void)
{
    enum { LONGEST = 64 * KIB };
    char *text = filled(LONGEST + 1, 0);
    CHECK(pread(STDERR_FILENO, text, LONGEST, 0) >= 0);
    CHECK_EQ(dup2(usual_stderr, STDERR_FILENO), STDERR_FILENO);
    close(usual_stderr);
    return text;
}

bool has_logged(int rank)
{
    char path[64];
    struct stat log;
    snprintf(path, sizeof path, "/proc/%d/fd/2", (int)world.board->ranks[rank].pid);
    CHECK_EQ(stat(path, &log), 0);
    return log.st_size > 0;
}
