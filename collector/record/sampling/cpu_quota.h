/* Finds the CPU quota that a process's control groups set, of version 1 or 2. */
#ifndef GT_RECORD_SAMPLING_CPU_QUOTA_H
#define GT_RECORD_SAMPLING_CPU_QUOTA_H

#include <stdint.h>
#include <sys/types.h>

/* The tightest quota of its group and those above, in percent of one core; or GT_NONE. */
int64_t gt_cpu_quota_percent(pid_t pid);
/* The same, from the text of /proc/PID/cgroup and the path of a table like /proc/self/mountinfo. */
int64_t gt_cpu_quota_find(const char *groups, const char *mount_table);

#endif
