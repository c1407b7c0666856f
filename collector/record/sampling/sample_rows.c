#include "collector/record/sampling/sample_rows.h"

#include "common/number.h"

typedef struct {
    gt_host_sample_row row; /* its id is 0 until it is written */
    int64_t written_ns;     /* the duration that the trace has */
} growing_row;

void gt_sample_rows_init(gt_sample_rows *rows, gt_writer *writer)
{
    *rows = (gt_sample_rows){.writer = writer, .growing = GT_MAP(growing_row)};
}

void gt_sample_rows_free(gt_sample_rows *rows)
{
    gt_map_free(&rows->growing);
    gt_vector_free(&rows->finished);
}

static bool continues(const gt_host_sample_row *last, const gt_host_sample_row *row)
{
    return last->start_ns + last->duration_ns == row->start_ns && last->state == row->state &&
           last->stack == row->stack && last->system_call == row->system_call &&
           last->holder == row->holder;
}

void gt_sample_rows_add(gt_sample_rows *rows, const gt_host_sample_row *row)
{
    growing_row *last = gt_map_put(&rows->growing, row->thread, 0, NULL);
    if (continues(&last->row, row)) {
        last->row.duration_ns += row->duration_ns;
        return;
    }
    if (last->row.duration_ns != last->written_ns)
        gt_vector_push(&rows->finished, last->row);
    *last = (growing_row){*row, 0};
}

static int by_start(const void *left, const void *right)
{
    const gt_host_sample_row *a = left, *b = right;
    return gt_compare(a->start_ns, b->start_ns);
}

void gt_sample_rows_write(gt_sample_rows *rows, int64_t forget_before_ns)
{
    GT_VECTOR(int64_t) ended = {0};
    size_t position = 0;
    for (growing_row *last; (last = gt_map_next(&rows->growing, &position, NULL)) != NULL;) {
        if (last->row.duration_ns != last->written_ns)
            gt_vector_push(&rows->finished, last->row);
        else if (last->row.start_ns + last->row.duration_ns < forget_before_ns)
            gt_vector_push(&ended, last->row.thread);
        last->written_ns = last->row.duration_ns;
    }
    for (size_t i = 0; i < ended.count; i++)
        gt_map_remove(&rows->growing, ended.items[i], 0);
    gt_vector_free(&ended);
    /* Rows that come in order fill SQLite's pages best. */
    gt_vector_sort(&rows->finished, by_start);
    for (size_t i = 0; i < rows->finished.count; i++) {
        const gt_host_sample_row *row = &rows->finished.items[i];
        int64_t id = gt_writer_add(rows->writer, &gt_host_sample_table, row);
        growing_row *last = gt_map_find(&rows->growing, row->thread, 0);
        if (last && last->row.start_ns == row->start_ns)
            last->row.id = id;
    }
    rows->finished.count = 0;
}
