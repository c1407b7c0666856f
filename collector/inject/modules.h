/* Tracks the executable and the libraries that are loaded, and finds the one in which an address
 * lies. */
#ifndef GT_COLLECTOR_INJECT_MODULES_H
#define GT_COLLECTOR_INJECT_MODULES_H

#include "collector/inject/base.h"

struct gt_module_changes {
    uint64_t loads, unloads;
};

struct gt_module_changes gt_modules_changes(void);

/* Turns the absolute addresses of native frames into modules and addresses within them, writing
 * each module's record if it is new. Returns how many of the first frames are the tracer's or
 * CUPTI's. */
unsigned gt_modules_locate(struct gt_wire_frame *frames, unsigned count);

/* Copies the path of a loaded library whose file name starts with `prefix`. */
bool gt_modules_find(const char *prefix, char *path, size_t size);

void gt_modules_before_fork(void);
void gt_modules_after_fork(bool in_child);

#endif
