#include "analyzer/flame/timed.h"

#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"

/* The pages of one log that touch a span. */
typedef struct {
    gt_cursor pages, leaves;
    gt_span span;
    gt_flame_page_row page;
    gt_marks marks;
} flame_reader;

static bool is_window(const gt_flame *flame)
{
    return flame->query.span.start_ns == 0 && flame->query.span.end_ns == 0;
}

static gt_flame_log_id log_of(const gt_flame *flame)
{
    return flame->query.weight == GT_FLAME_GPU_TIME ? GT_FLAME_LOG_WORK : GT_FLAME_LOG_IDLE;
}

static void open_reader(flame_reader *reader, const gt_flame *flame, bool backwards)
{
    sqlite3 *db = flame->analysis->derived;
    *reader = (flame_reader){.span = is_window(flame) ? (gt_span){-INT64_MAX, INT64_MAX}
                                                      : flame->query.span};
    char *clause = gt_format("WHERE log = %d AND end_ns >= ?1 AND start_ns <= ?2 ORDER BY id%s",
                             (int)log_of(flame), backwards ? " DESC" : "");
    gt_cursor_open(&reader->pages, db, &gt_flame_page_table, clause);
    gt_cursor_seek(&reader->pages, reader->span.start_ns, reader->span.end_ns);
    gt_cursor_open(&reader->leaves, db, &gt_flame_marks_table, "WHERE id = ?1");
    free(clause);
}

static bool close_reader(flame_reader *reader, gt_error *error)
{
    gt_vector_free(&reader->marks);
    bool ok = gt_cursor_close(&reader->leaves, error);
    return gt_cursor_close(&reader->pages, error) && ok;
}

/* One mark for each path in the page: its sum, or else its longest. */
static void read_summary(flame_reader *reader, bool sums)
{
    reader->marks.count = 0;
    gt_marks_unpack(sums ? reader->page.sums : reader->page.longest,
                    sums ? GT_PACK_FOLDED : GT_PACK_SPANS, &reader->marks);
}

/* The page's single marks, cut to the span. */
static void read_marks(flame_reader *reader)
{
    gt_flame_marks_row row;
    gt_span span = reader->span;
    reader->marks.count = 0;
    gt_cursor_seek(&reader->leaves, reader->page.id, 0);
    if (gt_cursor_next(&reader->leaves, &row))
        gt_marks_unpack(row.marks, GT_PACK_SPANS, &reader->marks);
    size_t kept = 0;
    for (size_t i = 0; i < reader->marks.count; i++) {
        gt_mark mark = reader->marks.items[i];
        if (mark.end_ns <= span.start_ns || mark.start_ns >= span.end_ns)
            continue;
        mark.start_ns = gt_max(mark.start_ns, span.start_ns);
        mark.end_ns = gt_min(mark.end_ns, span.end_ns);
        mark.amount = mark.end_ns - mark.start_ns;
        reader->marks.items[kept++] = mark;
    }
    reader->marks.count = kept;
}

/* `sums` has one for each path, from 1. */
static bool sum_paths(const gt_flame *flame, gt_mark *sums, size_t count, gt_error *error)
{
    flame_reader reader;
    open_reader(&reader, flame, false);
    while (gt_cursor_next(&reader.pages, &reader.page)) {
        if (reader.page.start_ns > reader.span.start_ns && reader.page.end_ns < reader.span.end_ns)
            read_summary(&reader, true);
        else
            read_marks(&reader);
        for (size_t i = 0; i < reader.marks.count; i++) {
            const gt_mark *mark = &reader.marks.items[i];
            gt_mark *sum = &sums[(uint64_t)mark->label <= count ? mark->label : 0];
            *sum = sum->count == 0 ? *mark
                                   : (gt_mark){gt_min(sum->start_ns, mark->start_ns),
                                               gt_max(sum->end_ns, mark->end_ns),
                                               gt_sum(sum->count, mark->count),
                                               gt_sum(sum->amount, mark->amount), 0};
        }
    }
    return close_reader(&reader, error);
}

static size_t add_path(gt_flame_tree *tree, size_t parent, const gt_flame_path_row *path)
{
    if (path->stack)
        return gt_flame_tree_stack(tree, parent, path->stack);
    gt_flame_part part =
        (uint64_t)path->part < GT_FLAME_PARTS ? (gt_flame_part)path->part : GT_FLAME_GROUP;
    char *kernel = part == GT_FLAME_KERNEL ? gt_symbol_kernel(path->name) : NULL;
    size_t node = gt_flame_tree_name(tree, parent, part, kernel ? kernel : path->name, path->file,
                                     path->line);
    free(kernel);
    return node;
}

