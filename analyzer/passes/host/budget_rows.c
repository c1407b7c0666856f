#include "analyzer/passes/host/budget_rows.h"

#include "analyzer/cuda/engine.h"
#include "analyzer/findings/ranking.h"
#include "analyzer/passes/host/budget_findings.h"
#include "analyzer/passes/host/idle_track.h"
#include "analyzer/passes/host/sampled_findings.h"
#include "analyzer/passes/host/step_rows.h"
#include "common/alloc.h"
#include "common/pattern.h"
#include "common/units.h"

/* A row under this part of the window is joined with the other small ones of its cause. */
#define SMALL_ROW_PART 200

#define GPU_WORK "gpu-work"
#define UNEXPLAINED "unexplained"
#define LAUNCHING "launching small work"

typedef struct {
    gt_run *run;
    const gt_budget_entries *entries;
    const gt_sampled *sampled;
    gt_budget_entry *entry; /* whose rows are being added */
    GT_VECTOR(gt_budget_row) rows;
    gt_budget_entry launching; /* of all sites, with the site that has most */
    gt_map finding_at;         /* by place and lead_type: the costliest fault */
    gt_row_sources sources;    /* row 0 stands for that of the launching, until it is added */
} budget_table;

static void add_source(budget_table *table, size_t row, int64_t ns)
{
    if (table->entry)
        gt_vector_push(&table->sources, (gt_row_source){table->entry - table->entries->list.items,
                                                        (int64_t)row, ns});
}

static bool is_large(const budget_table *table, int64_t ns)
{
    return ns > 0 && ns >= table->run->summary.window_ns / GT_LARGE_ROW_PART;
}

static void add_row(budget_table *table, const char *cause, int64_t ns, const char *text,
                    gt_finding *finding, const gt_budget_entry *where)
{
    static const gt_site nowhere = {.line = GT_NONE, .offset = GT_NONE};
    const gt_site *site = finding ? finding->site : where && where->site ? where->site : &nowhere;
    const gt_site *from = where && where->site_before ? where->site_before : &nowhere;
    if (ns <= 0)
        return;
    if (table->entry && table->entry->text == NULL)
        table->entry->text = text;
    if (finding)
        finding->row.budget_ns = gt_sum(finding->row.budget_ns, ns);
    else if (where && ns < table->run->summary.window_ns / SMALL_ROW_PART)
        site = from = &nowhere;
    gt_budget_row row = {0,
                         finding ? finding->row.kind : cause,
                         ns,
                         finding ? finding->row.id : 0,
                         text,
                         site->function,
                         site->file,
                         site->line,
                         site->module,
                         site->offset,
                         from->function,
                         from->file,
                         from->line,
                         from->module,
                         from->offset};
    gt_vector_push(&table->rows, row);
    add_source(table, table->rows.count, ns);
}

static int64_t lost_ns(const gt_finding *finding)
{
    return gt_max(0, gt_or(finding->row.blocked_ns, finding->row.cost_ns));
}

/* What a row can lead to: a fault at its place, or one that has no one place. */
typedef enum {
    LEAD_TIME,   /* costs time there */
    LEAD_MEMORY, /* makes a pool grow there */
    LEAD_MANAGED,
    LEAD_INTERFERENCE,
    LEAD_NONE,
} lead_type;

static lead_type lead_of(const gt_run *run, const gt_finding *finding)
{
    gt_family family = gt_kinds[finding->kind].family;
    if (finding->row.count == 0 || finding->weight != GT_WEIGHT_FAULT)
        return LEAD_NONE;
    if (lost_ns(finding) == 0)
        return family == GT_FAMILY_MEMORY && gt_site_is_known(finding->site) ? LEAD_MEMORY
                                                                             : LEAD_NONE;
    if (!gt_finding_in_window(&finding->row, &run->summary))
        return LEAD_NONE;
    if (family == GT_FAMILY_MANAGED || finding->kind == GT_KIND_INTERFERENCE)
        return family == GT_FAMILY_MANAGED ? LEAD_MANAGED : LEAD_INTERFERENCE;
    return family != GT_FAMILY_CONCURRENCY && gt_site_is_known(finding->site) ? LEAD_TIME
                                                                              : LEAD_NONE;
}

static void offer(budget_table *table, int64_t place, lead_type lead, gt_finding *finding)
{
    gt_finding **best = gt_map_put(&table->finding_at, place, lead, NULL);
    if (*best == NULL || lost_ns(finding) > lost_ns(*best))
        *best = finding;
}

