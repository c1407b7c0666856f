/* Formats times, sizes and counts for people. GT_NONE comes out as "not recorded". */
#ifndef GT_COMMON_UNITS_H
#define GT_COMMON_UNITS_H

#include "common/number.h"

typedef struct {
    char text[32];
} gt_figure;

gt_figure gt_units_time(int64_t ns);     /* 850 ns, 12.3 us, 1.20 s */
gt_figure gt_units_bytes(int64_t bytes); /* 512 B, 532 MiB, 3.52 GiB */
gt_figure gt_units_count(int64_t count); /* 10,000 */
gt_figure gt_units_percent(int64_t part, int64_t whole);

/* For use as an argument: the string lasts until the end of the statement. */
#define GT_TIME(ns) (gt_units_time(ns).text)
#define GT_BYTES(bytes) (gt_units_bytes(bytes).text)
#define GT_NUMBER(count) (gt_units_count(count).text)
#define GT_PERCENT(part, whole) (gt_units_percent(part, whole).text)
#define GT_PLURAL(count) ((count) == 1 ? "" : "s")

#endif
