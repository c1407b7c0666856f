/* Works with named time ranges (NVTX ranges and framework operators): matches them by name, tracks
 * those that are open on a thread, and holds sets of time spans. */
#ifndef GT_RUN_RANGES_H
#define GT_RUN_RANGES_H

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

/* A range that never ended lasts as long as the trace. */
static inline int64_t gt_range_end(const gt_time_range_row *range)
{
    return range->duration_ns < 0 ? GT_TIME_LIMIT : range->start_ns + range->duration_ns;
}

/* Whether the program, rather than a framework, named this stretch of time. */
static inline bool gt_range_is_nvtx(const gt_time_range_row *range)
{
    return range->kind == GT_RANGE_NVTX || range->kind == GT_RANGE_START_END;
}

/* The length of a name without its serial number: that of "ProfilerStep" in "ProfilerStep#12". */
size_t gt_range_stem(const char *name);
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

typedef GT_VECTOR(gt_time_range_row) gt_range_stack;

void gt_range_stack_push(gt_range_stack *stack, const gt_time_range_row *range);
/* Removes those that have ended by then. */
void gt_range_stack_trim(gt_range_stack *stack, int64_t now_ns);

#endif
