#include "collector/record/host.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    BILLION = 1000000000,
    START_TIME_FIELD = 22,
};

static bool read_file(pid_t pid, const char *name, char *text, size_t size)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    if (file >= 0)
        close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

int64_t gt_host_age_ns(pid_t pid)
{
    char text[1024];
    /* The second field is the name, in brackets, and may hold anything. */
    const char *at = read_file(pid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    for (int field = 2; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    int64_t ticks = at ? strtoll(at, NULL, 10) : 0;
    if (ticks <= 0)
        return GT_NONE;
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * (int64_t)BILLION + now.tv_nsec - ticks * (BILLION / sysconf(_SC_CLK_TCK));
}

static int64_t kilobytes(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoll(line + strlen(label), NULL, 10) * 1024 : GT_NONE;
}

bool gt_host_memory(pid_t pid, gt_reading_row *reading)
{
    char status[8192];
    if (!read_file(pid, "status", status, sizeof status) || kilobytes(status, "\nVmRSS:") <= 0)
        return false;
    reading->anonymous_bytes = kilobytes(status, "\nRssAnon:");
    reading->file_bytes = kilobytes(status, "\nRssFile:");
    reading->shared_bytes = kilobytes(status, "\nRssShmem:");
    return true;
}

void gt_host_name(pid_t pid, char *name, size_t size)
{
    read_file(pid, "comm", name, size);
    name[strcspn(name, "\n")] = '\0';
}