static void index_findings(budget_table *table)
{
    gt_findings *findings = table->run->findings;
    for (size_t id = 1; id <= gt_findings_count(findings); id++) {
        gt_finding *finding = gt_findings_at(findings, (int64_t)id);
        lead_type lead = lead_of(table->run, finding);
        offer(table, lead < LEAD_MANAGED ? finding->site->place : 0, lead, finding);
        if (finding->undo_site && gt_site_is_known(finding->undo_site))
            offer(table, finding->undo_site->place, lead, finding);
    }
}

static gt_finding *finding_at(const budget_table *table, int64_t place, lead_type lead)
{
    gt_finding **found = gt_map_find(&table->finding_at, place, lead);
    return found ? *found : NULL;
}

static void add_launching(budget_table *table, const gt_budget_entry *entry, int64_t ns)
{
    gt_budget_entry *all = &table->launching;
    gt_budget_entry sum = *all;
    if (ns <= 0)
        return;
    add_source(table, 0, ns);
    if (ns > all->own_ns) {
        *all = *entry;
        all->own_ns = ns;
    }
    all->ns = sum.ns + ns;
    all->count = sum.count + entry->count;
    all->graphs = sum.graphs + entry->graphs;
    all->first_ns = sum.ns ? gt_min(sum.first_ns, entry->first_ns) : entry->first_ns;
    all->last_ns = sum.ns ? gt_max(sum.last_ns, entry->last_ns) : entry->last_ns;
}

static void add_copies(budget_table *table, const gt_budget_entry *entry)
{
    /* A wait at the same line is priced with the copy's time, which then needs its name. */
    gt_finding *wait = finding_at(table, entry->site->place, LEAD_TIME);
    bool matters =
        is_large(table, entry->ns) || (wait && entry->bytes >= entry->count * GT_LARGE_COPY_BYTES &&
                                       entry->ns >= table->run->summary.window_ns / GT_MINOR_PART);
    gt_finding *finding = matters ? gt_budget_finding_for_copies(table->run, entry) : NULL;
    if (finding) {
        add_row(table, NULL, entry->ns,
                entry->uploaded_bytes ? "copying to the GPU" : "copying from the GPU", finding,
                entry);
        return;
    }
    add_row(table, GPU_WORK, entry->ns - entry->idle_ns, "copies, with no kernel running", NULL,
            NULL);
    if (wait)
        add_row(table, NULL, entry->idle_ns, "after a hidden wait", wait, NULL);
    else
        add_launching(table, entry, entry->idle_ns);
}

/* A wait before a pause is booked with as much of it as it blocked, but samples still show the
 * whole pause. */
static bool needs_finding(const budget_table *table, const gt_budget_entry *entry)
{
    return is_large(table, entry->ns) ||
           (is_large(table, entry->sampled_ns) &&
            entry->ns >= table->run->summary.window_ns / SMALL_ROW_PART);
}

static void add_host(budget_table *table, gt_budget_entry *entry, gt_kind_id kind, const char *text,
                     gt_finding *finding)
{
    if (finding == NULL && needs_finding(table, entry)) {
        finding = gt_budget_finding_for_host(table->run, kind, entry);
        if (entry->sampled_ns)
            gt_sampled_finding_describe(table->run, finding, entry,
                                        gt_sampled_loader_work(table->sampled, entry->process));
        if (kind == GT_KIND_LOADER_WAIT && table->entries->loader_calls)
            gt_finding_say(finding, "Over the whole run, the loader takes %s in %s call%s.",
                           GT_TIME(table->entries->loader_ns),
                           GT_NUMBER(table->entries->loader_calls),
                           GT_PLURAL(table->entries->loader_calls));
        gt_budget_finding_finish(table->run, finding, entry);
    }
    add_row(table, gt_kinds[kind].name, entry->ns, text, finding, entry);
}

static void add_call(budget_table *table, gt_budget_entry *entry)
{
    gt_finding *finding = finding_at(table, entry->site->place, LEAD_TIME);
    if (finding == NULL &&
        gt_pattern_matches("*Alloc*|*alloc*|*Create*|*MemMap|*SetAccess", entry->call))
        finding = finding_at(table, entry->site->place, LEAD_MEMORY);
    add_host(
        table, entry, GT_KIND_HOST_WORK,
        gt_findings_keep(table->run->findings, "inside %s", entry->call ? entry->call : "CUDA"),
        finding);
}