/* A GPU that begins late or ends early idles for a time that no gap holds. */
static void add_rest(gt_flame_tree *tree, int64_t logged_ns)
{
    const gt_summary_row *summary = tree->flame->analysis->summary;
    int64_t working_ns = gt_sum(summary->window_busy_ns, summary->window_exposed_ns);
    if (summary->window_gpus > 0 && working_ns > 0 && summary->window_ns - working_ns > logged_ns)
        gt_flame_tree_weigh(
            tree, gt_flame_tree_name(tree, 0, GT_FLAME_CAUSE, "unexplained", NULL, GT_NONE),
            (gt_mark){GT_NONE, GT_NONE, .amount = summary->window_ns - working_ns - logged_ns});
}

static void add_paths(gt_flame_tree *tree, const gt_rows *paths, gt_mark *sums)
{
    gt_flame *flame = tree->flame;
    bool is_idle = log_of(flame) == GT_FLAME_LOG_IDLE;
    int64_t gpus = is_idle ? gt_max(1, flame->analysis->summary->window_gpus) : 1, total_ns = 0;
    gt_vector_push(&flame->node_of_path, 0);
    for (int64_t number = 1; number <= (int64_t)paths->count; number++) {
        const gt_flame_path_row *path = gt_rows_get(paths, number);
        size_t parent =
            path->parent > 0 && path->parent < number ? flame->node_of_path.items[path->parent] : 0;
        size_t node = SIZE_MAX;
        if (parent != SIZE_MAX && !(path->outside && is_window(flame)))
            node = add_path(tree, parent, path);
        gt_vector_push(&flame->node_of_path, node);
        if (node == SIZE_MAX || sums[number].count == 0)
            continue;
        sums[number].amount /= gpus;
        total_ns = gt_sum(total_ns, sums[number].amount);
        gt_flame_tree_weigh(tree, node, sums[number]);
    }
    if (is_idle && is_window(flame))
        add_rest(tree, total_ns);
}

bool gt_flame_add_timed(gt_flame_tree *tree, gt_error *error)
{
    gt_flame *flame = tree->flame;
    const gt_trace *trace = flame->analysis->trace;
    if (trace->light || !gt_trace_recorded(trace, "gpu_ops")) {
        flame->missing = "holds no times of the GPU's work";
        return true;
    }
    gt_rows paths = {0};
    char *clause = gt_format("WHERE log = %d ORDER BY id", (int)log_of(flame));
    bool ok = gt_rows_load(&paths, flame->analysis->derived, &gt_flame_path_table, clause, error);
    gt_mark *sums = gt_alloc(paths.count + 1, sizeof *sums);
    ok = ok && sum_paths(flame, sums, paths.count, error);
    if (ok)
        add_paths(tree, &paths, sums);
    free(sums);
    free(clause);
    gt_rows_free(&paths);
    return ok;
}

static bool is_under(const gt_flame *flame, const gt_flame_node *node, int64_t path)
{
    size_t index =
        (uint64_t)path < flame->node_of_path.count ? flame->node_of_path.items[path] : SIZE_MAX;
    return index >= (size_t)(node - flame->nodes.items) && index < node->end;
}

/* The higher the better, and GT_NONE if it does not answer at all. For a summary, it is the most
 * that one of its marks could have. */
static int64_t merit_of(const gt_mark *mark, bool is_sum, gt_flame_seek seek, int64_t time_ns)
{
    int64_t latest_ns = is_sum ? mark->end_ns : mark->start_ns;
    if (seek == GT_FLAME_NEXT)
        return latest_ns > time_ns ? -mark->start_ns : GT_NONE;
    if (seek == GT_FLAME_PREVIOUS)
        return mark->start_ns < time_ns ? latest_ns : GT_NONE;
    return mark->amount;
}

bool gt_flame_occurrence(const gt_flame *flame, const gt_flame_node *node, gt_flame_seek seek,
                         int64_t time_ns, gt_span *found)
{
    if (flame->node_of_path.count == 0)
        return false;
    flame_reader reader;
    int64_t best = GT_NONE;
    open_reader(&reader, flame, seek == GT_FLAME_PREVIOUS);
    while (gt_cursor_next(&reader.pages, &reader.page)) {
        bool may_be_better = false;
        read_summary(&reader, seek != GT_FLAME_LONGEST);
        for (size_t i = 0; i < reader.marks.count && !may_be_better; i++)
            may_be_better = is_under(flame, node, reader.marks.items[i].label) &&
                            merit_of(&reader.marks.items[i], true, seek, time_ns) > best;
        if (!may_be_better)
            continue;
        read_marks(&reader);
        for (size_t i = 0; i < reader.marks.count; i++) {
            const gt_mark *mark = &reader.marks.items[i];
            int64_t merit = merit_of(mark, false, seek, time_ns);
            if (merit > best && is_under(flame, node, mark->label)) {
                best = merit;
                *found = (gt_span){mark->start_ns, mark->end_ns};
            }
        }
    }
    gt_error ignored;
    return close_reader(&reader, &ignored) && best != GT_NONE;
}
