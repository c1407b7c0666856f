#include "collector/record/sampling/proc_task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int gt_task_open(pid_t pid, pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", (int)pid, (int)tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool gt_task_read_text(int file, char *text, size_t size)
{
    ssize_t length = pread(file, text, size - 1, 0);
    if (length == 0)
        errno = ENODATA;
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool gt_task_read_path(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool ok = gt_task_read_text(file, text, size);
    close(file);
    return ok;
}

/* A line lists a number for each pid namespace, the innermost last. */
static pid_t last_number(const char *status, const char *label, pid_t fallback)
{
    const char *at = strstr(status, label);
    if (at == NULL)
        return fallback;
    char *end;
    for (at += strlen(label); *at == '\t'; at = end) {
        long number = strtol(at, &end, 10);
        if (end == at)
            break;
        fallback = (pid_t)number;
    }
    return fallback;
}

bool gt_task_identify(pid_t tid, gt_task_identity *identity)
{
    char path[48], status[8192];
    snprintf(path, sizeof path, "/proc/%d/status", (int)tid);
    if (!gt_task_read_path(path, status, sizeof status))
        return false;
    identity->pid = last_number(status, "\nTgid:", tid);
    identity->parent = last_number(status, "\nPPid:", 0);
    identity->own_pid = last_number(status, "\nNStgid:", identity->pid);
    identity->own_tid = last_number(status, "\nNSpid:", tid);
    identity->has_ended = strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
    return true;
}

bool gt_task_read_times(int file, gt_task_times *times)
{
    char text[96], *at;
    if (!gt_task_read_text(file, text, sizeof text))
        return false;
    times->ran_ns = strtoll(text, &at, 10);
    times->waited_ns = strtoll(at, &at, 10);
    times->turns = strtoll(at, NULL, 10);
    return true;
}

/* "running", or the call's number, its six arguments unless that is -1, sp and pc. */
bool gt_task_read_call(int file, gt_task_call *call)
{
    char text[256], *at;
    if (!gt_task_read_text(file, text, sizeof text))
        return false;
    *call = (gt_task_call){.is_ready = text[0] == 'r'};
    if (call->is_ready)
        return true;
    call->number = strtol(text, &at, 10);
    for (int i = 0; i < 6 && call->number >= 0; i++) {
        uint64_t argument = strtoull(at, &at, 16);
        if (i < 2)
            call->argument[i] = argument;
    }
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, NULL, 16);
    return true;
}

bool gt_task_read_stat(int file, gt_task_stat *stat)
{
    char text[1024];
    if (!gt_task_read_text(file, text, sizeof text))
        return false;
    const char *first = strchr(text, '('), *last = strrchr(text, ')');
    if (first == NULL || last == NULL || last < first || last[1] != ' ')
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(last - first - 1), first + 1);
    stat->letter = last[2];
    return true;
}

int64_t gt_task_own_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}
