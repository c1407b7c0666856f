#include "analyzer/report/top.h"

#include <string.h>

#include "analyzer/attribution/host_threads.h"
#include "analyzer/attribution/symbol.h"
#include "analyzer/report/phrases.h"
#include "analyzer/run/run.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    WIDEST_LABEL = 56,
    MOST_WASTES = 3,
};

static const char *keep(gt_top *top, char *text)
{
    const char *kept = gt_intern_keep(&top->texts, text);
    free(text);
    return kept;
}

static const char *kernel_label(gt_top *top, const char *name)
{
    return keep(top, gt_symbol_kernel(name));
}

static const char *place_of(gt_top *top, const gt_gpu_line_row *row)
{
    if (!row->function && !row->file && !row->module)
        return NULL;
    return keep(top, gt_site_label(row->function, row->file, row->line, row->module, row->offset));
}

/* Keeps of the row only what the key sums by, and returns its label. */
static const char *reduce(gt_top *top, gt_gpu_line_row *row)
{
    gt_top_key key = top->key;
    bool whole = key == GT_TOP_PURPOSE;
    const char *label = key == GT_TOP_OPERATOR ? row->operator_name
                        : key == GT_TOP_MODULE ? row->layer
                        : key == GT_TOP_KERNEL ? kernel_label(top, row->kernel)
                                               : place_of(top, row);
    if (key != GT_TOP_LINE && !whole) {
        row->function = row->file = row->module = NULL;
        row->line = row->offset = GT_NONE;
    }
    row->operator_name = key == GT_TOP_OPERATOR || whole ? row->operator_name : NULL;
    row->layer = key == GT_TOP_MODULE || whole ? row->layer : NULL;
    row->kernel = key == GT_TOP_KERNEL ? row->kernel : NULL;
    return label;
}

static gt_top_entry *entry_for(gt_top *top, gt_intern *keys, gt_top_entry first)
{
    const gt_gpu_line_row *row = &first.row;
    const char *const texts[] = {row->function, row->file,   row->module, row->operator_name,
                                 row->layer,    row->kernel, first.state};
    int64_t key[GT_COUNT(texts) + 3] = {row->line, row->offset, row->backward};
    for (size_t i = 0; i < GT_COUNT(texts); i++)
        key[3 + i] = gt_intern_string(&top->texts, texts[i]);
    bool added;
    int64_t number = gt_intern_bytes(keys, key, sizeof key, &added);
    first.row.ns = first.row.count = 0;
    first.row.id = number;
    if (added)
        gt_vector_push(&top->entries, first);
    return &top->entries.items[number - 1];
}

static int by_time(const void *a, const void *b)
{
    const gt_top_entry *left = a, *right = b;
    int order = gt_compare(right->row.ns, left->row.ns);
    return order ? order : gt_compare(left->row.id, right->row.id);
}

static int by_row_time(const void *a, const void *b)
{
    const gt_gpu_line_row *left = a, *right = b;
    return left->ns != right->ns ? gt_compare(right->ns, left->ns)
                                 : gt_compare(left->id, right->id);
}

void gt_top_sum(gt_top *top, gt_gpu_line_row *rows, size_t count, int64_t *entry_of)
{
    gt_intern keys = {0};
    if (count)
        qsort(rows, count, sizeof *rows, by_row_time);
    for (size_t i = 0; i < count; i++) {
        const gt_gpu_line_row *row = &rows[i];
        gt_top_entry first = {.row = *row};
        first.label = reduce(top, &first.row);
        gt_top_entry *entry = entry_for(top, &keys, first);
        if (entry_of)
            entry_of[row->id] = entry->row.id;
        if (entry->row.count == 0) {
            entry->costliest = kernel_label(top, row->kernel);
            entry->most_at = place_of(top, row);
            entry->most_file = row->file;
            entry->most_line = row->line;
        }
        if (row->waste && entry->wasteful == NULL) {
            entry->row.waste = row->waste;
            entry->wasteful = kernel_label(top, row->kernel);
        }
        entry->row.ns = gt_sum(entry->row.ns, gt_max(0, row->ns));
        entry->row.count = gt_sum(entry->row.count, gt_max(1, row->count));
        top->total_ns = gt_sum(top->total_ns, gt_max(0, row->ns));
    }
    gt_intern_free(&keys);
    gt_vector_sort(&top->entries, by_time);
}

