/* Finds named time ranges (NVTX ranges and framework operators) by the name that the user gives,
 * and holds sets of time spans. */
#ifndef GT_RUN_RANGES_H
#define GT_RUN_RANGES_H

#include "analyzer/attribution/range.h"
#include "common/map.h"
#include "common/vector.h"
#include "store/trace.h"

typedef struct {
    int64_t start_ns, end_ns;
} gt_span;

typedef GT_VECTOR(gt_span) gt_span_list;

/* Sorts the spans and joins those that touch. */
void gt_spans_merge(gt_span_list *spans);
/* For merged spans: how much of a stretch they cover, and whether they hold a moment. */
int64_t gt_spans_overlap(const gt_span *spans, size_t count, gt_span stretch);
bool gt_spans_hold(const gt_span_list *spans, int64_t time_ns);

/* Whether a range answers to what the user typed: its name, its stem or a shell pattern. */
bool gt_range_matches(const char *wanted, const char *name);
/* Says that none does, and lists some names that there are. Always false. */
bool gt_range_missing(const gt_trace *trace, const char *wanted, gt_error *error);

/* Where ranges of one name are open. */
typedef struct {
    gt_span_list all;
    gt_span_list *of_process; /* by id */
    size_t processes;
} gt_selection;

/* `all` stays empty if no range matches. False only if reading failed. */
bool gt_selection_find(gt_selection *selection, const gt_trace *trace, const char *wanted,
                       gt_error *error);
bool gt_selection_holds(const gt_selection *selection, int64_t process, int64_t time_ns);
void gt_selection_free(gt_selection *selection);

#endif
