#include "analyzer/findings/finding.h"

#include "common/alloc.h"
#include "common/intern.h"

/* A finding that costs less than this part of the run ranks below those about memory. */
enum {
    NEGLIGIBLE_PART = 200
};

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

/* Compared in order; less comes first. */
typedef struct {
    int64_t keys[7];
    gt_finding *finding;
} standing;

static int by_standing(const void *a, const void *b)
{
    const standing *left = a, *right = b;
    for (size_t i = 0; i < GT_COUNT(left->keys); i++)
        if (left->keys[i] != right->keys[i])
            return gt_compare(left->keys[i], right->keys[i]);
    return 0;
}

static standing standing_of(gt_finding *finding, int64_t run_ns)
{
    const gt_finding_row *row = &finding->row;
    int64_t lost_ns = gt_max(0, gt_or(row->blocked_ns, row->cost_ns));
    int64_t gain_ns = gt_max(0, gt_or(row->saving_ns, lost_ns));
    /* An idle context costs the program no time, but its weight is how long it lasts. */
    if (finding->kind == GT_KIND_IDLE_CONTEXT)
        gain_ns = row->last_ns - row->first_ns;
    bool holds_memory = gt_kind_is_about_memory(&gt_kinds[finding->kind]) &&
                        finding->kind != GT_KIND_ALLOC_CHURN &&
                        finding->kind != GT_KIND_HANDLE_CHURN;
    int tier = gain_ns > run_ns / NEGLIGIBLE_PART ? 0 : holds_memory ? 1 : 2;
    /* Every program ends with a synchronize that nothing can be done about. */
    tier += tier == 2 && finding->kind == GT_KIND_EXPLICIT_SYNC;
    /* The first failure may be the cause of the others. */
    if (finding->kind == GT_KIND_FAILED_CALL)
        return (standing){{-1, row->first_ns, row->id}, finding};
    return (standing){{finding->weight, row->startup, tier,
                       tier == 1 ? -gt_max(0, row->bytes) : -gain_ns, -lost_ns, finding->kind,
                       row->id},
                      finding};
}

void gt_findings_store(gt_findings *findings, const gt_summary_row *summary, gt_inserter *out)
{
    GT_VECTOR(standing) order = {0};
    int64_t run_ns = gt_min(summary->duration_ns, gt_or(gt_summary_steps_ns(summary), INT64_MAX));
    for (size_t i = 0; i < findings->all.count; i++) {
        gt_finding *finding = findings->all.items[i];
        gt_finding_row *row = &finding->row;
        /* Memory that start-up takes stays taken. */
        if (!gt_kind_is_about_memory(&gt_kinds[finding->kind]))
            row->startup |= row->last_ns != GT_NONE && row->last_ns < summary->first_step_ns;
        row->information = finding->weight == GT_WEIGHT_INFORMATION;
        row->startup &= finding->weight != GT_WEIGHT_FAILURE;
        row->detail = finding->detail.data;
        /* The run that a fix would shorten is not the run that the user wants. */
        if (summary->failed_calls > 0)
            row->saving_ns = row->saving_low_ns = row->saving_high_ns = GT_NONE;
        if (row->count > 0)
            gt_vector_push(&order, standing_of(finding, run_ns));
    }
    gt_vector_sort(&order, by_standing);
    for (size_t i = 0; i < order.count; i++) {
        order.items[i].finding->row.rank = (int64_t)i + 1;
        gt_inserter_add(out, &gt_finding_table, &order.items[i].finding->row);
    }
    gt_vector_free(&order);
}
