#include "analyzer/run/ranges.h"

#include <fnmatch.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"

static int by_start(const void *a, const void *b)
{
    return gt_compare(((const gt_span *)a)->start_ns, ((const gt_span *)b)->start_ns);
}

void gt_spans_merge(gt_span_list *spans)
{
    size_t kept = 0;
    for (size_t i = 1; i < spans->count; i++)
        if (spans->items[i].start_ns < spans->items[i - 1].start_ns) {
            gt_vector_sort(spans, by_start);
            break;
        }
    for (size_t i = 0; i < spans->count; i++) {
        gt_span span = spans->items[i];
        if (kept && span.start_ns <= spans->items[kept - 1].end_ns)
            spans->items[kept - 1].end_ns = gt_max(spans->items[kept - 1].end_ns, span.end_ns);
        else
            spans->items[kept++] = span;
    }
    spans->count = kept;
}

int64_t gt_spans_overlap(const gt_span *spans, size_t count, gt_span stretch)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans[middle].end_ns <= stretch.start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t sum = 0;
    for (; low < count && spans[low].start_ns < stretch.end_ns; low++)
        sum += gt_min(spans[low].end_ns, stretch.end_ns) -
               gt_max(spans[low].start_ns, stretch.start_ns);
    return sum;
}

bool gt_spans_hold(const gt_span_list *spans, int64_t time_ns)
{
    return gt_spans_overlap(spans->items, spans->count, (gt_span){time_ns, time_ns + 1}) > 0;
}

bool gt_range_matches(const char *wanted, const char *name)
{
    return name && (strcmp(wanted, name) == 0 || fnmatch(wanted, name, 0) == 0 ||
                    (gt_range_stem(name) == strlen(wanted) && gt_text_starts(name, wanted)));
}

bool gt_range_missing(const gt_trace *trace, const char *wanted, gt_error *error)
{
    gt_text names = {0};
    gt_cursor cursor;
    gt_string_row row;
    gt_cursor_open(&cursor, trace->db, &gt_string_table,
                   "WHERE id IN (SELECT name FROM time_range WHERE kind IN (1, 2) GROUP BY name "
                   "ORDER BY sum(duration_ns) DESC LIMIT 6)");
    while (gt_cursor_next(&cursor, &row))
        gt_text_add(&names, "%s\"%.60s\"", names.length ? ", " : "", row.text ? row.text : "");
    gt_cursor_close(&cursor, NULL);
    gt_error_set(error, "%s has no range \"%s\"; %s%s", trace->name, wanted,
                 names.length ? "its longest are " : "mark one with nvtxRangePush and record again",
                 gt_text_string(&names));
    gt_text_free(&names);
    return false;
}

bool gt_selection_find(gt_selection *selection, const gt_trace *trace, const char *wanted,
                       gt_error *error)
{
    *selection = (gt_selection){.processes = trace->processes.count + 1};
    selection->of_process = gt_alloc(selection->processes, sizeof(gt_span_list));
    gt_map verdicts = GT_MAP(bool);
    gt_cursor cursor;
    gt_time_range_row range;
    gt_cursor_open(&cursor, trace->db, &gt_time_range_table, "WHERE kind NOT IN (3, 6)");
    while (gt_cursor_next(&cursor, &range)) {
        bool added, *matches = gt_map_put(&verdicts, range.name, 0, &added);
        if (added)
            *matches = gt_range_matches(wanted, gt_trace_text(trace, range.name));
        if (!*matches)
            continue;
        int64_t process =
            gt_trace_process(trace, gt_trace_thread(trace, range.thread)->process)->id;
        gt_span span = {range.start_ns, gt_range_end(&range)};
        if (range.duration_ns < 0)
            span.end_ns = gt_max(range.start_ns, trace->duration_ns);
        gt_vector_push(&selection->all, span);
        gt_vector_push(&selection->of_process[process], span);
    }
    gt_map_free(&verdicts);
    gt_spans_merge(&selection->all);
    for (size_t i = 0; i < selection->processes; i++)
        gt_spans_merge(&selection->of_process[i]);
    return gt_cursor_close(&cursor, error);
}

bool gt_selection_holds(const gt_selection *selection, int64_t process, int64_t time_ns)
{
    bool known = process > 0 && (uint64_t)process < selection->processes;
    return gt_spans_hold(known ? &selection->of_process[process] : &selection->all, time_ns);
}

void gt_selection_free(gt_selection *selection)
{
    for (size_t i = 0; i < selection->processes; i++)
        gt_vector_free(&selection->of_process[i]);
    free(selection->of_process);
    gt_vector_free(&selection->all);
    *selection = (gt_selection){0};
}
