/* Loads the derived rows about memory, which the text and the JSON of the report's memory section
 * both read. */
#ifndef GT_REPORT_MEMORY_H
#define GT_REPORT_MEMORY_H

#include "analyzer/report/report.h"

#define GT_MEMORY_ROWS(X)                                                                          \
    X(memory_peak, peaks)                                                                          \
    X(memory_layer, layers)                                                                        \
    X(memory_owner, owners)                                                                        \
    X(memory_role, roles)                                                                          \
    X(memory_module, modules)                                                                      \
    X(memory_pool, pools)                                                                          \
    X(memory_refusal, refusals)                                                                    \
    X(memory_idle, idle)                                                                           \
    X(memory_between, between)                                                                     \
    X(footprint_total, totals)                                                                     \
    X(footprint_stage, stages)

typedef struct {
#define X(table, field) gt_rows field;
    GT_MEMORY_ROWS(X)
#undef X
} gt_memory_rows;

/* Declares `row`, and runs the next statement for each of the rows. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `row` is a name to declare */
#define GT_EACH_ROW(table, row, rows)                                                              \
    for (const gt_##table##_row *row = (rows)->items;                                              \
         row && row < (const gt_##table##_row *)(rows)->items + (rows)->count; row++)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct {
    const gt_memory_owner_row *items;
    size_t count;
} gt_owner_rows;

/* Free the rows even if loading fails. */
bool gt_memory_rows_load(gt_memory_rows *rows, const gt_analysis *analysis, gt_error *error);
void gt_memory_rows_free(gt_memory_rows *rows);

/* The owners at a moment, largest first. `id` is that of its peak or refusal, or else 0. */
gt_owner_rows gt_memory_rows_owners(const gt_memory_rows *rows, const char *moment, int64_t id);
/* The first peak of a kind, or the blank row. */
const gt_memory_peak_row *gt_memory_rows_peak(const gt_memory_rows *rows, const char *kind);
/* GT_NONE if the peak has no such layer. */
int64_t gt_memory_rows_layer(const gt_memory_rows *rows, int64_t peak, const char *name);
/* Whether the owners list a layer's memory, and how much of the driver's peak such layers have. */
bool gt_memory_layer_is_allocated(const gt_memory_layer_row *layer);
int64_t gt_memory_rows_allocated(const gt_memory_rows *rows, int64_t peak);

/* "Memory on GPU 0: peak 3.66 GiB at 28.9 s"; not for a pool's. The caller frees it. */
char *gt_memory_peak_heading(const gt_memory_rows *rows, const gt_memory_peak_row *peak);

void gt_memory_text(const gt_memory_rows *rows, const gt_report *report, gt_printer *printer);
void gt_memory_json(const gt_memory_rows *rows, gt_json *json);

#endif
