#include "analyzer/findings/finding.h"

#include "common/alloc.h"
#include "common/intern.h"

struct gt_findings {
    GT_VECTOR(gt_finding *) all;
    gt_intern strings, keys;
};

gt_findings *gt_findings_new(void)
{
    return GT_NEW(gt_findings);
}

void gt_findings_free(gt_findings *findings)
{
    if (findings == NULL)
        return;
    for (size_t i = 0; i < findings->all.count; i++) {
        gt_text_free(&findings->all.items[i]->detail);
        gt_vector_free(&findings->all.items[i]->cuts);
        gt_vector_free(&findings->all.items[i]->gains);
        free(findings->all.items[i]);
    }
    gt_vector_free(&findings->all);
    gt_intern_free(&findings->strings);
    gt_intern_free(&findings->keys);
    free(findings);
}

gt_finding *gt_findings_get(gt_findings *findings, gt_kind_id kind, const char *call,
                            const gt_site *site, int64_t variant)
{
    call = gt_intern_keep(&findings->strings, call);
    int64_t key[] = {kind, (intptr_t)call, site->id, variant};
    bool added;
    int64_t id = gt_intern_bytes(&findings->keys, key, sizeof key, &added);
    if (!added)
        return gt_findings_at(findings, id);

    gt_finding *finding = GT_NEW(gt_finding);
    *finding = (gt_finding){.row = gt_finding_blank,
                            .kind = kind,
                            .weight = gt_kinds[kind].weight,
                            .site = site,
                            .worst_cost = GT_NONE};
    gt_finding_row *row = &finding->row;
    row->id = id;
    row->kind = gt_kinds[kind].name;
    row->hidden = gt_kind_is_hidden_wait(&gt_kinds[kind]);
    row->title = gt_kinds[kind].title;
    row->fix = gt_kinds[kind].fix;
    row->call = call;
    row->via = site->via;
    row->function = site->function;
    row->file = site->file;
    row->line = site->line;
    row->module = site->module;
    row->offset = site->offset;
    gt_vector_push(&findings->all, finding);
    return finding;
}

size_t gt_findings_count(const gt_findings *findings)
{
    return findings->all.count;
}

gt_finding *gt_findings_at(const gt_findings *findings, int64_t id)
{
    return id >= 1 && (uint64_t)id <= findings->all.count ? findings->all.items[id - 1] : NULL;
}

const char *gt_findings_keep(gt_findings *findings, const char *format, ...)
{
    gt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(&text, format, arguments);
    va_end(arguments);
    const char *kept = gt_intern_keep(&findings->strings, gt_text_string(&text));
    gt_text_free(&text);
    return kept;
}

void gt_finding_occurs(gt_finding *finding, int64_t time_ns, int64_t cost, int64_t stack,
                       int64_t process)
{
    gt_finding_row *row = &finding->row;
    row->first_ns = gt_min(gt_or(row->first_ns, time_ns), time_ns);
    row->last_ns = gt_max(row->last_ns, time_ns);
    if (row->count++ == 0 || cost > finding->worst_cost) {
        finding->worst_cost = cost;
        row->worst_ns = time_ns;
        row->stack = stack;
        row->process = process;
    }
}

void gt_finding_say(gt_finding *finding, const char *format, ...)
{
    gt_text line = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(&line, format, arguments);
    va_end(arguments);
    /* A newline in a name from the trace must not pass for the start of another sentence. */
    char *safe = gt_text_printable(gt_text_string(&line), GT_ONE_LINE);
    gt_text_add(&finding->detail, "%s%s", finding->detail.length ? "\n" : "", safe);
    free(safe);
    gt_text_free(&line);
}

int64_t gt_finding_window_part(const gt_finding_row *row, const gt_summary_row *summary, int64_t ns)
{
    if (!gt_finding_in_window(row, summary))
        return 0;
    if (summary->window_kind == GT_WINDOW_STEPS && row->last_ns > row->first_ns) {
        int64_t inside_ns = gt_min(row->last_ns, summary->last_step_ns) -
                            gt_max(row->first_ns, summary->window_calls_ns);
        ns = (int64_t)((double)gt_min(ns, GT_TIME_LIMIT) * (double)gt_max(0, inside_ns) /
                       (double)(row->last_ns - row->first_ns));
    }
    return gt_min(ns, gt_summary_whole_ns(summary));
}

const gt_kind *gt_finding_kind(const gt_finding_row *finding)
{
    const gt_kind *kind = finding->kind ? gt_kind_find(finding->kind) : NULL;
    return kind ? kind : &gt_kinds[GT_KIND_IMPLICIT_SYNC];
}