bool gt_top_of_gpu(gt_top *top, const gt_analysis *analysis, gt_top_key key, gt_error *error)
{
    *top = (gt_top){.key = key};
    if (!gt_rows_load(&top->rows, analysis->derived, &gt_gpu_line_table, "WHERE count > 0", error))
        return false;
    gt_top_sum(top, top->rows.items, top->rows.count, NULL);
    return true;
}

/* By host_thread: whether its waits are the program's. The caller frees it. */
static bool *list_leading_threads(const gt_trace *trace, const gt_host_threads *threads)
{
    bool *leads = gt_alloc(trace->host_threads.count + 1, sizeof *leads);
    for (size_t id = 1; id <= trace->processes.count; id++)
        leads[threads->main_of[id]] = true;
    leads[gt_rows_id(&trace->host_threads, 1)] |= trace->processes.count == 0;
    return leads;
}

static void add_sample(gt_top *top, gt_intern *keys, const gt_site *site, int64_t state, int64_t ns)
{
    gt_top_entry first = {gt_gpu_line_blank, .state = gt_thread_state_name(state)};
    first.row.function = gt_intern_keep(&top->texts, site->function);
    first.row.file = gt_intern_keep(&top->texts, site->file);
    first.row.module = gt_intern_keep(&top->texts, site->module);
    first.row.line = site->line;
    first.row.offset = site->offset;
    first.label = place_of(top, &first.row);
    gt_top_entry *entry = entry_for(top, keys, first);
    entry->row.ns = gt_sum(entry->row.ns, ns);
    entry->row.count = GT_NONE;
    top->total_ns = gt_sum(top->total_ns, ns);
}

static bool sum_samples(gt_top *top, gt_run *run, gt_span window, gt_error *error)
{
    const gt_trace *trace = run->trace;
    gt_host_threads threads;
    gt_host_threads_join(&threads, trace);
    bool *leads = list_leading_threads(trace, &threads);
    gt_map times = GT_MAP(int64_t); /* by stack and state */
    size_t count;
    const gt_span *spans = run->window == GT_WINDOW_RANGE ? gt_run_window(run, &count) : &window;
    count = spans == &window ? 1 : count;
    gt_feed *feed = gt_feed_open(trace, 1U << GT_FEED_HOST_SAMPLE);
    for (const gt_feed_item *item; (item = gt_feed_next(feed)) != NULL;) {
        const gt_host_sample_row *sample = item->host_sample;
        int64_t thread = threads.sampled[gt_rows_id(&trace->host_threads, sample->thread)].same;
        bool waits = gt_state_is_blocked(sample->state) ||
                     (sample->state == GT_THREAD_CUDA && sample->system_call);
        if (gt_thread_state_name(sample->state) == NULL || (waits && !leads[thread]))
            continue;
        int64_t *ns =
            gt_map_put(&times, gt_rows_id(&trace->stacks, sample->stack), sample->state, NULL);
        *ns = gt_sum(*ns, gt_spans_overlap(spans, count,
                                           (gt_span){sample->start_ns, gt_sample_end(sample)}));
    }
    gt_intern keys = {0};
    size_t position = 0;
    int64_t key[2];
    for (const int64_t *ns; (ns = gt_map_next(&times, &position, key)) != NULL;)
        if (*ns > 0)
            add_sample(top, &keys, gt_sites_of_stack(run->sites, key[0]), key[1], *ns);
    gt_intern_free(&keys);
    gt_map_free(&times);
    free(leads);
    gt_host_threads_free(&threads);
    return gt_feed_close(feed, error);
}

bool gt_top_of_host(gt_top *top, const gt_analysis *analysis, gt_error *error)
{
    *top = (gt_top){.key = GT_TOP_LINE, .of_host = true};
    const gt_summary_row *summary = analysis->summary;
    gt_span window = {-GT_TIME_LIMIT, GT_TIME_LIMIT};
    if (summary->window_start_ns != GT_NONE && summary->window_ns > 0)
        window = (gt_span){summary->window_start_ns, summary->window_start_ns + summary->window_ns};
    gt_run *run = gt_run_new(analysis->trace, analysis->options, NULL, error);
    bool ok = run && sum_samples(top, run, window, error);
    gt_run_free(run);
    gt_vector_sort(&top->entries, by_time);
    return ok;
}

