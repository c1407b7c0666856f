#include "collector/record/monitor/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static int64_t kilobytes(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoll(line + strlen(label), NULL, 10) * 1024 : GT_NONE;
}

bool gt_proc_memory(pid_t pid, gt_reading_row *reading)
{
    char status[8192];
    if (!read_file(pid, "status", status, sizeof status) || kilobytes(status, "\nVmRSS:") <= 0)
        return false;
    reading->anonymous_bytes = kilobytes(status, "\nRssAnon:");
    reading->file_bytes = kilobytes(status, "\nRssFile:");
    reading->shared_bytes = kilobytes(status, "\nRssShmem:");
    return true;
}

void gt_proc_name(pid_t pid, char *name, size_t size)
{
    read_file(pid, "comm", name, size);
    name[strcspn(name, "\n")] = '\0';
}