/* Another process can hold queued work back for no longer than it was measured to. */
static void add_queued(budget_table *table, const gt_budget_entry *entry)
{
    gt_finding *other = finding_at(table, 0, LEAD_INTERFERENCE);
    int64_t held_ns = other ? gt_min(entry->ns, lost_ns(other)) : 0;
    add_row(table, NULL, held_ns, "another process has the GPU", other, NULL);
    add_row(table, UNEXPLAINED, entry->ns - held_ns, "queued work has yet to start", NULL, NULL);
}

static void add_entry(budget_table *table, gt_budget_entry *entry)
{
    table->entry = entry;
    switch (entry->how) {
    case GT_SPENT_WORKING:
        add_row(table, GPU_WORK, entry->ns, "GPU work", NULL, NULL);
        break;
    case GT_SPENT_COPYING:
        add_copies(table, entry);
        break;
    case GT_SPENT_COMMUNICATING:
        if (is_large(table, entry->ns))
            entry->finding = gt_budget_finding_for_collectives(table->run, entry);
        add_row(table, gt_kinds[GT_KIND_EXPOSED_COMMUNICATION].name, entry->ns,
                "collectives, with nothing else running", entry->finding, entry);
        break;
    case GT_SPENT_AFTER_WAIT:
        add_row(table, NULL, entry->ns,
                entry->finding->row.hidden ? "after a hidden wait" : "after a synchronize",
                entry->finding, NULL);
        break;
    case GT_SPENT_LAUNCHING:
        entry->text = LAUNCHING;
        add_launching(table, entry, entry->ns);
        break;
    case GT_SPENT_ON_HOST:
    case GT_SPENT_COMPUTING:
        add_host(table, entry, GT_KIND_HOST_WORK,
                 entry->subject
                     ? gt_findings_keep(table->run->findings, "host work in %.32s", entry->subject)
                     : "host work",
                 NULL);
        break;
    case GT_SPENT_BLOCKED:
        add_host(table, entry, GT_KIND_HOST_BLOCKED,
                 gt_sampled_blocking(table->run->trace, entry)->row, NULL);
        break;
    case GT_SPENT_WITHOUT_GIL:
        add_host(table, entry, GT_KIND_GIL_WAIT, "waiting for the GIL", NULL);
        break;
    case GT_SPENT_COLLECTING:
        add_host(table, entry, GT_KIND_GC_PAUSE, "collecting garbage", NULL);
        break;
    case GT_SPENT_WITHOUT_CORE:
        add_host(table, entry, GT_KIND_CPU_STARVED, "waiting for a core", NULL);
        break;
    case GT_SPENT_IN_CALL:
        add_call(table, entry);
        break;
    case GT_SPENT_LOADING:
        add_host(table, entry, GT_KIND_LOADER_WAIT, "waiting for the data loader", NULL);
        break;
    case GT_SPENT_COMPILING:
        add_host(table, entry, GT_KIND_COMPILE,
                 entry->tuning ? "compiling and autotuning" : "compiling", NULL);
        break;
    case GT_SPENT_MIGRATING:
        add_row(table, UNEXPLAINED, entry->ns, "managed memory moves",
                finding_at(table, 0, LEAD_MANAGED), NULL);
        break;
    case GT_SPENT_QUEUED:
        add_queued(table, entry);
        break;
    case GT_SPENT_COUNT:
        break;
    }
    table->entry = NULL;
}

static bool has_site(const gt_budget_row *row)
{
    return row->function || row->file || row->module || row->from_function || row->from_file ||
           row->from_module;
}

/* Joins the rows that lead to one finding in the same words, and those that have no site.
 * `launching` is the id of that row so far. */
static void join_rows(budget_table *table, int64_t launching)
{
    size_t *joined_at = gt_alloc(table->rows.count + 1, sizeof *joined_at);
    gt_map kept_at = GT_MAP(size_t);
    size_t kept = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        gt_budget_row row = table->rows.items[i];
        bool added = true;
        if (!row.finding && !has_site(&row) && row.cause == gt_kinds[GT_KIND_HOST_WORK].name)
            row.text = "host work elsewhere";
        size_t *at =
            row.finding || !has_site(&row)
                ? gt_map_put(&kept_at, row.finding,
                             (intptr_t)gt_findings_keep(table->run->findings, "%s", row.text),
                             &added)
                : NULL;
        joined_at[i + 1] = added ? kept : *at;
        if (!added) {
            table->rows.items[*at].ns += row.ns;
            continue;
        }
        if (at)
            *at = kept;
        table->rows.items[kept++] = row;
    }
    table->rows.count = kept;
    for (size_t i = 0; i < table->sources.count; i++) {
        gt_row_source *source = &table->sources.items[i];
        source->row = (int64_t)joined_at[source->row ? source->row : launching] + 1;
    }
    gt_map_free(&kept_at);
    free(joined_at);
}

