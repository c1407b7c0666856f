#include "collector/record/sampling/cpu_quota.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/record/sampling/proc_task.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/text.h"

static bool lists_cpu(const char *list, size_t length)
{
    char *padded = gt_format(",%.*s,", (int)length, list);
    bool found = strstr(padded, ",cpu,") != NULL;
    free(padded);
    return found;
}

/* Lines read "4:cpu,cpuacct:/path" in version 1 and "0::/path" in 2. The caller frees the path. */
static char *group_path(const char *groups, bool is_version_2)
{
    for (const char *line = groups; *line;) {
        const char *end = strchrnul(line, '\n');
        const char *list = memchr(line, ':', (size_t)(end - line));
        const char *path = list ? memchr(list + 1, ':', (size_t)(end - list - 1)) : NULL;
        if (path &&
            (is_version_2 ? path == list + 1 : lists_cpu(list + 1, (size_t)(path - list - 1))))
            return gt_format("%.*s", (int)(end - path - 1), path + 1);
        line = *end ? end + 1 : end;
    }
    return NULL;
}

/* The numbers that a file starts with; 0 for "max", and for a missing file. */
static void read_numbers(const char *folder, const char *name, int64_t *first, int64_t *second)
{
    char text[64] = "", *rest, *path = gt_format("%s/%s", folder, name);
    gt_task_read_path(path, text, sizeof text);
    free(path);
    *first = strtoll(text, &rest, 10);
    if (second)
        *second = strtoll(rest, NULL, 10);
}

static int64_t quota_in(const char *folder, bool is_version_2)
{
    int64_t quota, period;
    if (is_version_2) {
        read_numbers(folder, "cpu.max", &quota, &period);
    } else {
        read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
        read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
    }
    return quota > 0 && quota < INT64_MAX / 100 && period > 0 ? gt_max(1, quota * 100 / period)
                                                              : INT64_MAX;
}

/* `root` is the group that is mounted at `mount`. In a container it is seldom "/". */
static int64_t tightest_under(const char *mount, const char *root, const char *group,
                              bool is_version_2)
{
    size_t skipped = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group, root, skipped) != 0 || (group[skipped] && group[skipped] != '/'))
        return INT64_MAX;
    char *folder = gt_format("%s%s", mount, group + skipped);
    int64_t tightest = quota_in(folder, is_version_2);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/')) != NULL;) {
        *slash = '\0';
        tightest = gt_min(tightest, quota_in(folder, is_version_2));
    }
    free(folder);
    return tightest;
}

int64_t gt_cpu_quota_find(const char *groups, const char *mount_table)
{
    FILE *mounts = fopen(mount_table, "re");
    if (mounts == NULL)
        return GT_NONE;
    int64_t tightest = INT64_MAX;
    char *line = NULL, root[1024], mount[1024], options[256];
    for (size_t size = 0; getline(&line, &size, mounts) > 0;) {
        const char *type = strstr(line, " - cgroup");
        if (type == NULL || sscanf(line, "%*s %*s %*s %1023s %1023s", root, mount) != 2 ||
            sscanf(type, " - %*s %*s %255s", options) != 1)
            continue;
        bool is_version_2 = gt_text_starts(type, " - cgroup2 ");
        char *group = is_version_2 || lists_cpu(options, strlen(options))
                          ? group_path(groups, is_version_2)
                          : NULL;
        if (group)
            tightest = gt_min(tightest, tightest_under(mount, root, group, is_version_2));
        free(group);
    }
    free(line);
    fclose(mounts);
    return tightest == INT64_MAX ? GT_NONE : tightest;
}

int64_t gt_cpu_quota_percent(pid_t pid)
{
    char path[48], groups[8192];
    snprintf(path, sizeof path, "/proc/%d/cgroup", (int)pid);
    return gt_task_read_path(path, groups, sizeof groups)
               ? gt_cpu_quota_find(groups, "/proc/self/mountinfo")
               : GT_NONE;
}
