/* Reads a process's name and resident memory from /proc. */
#ifndef GT_RECORD_MONITOR_PROC_H
#define GT_RECORD_MONITOR_PROC_H

#include <sys/types.h>

#include "rows.h"

/* Sets the resident sizes that the kernel tells. False if the process is gone. */
bool gt_proc_memory(pid_t pid, gt_reading_row *reading);
/* Empty if it is gone. */
void gt_proc_name(pid_t pid, char *name, size_t size);

#endif
