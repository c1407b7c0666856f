#include "analyzer/passes/flame_log.h"

#include "analyzer/timeline/mark.h"
#include "common/alloc.h"

enum {
    PAGE_MARKS = 16384
};

struct gt_flame_log {
    gt_run *run;
    gt_flame_log_id id;
    gt_map numbers; /* by parent and part, and key */
    GT_VECTOR(gt_flame_path_row) paths;
    gt_marks marks, sums, longest; /* of the page in hand */
    GT_VECTOR(size_t) sum_of;      /* by path less 1: its position in the last two from 1, or 0 */
};

gt_flame_log *gt_flame_log_new(gt_run *run, gt_flame_log_id id)
{
    gt_flame_log *log = GT_NEW(gt_flame_log);
    *log = (gt_flame_log){run, id, .numbers = GT_MAP(int64_t)};
    return log;
}

void gt_flame_log_free(gt_flame_log *log)
{
    gt_map_free(&log->numbers);
    gt_vector_free(&log->paths);
    gt_vector_free(&log->marks);
    gt_vector_free(&log->sums);
    gt_vector_free(&log->sum_of);
    gt_vector_free(&log->longest);
    free(log);
}

int64_t gt_flame_log_path(gt_flame_log *log, int64_t parent, gt_flame_part part, int64_t key,
                          gt_flame_path_row **added)
{
    bool is_new;
    int64_t *number = gt_map_put(&log->numbers, parent * GT_FLAME_PARTS + part, key, &is_new);
    *added = NULL;
    if (is_new) {
        gt_vector_push(
            &log->paths,
            (gt_flame_path_row){.log = log->id, .parent = parent, .part = part, .line = GT_NONE});
        gt_vector_push(&log->sum_of, 0);
        *added = gt_vector_last(&log->paths);
        *number = (int64_t)log->paths.count;
    }
    return *number;
}

int64_t gt_flame_log_stack(gt_flame_log *log, int64_t parent, const gt_site *site, int64_t stack)
{
    gt_flame_path_row *added;
    stack = gt_rows_id(&log->run->trace->stacks, stack);
    if (site && (site->function || site->file) && !gt_sites_user_stack(log->run->sites, stack)) {
        parent = gt_flame_log_path(log, parent, site->file ? GT_FLAME_USER : GT_FLAME_RANGE,
                                   -site->id, &added);
        if (added) {
            added->name = site->function;
            added->file = site->file;
            added->line = site->line;
        }
    }
    if (stack == 0)
        return parent;
    int64_t path = gt_flame_log_path(log, parent, GT_FLAME_LIBRARY, stack, &added);
    if (added)
        added->stack = stack;
    return path;
}

gt_flame_path_row *gt_flame_log_row(gt_flame_log *log, int64_t path)
{
    return &log->paths.items[path - 1];
}

/* The caller frees its bytes. */
static gt_blob pack(const gt_marks *marks, gt_packing packing)
{
    gt_bytes bytes = {0};
    gt_marks_pack(marks->items, marks->count, packing, &bytes);
    return (gt_blob){bytes.items, bytes.count};
}

static void write_page(gt_flame_log *log)
{
    gt_flame_page_row page = {.log = log->id, .start_ns = INT64_MAX, .end_ns = -INT64_MAX};
    for (const gt_mark *sum = log->sums.items; sum < log->sums.items + log->sums.count; sum++) {
        page.start_ns = gt_min(page.start_ns, sum->start_ns);
        page.end_ns = gt_max(page.end_ns, sum->end_ns);
        log->sum_of.items[sum->label - 1] = 0;
    }
    page.sums = pack(&log->sums, GT_PACK_FOLDED);
    page.longest = pack(&log->longest, GT_PACK_SPANS);
    gt_flame_marks_row single = {gt_inserter_add(log->run->out, &gt_flame_page_table, &page),
                                 pack(&log->marks, GT_PACK_SPANS)};
    gt_inserter_add(log->run->out, &gt_flame_marks_table, &single);
    free((void *)page.sums.bytes);
    free((void *)page.longest.bytes);
    free((void *)single.marks.bytes);
    log->marks.count = log->sums.count = log->longest.count = 0;
}

void gt_flame_log_add(gt_flame_log *log, int64_t path, gt_span span)
{
    if (log->run->out == NULL || span.end_ns < span.start_ns)
        return;
    gt_mark mark = {span.start_ns, span.end_ns, 1, span.end_ns - span.start_ns, path};
    size_t *position = &log->sum_of.items[path - 1];
    gt_vector_push(&log->marks, mark);
    if (*position == 0) {
        gt_vector_push(&log->sums, mark);
        gt_vector_push(&log->longest, mark);
        *position = log->sums.count;
    } else {
        gt_mark *sum = &log->sums.items[*position - 1],
                *longest = &log->longest.items[*position - 1];
        *longest = mark.amount > longest->amount ? mark : *longest;
        *sum = (gt_mark){gt_min(sum->start_ns, mark.start_ns), gt_max(sum->end_ns, mark.end_ns),
                         sum->count + 1, gt_min(sum->amount + mark.amount, GT_TIME_LIMIT), path};
    }
    if (log->marks.count == PAGE_MARKS)
        write_page(log);
}

void gt_flame_log_finish(gt_flame_log *log)
{
    if (log->marks.count)
        write_page(log);
    for (size_t i = 0; log->run->out && i < log->paths.count; i++)
        gt_inserter_add(log->run->out, &gt_flame_path_table, &log->paths.items[i]);
}
