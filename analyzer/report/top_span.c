#include "analyzer/report/top_span.h"

#include "common/alloc.h"

/* Each path with time in the span becomes a part of the sums, and has its own number as its id. */
static bool add_paths(gt_top_span *sums, gt_error *error)
{
    gt_top *top = &sums->top;
    gt_log_sums logged;
    GT_VECTOR(gt_gpu_line_row) parts = {0};
    bool ok = gt_log_sum(&sums->source, &logged, error);
    for (int64_t number = 1; ok && number <= (int64_t)logged.paths.count; number++) {
        const gt_flame_path_row *path = gt_rows_get(&logged.paths, number);
        gt_gpu_line_row part = gt_gpu_line_blank;
        if (logged.sums[number].count <= 0 ||
            (path->outside && gt_span_is_zeroed(sums->source.span)))
            continue;
        if (sums->source.log == GT_FLAME_LOG_LINES) {
            part = *(const gt_gpu_line_row *)gt_rows_get(&top->rows, path->line);
        } else {
            part.kernel = gt_intern_keep(&top->texts, path->name);
            part.file = gt_intern_keep(&top->texts, path->file);
            part.line = path->line;
        }
        part.id = number;
        part.ns = logged.sums[number].amount;
        part.count = logged.sums[number].count;
        gt_vector_push(&parts, part);
    }
    for (size_t number = 0; number <= logged.paths.count; number++)
        gt_vector_push(&sums->entry_of_path, 0);
    gt_top_sum(top, parts.items, parts.count, sums->entry_of_path.items);
    gt_vector_free(&parts);
    gt_log_sums_free(&logged);
    return ok;
}

bool gt_top_span_of_gpu(gt_top_span *sums, const gt_analysis *analysis, gt_top_key key,
                        gt_span span, gt_error *error)
{
    *sums = (gt_top_span){.top.key = key,
                          .source = {.derived = analysis->derived, GT_FLAME_LOG_LINES, span}};
    return gt_rows_load(&sums->top.rows, analysis->derived, &gt_gpu_line_table, "ORDER BY id",
                        error) &&
           add_paths(sums, error);
}

bool gt_top_span_of_calls(gt_top_span *sums, const gt_analysis *analysis, gt_span span,
                          gt_error *error)
{
    *sums = (gt_top_span){.top.key = GT_TOP_KERNEL,
                          .source = {.derived = analysis->derived, GT_FLAME_LOG_CALLS, span}};
    return add_paths(sums, error);
}

void gt_top_span_free(gt_top_span *sums)
{
    gt_top_free(&sums->top);
    gt_vector_free(&sums->entry_of_path);
}

gt_log_filter gt_top_span_occurrences(const gt_top_span *sums, const gt_top_entry *entry)
{
    gt_log_filter filter = sums->source;
    for (size_t number = 0; number < sums->entry_of_path.count; number++)
        gt_vector_push(&filter.paths, sums->entry_of_path.items[number] == entry->row.id);
    return filter;
}
