/* A callback through which a long task reports its progress, and through which it is cancelled. */
#ifndef GT_COMMON_PROGRESS_H
#define GT_COMMON_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one reports to nobody. */
typedef struct {
    /* `fraction` runs from 0 to 1, and is 1 when the stage is over. False cancels the work. */
    bool (*report)(void *context, const char *stage, double fraction);
    void *context;
} gt_progress;

/* False if the work should stop. `progress` may be NULL. */
bool gt_progress_report(const gt_progress *progress, const char *stage, double fraction);

/* One line on stderr, if that is a terminal and the stage has lasted half a second. */
gt_progress gt_progress_terminal(void);

int64_t gt_monotonic_ns(void);

#endif