void gt_top_free(gt_top *top)
{
    gt_vector_free(&top->entries);
    gt_rows_free(&top->rows);
    gt_intern_free(&top->texts);
}

/* What stands beside the label: what most of the time went to. */
static void add_remark(gt_text *text, const gt_top *top, const gt_top_entry *entry)
{
    const char *function = entry->row.file ? entry->row.function : NULL;
    if (top->of_host)
        gt_text_add(text, "%-8s  %s", entry->state, function ? function : "");
    else
        gt_text_add(text, "%s%s%.*s", entry->row.backward ? "backward" : "",
                    entry->row.backward && top->key != GT_TOP_KERNEL ? ", " : "", WIDEST_LABEL,
                    top->key != GT_TOP_KERNEL && entry->costliest ? entry->costliest : "");
}

static void print_wastes(const gt_top *top, size_t shown, gt_printer *printer)
{
    gt_intern said = {0};
    for (const gt_top_entry *entry = top->entries.items; entry < top->entries.items + shown;
         entry++)
        if (entry->wasteful && said.entries.count < MOST_WASTES &&
            !gt_intern_find(&said, entry->row.waste) && gt_intern_string(&said, entry->row.waste))
            gt_print_paragraph(printer, 2, GT_STYLE_FAINT, "%.*s: %s.", WIDEST_LABEL,
                               entry->wasteful, entry->row.waste);
    gt_intern_free(&said);
}

void gt_top_print(const gt_top *top, const gt_summary_row *summary, int64_t most,
                  gt_printer *printer)
{
    size_t shown = (size_t)gt_min((int64_t)top->entries.count, most);
    int64_t steps = gt_report_by_step(summary) ? summary->window_steps : 1;
    int width = 0;
    for (size_t i = 0; i < shown; i++) {
        const char *label = top->entries.items[i].label;
        width = (int)gt_min(WIDEST_LABEL,
                            gt_max(width, (int64_t)strlen(label ? label : "(not recorded)")));
    }
    for (size_t i = 0; i < shown; i++) {
        const gt_top_entry *entry = &top->entries.items[i];
        gt_text text = {0};
        gt_text_add(&text, "%9s %4s  ", GT_TIME(entry->row.ns / steps),
                    GT_PERCENT(entry->row.ns, top->total_ns));
        if (!top->of_host)
            gt_text_add(&text, "%7s x  ",
                        entry->row.count * 2 < steps
                            ? "<1"
                            : GT_NUMBER((entry->row.count + steps / 2) / steps));
        gt_text_add(&text, "%-*s  ", width, entry->label ? entry->label : "(not recorded)");
        add_remark(&text, top, entry);
        while (text.data[text.length - 1] == ' ')
            text.length--;
        gt_print(printer, "%.*s\n", (int)text.length, text.data);
        gt_text_free(&text);
    }
    if (shown)
        print_wastes(top, shown, printer);
}

void gt_top_json(const gt_top *top, const char *name, int64_t most, gt_json *json)
{
    gt_json_begin_array(json, name);
    for (size_t i = 0; i < top->entries.count && (int64_t)i < most; i++) {
        const gt_top_entry *entry = &top->entries.items[i];
        const gt_gpu_line_row *row = &entry->row;
        gt_json_begin_object(json, NULL);
        gt_report_site_json(json, "site", row->function, row->file, row->line, row->module,
                            row->offset);
        gt_json_number(json, "ns", row->ns);
        if (top->of_host) {
            gt_json_string(json, "state", entry->state);
        } else {
            gt_json_string(json, "operator", row->operator_name);
            gt_json_string(json, "module", row->layer);
            gt_json_string(json, "kernel", row->kernel);
            gt_json_bool(json, "backward", row->backward);
            gt_json_number(json, "count", row->count);
            gt_json_string(json, "waste", row->waste);
        }
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
}
