/* Sums the logs of passes/flame_log.h, and finds occurrences in them. A page that lies wholly
 * within the span gives its sums, so only those at the two ends are read mark by mark. */
#ifndef GT_FLAME_LOG_READER_H
#define GT_FLAME_LOG_READER_H

#include "analyzer/passes/flame_log.h"
#include "analyzer/timeline/mark.h"

/* What a log holds within a span, under some of its paths. */
typedef struct {
    sqlite3 *derived;
    gt_flame_log_id log;
    gt_span span;          /* a zeroed one is all time */
    GT_VECTOR(bool) paths; /* by number; only gt_log_seek looks at them */
} gt_log_filter;

typedef struct {
    gt_rows paths;
    gt_mark *sums; /* by the path's number */
} gt_log_sums;

/* The caller frees the sums even on failure. */
bool gt_log_sum(const gt_log_filter *filter, gt_log_sums *sums, gt_error *error);
void gt_log_sums_free(gt_log_sums *sums);

typedef enum {
    GT_FLAME_LONGEST,
    GT_FLAME_NEXT,     /* the first that starts after the moment */
    GT_FLAME_PREVIOUS, /* the last that starts before it */
} gt_flame_seek;

/* An occurrence, cut to the span. False if there is none. */
bool gt_log_seek(const gt_log_filter *filter, gt_flame_seek seek, int64_t time_ns, gt_span *found);

static inline bool gt_span_is_zeroed(gt_span span)
{
    return span.start_ns == 0 && span.end_ns == 0;
}

#endif