/* Host work that comes with compiling is compiling, and each line has one such entry. */
static void join_compiling(gt_budget_entries *entries)
{
    gt_map first_at = GT_MAP(int64_t);
    for (int64_t id = 1; id < (int64_t)entries->list.count; id++) {
        gt_budget_entry *entry = &entries->list.items[id];
        if ((entry->how == GT_SPENT_ON_HOST || entry->how == GT_SPENT_COMPUTING) &&
            entry->tuning_ns > entry->ns / 4 * 3 && entries->run->summary.window_steps > 1) {
            entry->how = GT_SPENT_COMPILING;
            entry->subject = NULL;
            entry->site_before = NULL;
        }
        if (entry->how != GT_SPENT_COMPILING || entry->ns == 0)
            continue;
        int64_t *first = gt_map_put(&first_at, entry->site ? entry->site->place : 0, 0, NULL);
        if (*first && entries->list.items[*first].ns >= entry->ns) {
            gt_budget_entries_merge(entries, *first, id);
            continue;
        }
        if (*first)
            gt_budget_entries_merge(entries, id, *first);
        *first = id;
    }
    gt_map_free(&first_at);
}

/* Sampled work that is spread over many lines, none of them large, is one row if that is. */
static void join_spread_work(const budget_table *table, gt_budget_entries *entries, int64_t gpus)
{
    int64_t small_ns = table->run->summary.window_ns / GT_MINOR_PART * gpus, sum_ns = 0, first = 0;
    for (int joins = 0; joins <= is_large(table, sum_ns / gpus); joins++)
        for (int64_t id = 1; id < (int64_t)entries->list.count; id++) {
            const gt_budget_entry *entry = &entries->list.items[id];
            if (entry->how != GT_SPENT_COMPUTING || entry->ns == 0 || entry->ns >= small_ns)
                continue;
            first = first ? first : id;
            if (joins)
                gt_budget_entries_merge(entries, first, id);
            else
                sum_ns += entry->ns;
        }
}

void gt_budget_rows_store(gt_budget_entries *entries, const gt_sampled *sampled, int64_t gpus)
{
    gt_run *run = entries->run;
    budget_table table = {run, entries, sampled, .finding_at = GT_MAP(gt_finding *)};
    index_findings(&table);
    if (gpus) {
        join_compiling(entries);
        join_spread_work(&table, entries, gpus);
        gt_budget_entries_elect(entries);
    }
    for (size_t id = 0; gpus && id < entries->list.count; id++) {
        gt_budget_entry *entry = &entries->list.items[id];
        gt_budget_entry_average(entry, gpus);
        if (entry->leaders[GT_TALLY_LINE].what && entry->how >= GT_SPENT_COMPUTING)
            entry->site = entry->leaders[GT_TALLY_LINE].what;
        if (entry->leaders[GT_TALLY_RANGE].ns > entry->ns / 2 && entry->how != GT_SPENT_COMPILING)
            entry->subject = entry->leaders[GT_TALLY_RANGE].what;
        if (entry->ns > 0)
            add_entry(&table, entry);
    }
    add_host(&table, &table.launching, GT_KIND_LAUNCH_BOUND, LAUNCHING, NULL);
    int64_t launching = (int64_t)table.rows.count, rest_ns = run->summary.window_ns;
    for (size_t i = 0; i < table.rows.count; i++)
        rest_ns -= table.rows.items[i].ns;
    add_row(&table, UNEXPLAINED, rest_ns, UNEXPLAINED, NULL, NULL);
    join_rows(&table, launching);
    for (size_t i = 0; run->out && i < table.rows.count; i++) {
        gt_budget_row *row = &table.rows.items[i];
        /* Many small pauses may add up to a large row, which then has no line to name. */
        if (is_large(&table, row->ns) && !row->finding && !gt_text_equal(row->cause, GPU_WORK))
            row->cause = UNEXPLAINED;
        gt_inserter_add(run->out, &gt_budget_table, row);
    }
    if (run->out && gpus) {
        gt_idle_track_store(entries, &table.sources, table.rows.items);
        gt_step_rows_store(entries, &table.sources, table.rows.count, gpus);
    }
    gt_vector_free(&table.sources);
    gt_vector_free(&table.rows);
    gt_map_free(&table.finding_at);
}
