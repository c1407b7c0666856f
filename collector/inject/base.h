/* The declarations that every part of the injected library needs: the spool's records, the
 * clock, and the mark for exported symbols. */
#ifndef GT_COLLECTOR_INJECT_BASE_H
#define GT_COLLECTOR_INJECT_BASE_H

#include "schemas/wire.h"

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

/* Everything else in the library is hidden. */
#define GT_EXPORT __attribute__((visibility("default")))

static inline int64_t gt_inject_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#endif
