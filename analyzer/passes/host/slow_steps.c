#include "analyzer/passes/host/slow_steps.h"

#include "common/alloc.h"
#include "common/units.h"

enum {
    FEWEST_STEPS = 5,
    /* A slow step takes this many times the median, and this much longer. */
    SLOW_FACTOR = 2,
    LEAST_EXCESS_NS = 1000000,
    MOST_STEPS_NAMED = 5,
    MOST_ROWS_NAMED = 3,
    NOTABLE_PART = 10, /* of the excess, for a row to be named */
};

typedef struct {
    const gt_budget_entry *entry;
    int64_t slow_ns, all_ns, growth_ns;
} row_growth;

bool gt_slow_steps_includes(const gt_summary_row *summary, int64_t step_ns)
{
    return summary->window_steps >= FEWEST_STEPS && summary->step_ns > 0 &&
           summary->window_gpus > 0 && step_ns / SLOW_FACTOR >= summary->step_ns &&
           step_ns - summary->step_ns >= LEAST_EXCESS_NS;
}

static size_t count_slow(const gt_step_costs *steps, const gt_summary_row *summary)
{
    size_t count = 0;
    while (count < steps->slowest.count &&
           gt_slow_steps_includes(summary, gt_costed_step_ns(&steps->slowest.items[count])))
        count++;
    return count;
}

static int by_growth(const void *a, const void *b)
{
    const row_growth *left = a, *right = b;
    int order = gt_compare(right->growth_ns, left->growth_ns);
    return order ? order : gt_compare(left->entry - right->entry, 0);
}

/* By entry, the largest growth first. The launching of all sites is one row. The caller frees it.
 */
static row_growth *list_growth(const gt_budget_entries *entries, size_t slow, int64_t gpus)
{
    size_t count = entries->list.count, launching = 0;
    size_t *row_of = gt_alloc(count, sizeof *row_of);
    row_growth *rows = gt_alloc(count, sizeof *rows);
    for (size_t id = 0; id < count; id++) {
        const gt_budget_entry *entry = rows[id].entry = &entries->list.items[id];
        launching = !launching && entry->how == GT_SPENT_LAUNCHING && entry->text ? id : launching;
        row_of[id] = entry->how == GT_SPENT_LAUNCHING && launching
                         ? launching
                         : (size_t)gt_budget_entries_root(entries, (int64_t)id);
        rows[row_of[id]].all_ns += entry->ns;
    }
    for (const gt_costed_step *step = entries->steps.slowest.items;
         step < entries->steps.slowest.items + slow; step++)
        for (size_t i = 0; i < step->costs.count; i++)
            rows[row_of[step->costs.items[i].entry]].slow_ns += step->costs.items[i].ns / gpus;
    int64_t others = gt_max(1, entries->run->summary.window_steps - (int64_t)slow);
    for (row_growth *row = rows; row < rows + count; row++)
        row->growth_ns = row->slow_ns - (row->all_ns - row->slow_ns) / others * (int64_t)slow;
    qsort(rows, count, sizeof *rows, by_growth);
    free(row_of);
    return rows;
}

static void say_rows(gt_finding *finding, const row_growth *rows, size_t count, int64_t excess_ns)
{
    gt_text list = {0};
    for (size_t i = 0; i < count && i < MOST_ROWS_NAMED; i++) {
        const gt_site *site = gt_budget_entry_site(rows[i].entry);
        if (rows[i].entry->text == NULL || rows[i].growth_ns < excess_ns / NOTABLE_PART)
            break;
        gt_text_add(&list, "%s%s", i ? "; " : "", rows[i].entry->text);
        if (site && gt_site_is_known(site)) {
            char *label =
                gt_site_label(site->function, site->file, site->line, site->module, site->offset);
            gt_text_add(&list, " at %s", label);
            free(label);
        }
        gt_text_add(&list, ", by %s", GT_TIME(rows[i].growth_ns));
    }
    if (list.length)
        gt_finding_say(finding, "What grew in them: %s.", list.data);
    gt_text_free(&list);
}

static void say_steps(gt_finding *finding, const gt_costed_step *steps, size_t count)
{
    gt_text list = {0};
    size_t named = count < MOST_STEPS_NAMED ? count : MOST_STEPS_NAMED;
    for (size_t i = 0; i < named; i++)
        gt_text_add(&list, "%sstep %s (%s)",
                    i == 0          ? ""
                    : i + 1 < named ? ", "
                                    : " and ",
                    GT_NUMBER(steps[i].number - 1), GT_TIME(gt_costed_step_ns(&steps[i])));
    gt_finding_say(finding, "%s %s, counting from 0.",
                   count == 1      ? "It is"
                   : named < count ? "The slowest are"
                                   : "They are",
                   list.data);
    gt_text_free(&list);
}

void gt_slow_steps_find(gt_budget_entries *entries, int64_t gpus)
{
    gt_run *run = entries->run;
    const gt_summary_row *summary = &run->summary;
    gt_step_costs_finish(&entries->steps);
    size_t slow = count_slow(&entries->steps, summary);
    if (slow == 0)
        return;
    const gt_costed_step *steps = entries->steps.slowest.items;
    row_growth *rows = list_growth(entries, slow, gpus);
    gt_finding *finding = gt_findings_get(
        run->findings, GT_KIND_SLOW_STEP, NULL,
        gt_sites_move(run->sites, NULL, NULL, gt_budget_entry_site(rows->entry), NULL), 0);
    gt_span calls = gt_run_window_calls(run);
    int64_t excess_ns = 0;
    for (const gt_costed_step *step = steps; step < steps + slow; step++) {
        excess_ns += gt_costed_step_ns(step) - summary->step_ns;
        gt_finding_occurs(finding, gt_max(step->time.start_ns, calls.start_ns),
                          gt_costed_step_ns(step), 0, rows->entry->process);
    }
    finding->row.cost_ns = excess_ns;
    finding->row.title =
        gt_findings_keep(run->findings, "%s%s of %s steps take%s over twice the median",
                         slow == GT_SLOWEST_STEPS ? "at least " : "", GT_NUMBER((int64_t)slow),
                         GT_NUMBER(summary->window_steps), slow == 1 ? "s" : "");
    say_steps(finding, steps, slow);
    say_rows(finding, rows, entries->list.count, excess_ns);
    free(rows);
}
