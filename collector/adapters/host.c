#include "collector/adapters/host.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Opened each time: a program may close descriptors that it does not know. */
static const char *read_text(const char *path)
{
    static char text[16384];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, sizeof text - 1);
    if (file >= 0)
        close(file);
    text[size > 0 ? size : 0] = '\0';
    return text;
}

static int64_t bytes_after(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? strtoll(line + strlen(label), NULL, 10) * 1024 : -1;
}

void gt_host_read(struct gt_wire_reading *reading)
{
    const char *status = read_text("/proc/self/status");
    reading->anonymous_bytes = bytes_after(status, "\nRssAnon:");
    reading->file_bytes = bytes_after(status, "\nRssFile:");
    reading->shared_bytes = bytes_after(status, "\nRssShmem:");
    /* Sandboxed kernels give only the sum. */
    if (reading->anonymous_bytes < 0)
        reading->anonymous_bytes = bytes_after(status, "\nVmRSS:");
}
