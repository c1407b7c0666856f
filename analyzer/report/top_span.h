/* The sums of top.h for any stretch of time, and for CUDA calls too, with the way to each entry's
 * occurrences. They come from the logs, so their cost hardly grows with the stretch. */
#ifndef GT_REPORT_TOP_SPAN_H
#define GT_REPORT_TOP_SPAN_H

#include "analyzer/flame/log_reader.h"
#include "analyzer/report/top.h"

typedef struct {
    gt_top top; /* a call's name stands where a kernel's would */
    gt_log_filter source;
    GT_VECTOR(int64_t) entry_of_path; /* an entry's row.id, or 0 */
} gt_top_span;

/* A zeroed span is the window. What crosses the span's ends counts as far as it lies within. The
 * caller frees `sums` even on failure. */
bool gt_top_span_of_gpu(gt_top_span *sums, const gt_analysis *analysis, gt_top_key key,
                        gt_span span, gt_error *error);
/* By name, without the calls made inside others. */
bool gt_top_span_of_calls(gt_top_span *sums, const gt_analysis *analysis, gt_span span,
                          gt_error *error);
void gt_top_span_free(gt_top_span *sums);

/* The caller frees its paths. */
gt_log_filter gt_top_span_occurrences(const gt_top_span *sums, const gt_top_entry *entry);

#endif
