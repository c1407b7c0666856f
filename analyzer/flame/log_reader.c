#include "analyzer/flame/log_reader.h"

#include "common/alloc.h"

/* The pages of one log that touch a span. */
typedef struct {
    gt_cursor pages, leaves;
    gt_span span;
    gt_flame_page_row page;
    gt_marks marks;
} flame_reader;

static void open_reader(flame_reader *reader, const gt_log_filter *filter, bool backwards)
{
    sqlite3 *db = filter->derived;
    *reader = (flame_reader){
        .span = gt_span_is_zeroed(filter->span) ? (gt_span){-INT64_MAX, INT64_MAX} : filter->span};
    char *clause = gt_format("WHERE log = %d AND end_ns >= ?1 AND start_ns <= ?2 ORDER BY id%s",
                             (int)filter->log, backwards ? " DESC" : "");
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
static bool sum_paths(const gt_log_filter *filter, gt_mark *sums, size_t count, gt_error *error)
{
    flame_reader reader;
    open_reader(&reader, filter, false);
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

bool gt_log_sum(const gt_log_filter *filter, gt_log_sums *sums, gt_error *error)
{
    char *clause = gt_format("WHERE log = %d ORDER BY id", (int)filter->log);
    bool ok = gt_rows_load(&sums->paths, filter->derived, &gt_flame_path_table, clause, error);
    sums->sums = gt_alloc(sums->paths.count + 1, sizeof *sums->sums);
    free(clause);
    return ok && sum_paths(filter, sums->sums, sums->paths.count, error);
}

void gt_log_sums_free(gt_log_sums *sums)
{
    gt_rows_free(&sums->paths);
    free(sums->sums);
}

static bool is_wanted(const gt_log_filter *filter, int64_t path)
{
    return (uint64_t)path < filter->paths.count && filter->paths.items[path];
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

bool gt_log_seek(const gt_log_filter *filter, gt_flame_seek seek, int64_t time_ns, gt_span *found)
{
    flame_reader reader;
    int64_t best = GT_NONE;
    open_reader(&reader, filter, seek == GT_FLAME_PREVIOUS);
    while (gt_cursor_next(&reader.pages, &reader.page)) {
        bool may_be_better = false;
        read_summary(&reader, seek != GT_FLAME_LONGEST);
        for (size_t i = 0; i < reader.marks.count && !may_be_better; i++)
            may_be_better = is_wanted(filter, reader.marks.items[i].label) &&
                            merit_of(&reader.marks.items[i], true, seek, time_ns) > best;
        if (!may_be_better)
            continue;
        read_marks(&reader);
        for (size_t i = 0; i < reader.marks.count; i++) {
            const gt_mark *mark = &reader.marks.items[i];
            int64_t merit = merit_of(mark, false, seek, time_ns);
            if (merit > best && is_wanted(filter, mark->label)) {
                best = merit;
                *found = (gt_span){mark->start_ns, mark->end_ns};
            }
        }
    }
    gt_error ignored;
    return close_reader(&reader, &ignored) && best != GT_NONE;
}
