#include "analyzer/session/job_window.h"

#include "analyzer/findings/ranking.h"
#include "common/alloc.h"

static bool has_window(const gt_member *member)
{
    return member->summary.window_ns > 0 && gt_summary_uses_gpu(&member->summary);
}

static int64_t share_of(int64_t ns, int64_t members)
{
    return ns == GT_NONE ? GT_NONE : ns / members;
}

static gt_summary_row average(const gt_job *job, int64_t members)
{
    gt_summary_row mean = gt_summary_blank;
    int64_t *steps = gt_alloc(job->count, sizeof *steps), counted = 0;
    for (const gt_member *member = job->members; member < job->members + job->count; member++) {
        const gt_summary_row *own = &member->summary;
        mean.failed_calls = gt_sum(mean.failed_calls, own->failed_calls);
        if (!has_window(member))
            continue;
        bool agrees = counted == 0 || mean.window_kind == own->window_kind;
        mean.window_kind = agrees ? own->window_kind : GT_WINDOW_GPU_WORK;
        mean.window_ns = gt_sum(mean.window_ns, own->window_ns);
        mean.window_busy_ns = gt_sum(mean.window_busy_ns, share_of(own->window_busy_ns, members));
        mean.window_exposed_ns =
            gt_sum(mean.window_exposed_ns, share_of(own->window_exposed_ns, members));
        mean.tracer_ns = gt_sum(mean.tracer_ns, share_of(own->tracer_ns, members));
        mean.window_gpus = gt_sum(mean.window_gpus, own->window_gpus);
        mean.window_steps = gt_sum(mean.window_steps, own->window_steps);
        mean.steps = gt_max(mean.steps, own->steps);
        mean.warm_up_steps = gt_max(mean.warm_up_steps, own->warm_up_steps);
        mean.duration_ns = gt_max(mean.duration_ns, own->duration_ns);
        steps[counted++] = own->step_ns;
    }
    mean.window_ns /= members;
    mean.step_ns = gt_merged_median(steps, (size_t)counted);
    bool has_steps = mean.window_kind != GT_WINDOW_GPU_WORK && mean.step_ns > 0;
    mean.window_steps = has_steps ? gt_sum(mean.window_steps, members / 2) / members : GT_NONE;
    mean.step_ns = has_steps ? mean.step_ns : GT_NONE;
    mean.window_calls_ns = 0;
    mean.last_step_ns = GT_TIME_LIMIT;
    free(steps);
    return mean;
}

static void list_findings(gt_job_window *window, const gt_merged_list *list)
{
    for (const gt_merged *merged = list->items; merged < list->items + list->count; merged++) {
        gt_finding_row row = merged->row;
        row.id = row.rank;
        row.first_ns = row.last_ns =
            gt_finding_in_window(&merged->row, &merged->worst.member->summary) ? 0 : -1;
        row.budget_ns = GT_NONE;
        gt_vector_push(&window->findings, row);
    }
}

/* A row that leads to a finding has that one's site. */
static size_t number_of(gt_intern *keys, gt_intern *strings, const gt_budget_row *row)
{
    int64_t key[] = {row->finding,
                     gt_intern_string(strings, row->text),
                     gt_intern_string(strings, row->cause),
                     gt_intern_string(strings, row->function),
                     gt_intern_string(strings, row->file),
                     row->line,
                     row->offset,
                     gt_intern_string(strings, row->from_function),
                     row->from_line};
    return (size_t)gt_intern_bytes(keys, key, row->finding ? 2 * sizeof *key : sizeof key, NULL);
}

