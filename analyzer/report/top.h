/* The GPU's or the host's time in the window, summed by one thing and sorted. `gputrace top`, the
 * report and `diff` all show these sums. */
#ifndef GT_REPORT_TOP_H
#define GT_REPORT_TOP_H

#include "analyzer/report/json.h"
#include "analyzer/report/printer.h"
#include "analyzer/session/analysis.h"
#include "common/intern.h"

typedef enum {
    GT_TOP_LINE,
    GT_TOP_OPERATOR,
    GT_TOP_MODULE,
    GT_TOP_KERNEL,
    GT_TOP_PURPOSE, /* line, operator and module together */
} gt_top_key;

/* `row` is the largest of those summed, with the sums as its `ns` and `count`. What the others do
 * not share with it is NULL, except the waste. */
typedef struct {
    gt_gpu_line_row row;
    const char *label;                /* NULL if the trace does not tell */
    const char *state;                /* of the host's threads; NULL for the GPU */
    const char *costliest, *wasteful; /* kernels in it, by their short names */
    const char *most_at, *most_file;  /* the site of the largest of those summed, or NULL */
    int64_t most_line;
} gt_top_entry;

typedef struct {
    gt_top_key key;
    bool of_host;
    GT_VECTOR(gt_top_entry) entries; /* the longest first */
    int64_t total_ns;
    gt_rows rows;
    gt_intern texts;
} gt_top;

/* The caller frees `top` even on failure. */
bool gt_top_of_gpu(gt_top *top, const gt_analysis *analysis, gt_top_key key, gt_error *error);
/* Makes the entries from the rows, which it reorders. `entry_of` may be NULL; it gets the row.id of
 * each row's entry, by that row's id. */
void gt_top_sum(gt_top *top, gt_gpu_line_row *rows, size_t count, int64_t *entry_of);
/* By line and state. The waits of a program's main thread count, and those of other threads do not.
 */
bool gt_top_of_host(gt_top *top, const gt_analysis *analysis, gt_error *error);
void gt_top_free(gt_top *top);

/* The first `most` entries, as a table with what is wasteful under it. */
void gt_top_print(const gt_top *top, const gt_summary_row *summary, int64_t most,
                  gt_printer *printer);
/* An array under `name`. */
void gt_top_json(const gt_top *top, const char *name, int64_t most, gt_json *json);

#endif
