/* What /proc says of a process. */
#ifndef GT_RECORD_HOST_H
#define GT_RECORD_HOST_H

#include <sys/types.h>

#include "rows.h"

/* GT_NONE if it is gone. */
int64_t gt_host_age_ns(pid_t pid);
/* Sets the resident sizes that the kernel tells. False if the process is gone. */
bool gt_host_memory(pid_t pid, gt_reading_row *reading);
/* Empty if it is gone. */
void gt_host_name(pid_t pid, char *name, size_t size);

#endif