static void add_budgets(gt_job_window *window, const gt_job *job, const gt_merged_list *list,
                        int64_t members)
{
    gt_map ranks = gt_merged_places(job, list);
    gt_intern keys = {0}, strings = {0};
    gt_vector_reserve(&window->budget, 1);
    for (const gt_member *member = job->members; member < job->members + job->count; member++)
        for (int64_t id = 1; has_window(member) && id <= (int64_t)member->budget.count; id++) {
            gt_budget_row row = *(const gt_budget_row *)gt_rows_get(&member->budget, id);
            const int64_t *rank = gt_map_find(&ranks, member - job->members, row.finding);
            row.finding = rank ? *rank : 0;
            row.id = (int64_t)number_of(&keys, &strings, &row);
            if ((size_t)row.id > window->budget.count)
                gt_vector_push(&window->budget, row);
            else
                window->budget.items[row.id - 1].ns =
                    gt_sum(window->budget.items[row.id - 1].ns, row.ns);
        }
    int64_t rest_ns = window->summary.window_ns;
    for (size_t i = 0; i < window->budget.count; i++) {
        window->budget.items[i].ns /= members;
        rest_ns = gt_sum(rest_ns, -window->budget.items[i].ns);
    }
    if (window->budget.count)
        window->budget.items->ns = gt_sum(window->budget.items->ns, rest_ns);
    gt_intern_free(&keys);
    gt_intern_free(&strings);
    gt_map_free(&ranks);
}

/* Exposed time that is spent waiting for a late rank leads to the straggler. */
static void split_waiting(gt_job_window *window, const gt_job *job)
{
    const gt_judgement *judgement = &job->judgement;
    gt_budget_row waiting = gt_budget_blank;
    for (size_t i = 0; i < window->findings.count; i++)
        waiting.finding = window->findings.items[i].ranks ? (int64_t)i + 1 : waiting.finding;
    if (waiting.finding == 0)
        return;
    int64_t most_ns =
        gt_min(judgement->finding.cost_ns,
               gt_max(0, judgement->total.exposed_waiting_ns) / (int64_t)judgement->party_count);
    for (size_t i = 0; i < window->budget.count; i++) {
        gt_budget_row *row = &window->budget.items[i];
        if (gt_kind_find(row->cause) != &gt_kinds[GT_KIND_EXPOSED_COMMUNICATION])
            continue;
        int64_t ns = gt_max(0, gt_min(row->ns, most_ns - waiting.ns));
        row->ns -= ns;
        waiting.ns += ns;
    }
    waiting.id = (int64_t)window->budget.count + 1;
    waiting.cause = gt_kinds[GT_KIND_STRAGGLER].name;
    waiting.text = "a rank comes late, and the others wait";
    if (waiting.ns > 0)
        gt_vector_push(&window->budget, waiting);
}

static void share_budget(gt_job_window *window)
{
    for (size_t i = 0; i < window->budget.count; i++) {
        const gt_budget_row *row = &window->budget.items[i];
        for (int64_t rank = row->finding; rank > 0; rank = window->findings.items[rank - 1].part_of)
            window->findings.items[rank - 1].budget_ns =
                gt_sum(window->findings.items[rank - 1].budget_ns, row->ns);
    }
}

static void add_savings(gt_job_window *window)
{
    gt_summary_row *summary = &window->summary;
    gt_saving_range range = {0, 0};
    summary->window_saving_ns = 0;
    for (size_t i = 0; i < window->findings.count; i++) {
        gt_finding_row *row = &window->findings.items[i];
        if (row->leading && !row->information && row->part_of == GT_NONE)
            gt_ranking_add_saving(row, summary, &range);
    }
    gt_ranking_set_range(summary, &range);
}

gt_job_window gt_job_window_make(const gt_job *job, const gt_merged_list *list)
{
    gt_job_window window = {.summary = gt_summary_blank};
    list_findings(&window, list);
    int64_t members = 0;
    for (size_t i = 0; i < job->count; i++)
        members += has_window(&job->members[i]);
    if (members == 0 || (!gt_job_is_ranked(job) && job->judgement.total.matched == 0))
        return window;
    window.summary = average(job, members);
    add_budgets(&window, job, list, members);
    split_waiting(&window, job);
    share_budget(&window);
    if (gt_job_can_be_priced(job))
        add_savings(&window);
    return window;
}

void gt_job_window_free(gt_job_window *window)
{
    gt_vector_free(&window->findings);
    gt_vector_free(&window->budget);
}
