#include "analyzer/report/step_list.h"

#include "analyzer/passes/host/slow_steps.h"
#include "common/alloc.h"
#include "common/text.h"

static int64_t within_limits(int64_t time_ns)
{
    return gt_max(-GT_TIME_LIMIT, gt_min(time_ns, GT_TIME_LIMIT));
}

gt_span gt_step_list_span(const gt_step_list *steps, int64_t step)
{
    const gt_step_time_row *row = gt_rows_get(&steps->times, step + 1);
    return (gt_span){within_limits(row->from_ns), within_limits(gt_max(row->from_ns, row->to_ns))};
}

int64_t gt_step_list_ns(const gt_step_list *steps, int64_t step)
{
    gt_span span = gt_step_list_span(steps, step);
    return span.end_ns - span.start_ns;
}

int64_t gt_step_list_find(const gt_step_list *steps, gt_span span)
{
    int64_t low = 0, high = steps->count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (gt_step_list_span(steps, middle).end_ns < span.end_ns)
            low = middle + 1;
        else
            high = middle;
    }
    gt_span found = gt_step_list_span(steps, low);
    return low < steps->count && found.start_ns == span.start_ns && found.end_ns == span.end_ns
               ? low
               : GT_NONE;
}

bool gt_step_list_is_slow(const gt_step_list *steps, int64_t step)
{
    return step >= steps->warm_up &&
           gt_slow_steps_includes(steps->summary, gt_step_list_ns(steps, step));
}

const gt_step_shares *gt_step_list_shares(const gt_step_list *steps, int64_t step)
{
    return gt_map_find(&steps->shares, step, 0);
}

static size_t index_of(const gt_step_list *steps, const gt_budget_line *line)
{
    return (size_t)(line - steps->budget.lines.items);
}

gt_step_share gt_step_list_growth(const gt_step_list *steps, int64_t step)
{
    const gt_step_shares *shares = gt_step_list_shares(steps, step);
    gt_step_share most = {0};
    for (size_t i = 0; shares && i < shares->count; i++) {
        const gt_step_share *share = &shares->items[i];
        int64_t ns = share->line ? share->ns - steps->usual_ns[index_of(steps, share->line)] : 0;
        if (ns > most.ns)
            most = (gt_step_share){share->line, ns};
    }
    return most;
}

int64_t gt_step_list_most_of(const gt_step_list *steps, const gt_budget_line *line)
{
    int64_t best = steps->typical, most_ns = 0, key[2];
    size_t position = 0;
    for (const gt_step_shares *shares; (shares = gt_map_next(&steps->shares, &position, key));)
        for (const gt_step_share *share = shares->items; share < shares->items + shares->count;
             share++)
            if (share->line == line &&
                (share->ns > most_ns || (share->ns == most_ns && key[0] < best))) {
                most_ns = share->ns;
                best = key[0];
            }
    return best;
}

/* The window may begin with idle time before its first step, which that step's costs then hold. */
static void drop_excess(const gt_step_list *steps, int64_t step_ns, int64_t *line_ns)
{
    int64_t sum_ns = 0, *most_ns = NULL;
    for (size_t i = 0; i < steps->budget.lines.count; i++) {
        sum_ns = gt_sum(sum_ns, line_ns[i]);
        if (!gt_text_equal(steps->budget.lines.items[i].row.cause, "gpu-work") &&
            (most_ns == NULL || line_ns[i] > *most_ns))
            most_ns = &line_ns[i];
    }
    if (most_ns && sum_ns > step_ns)
        *most_ns = gt_max(0, *most_ns - (sum_ns - step_ns));
}

/* `line_ns` has the step's time by line, and is left zeroed. With several GPUs a step's costs are
 * not cut exactly at its ends, so they may still come to more than its length. */
static void add_shares(gt_step_list *steps, int64_t step, int64_t *line_ns)
{
    gt_step_shares shares = {0};
    int64_t rest_ns = gt_step_list_ns(steps, step);
    drop_excess(steps, rest_ns, line_ns);
    for (size_t i = 0; i < steps->budget.lines.count; i++) {
        int64_t ns = gt_min(line_ns[i], rest_ns);
        if (ns > 0)
            gt_vector_push(&shares, (gt_step_share){&steps->budget.lines.items[i], ns});
        rest_ns -= ns;
        line_ns[i] = 0;
    }
    if (rest_ns > 0 || shares.count == 0)
        gt_vector_push(&shares, (gt_step_share){NULL, rest_ns});
    *(gt_step_shares *)gt_map_put(&steps->shares, step, 0, NULL) = shares;
}

static bool load_shares(gt_step_list *steps, const gt_analysis *analysis, gt_error *error)
{
    gt_rows costs;
    if (!gt_rows_load(&costs, analysis->derived, &gt_step_cost_table, "ORDER BY step", error))
        return false;
    int64_t *line_ns = gt_alloc(steps->budget.lines.count + 1, sizeof *line_ns);
    for (int64_t id = 1; id <= (int64_t)costs.count; id++) {
        const gt_step_cost_row *cost = gt_rows_get(&costs, id), *next = gt_rows_get(&costs, id + 1);
        const gt_budget_line *line = gt_budget_lines_find(&steps->budget, cost->budget);
        if (cost->step <= 0 || cost->step > steps->count)
            continue;
        if (line)
            line_ns[index_of(steps, line)] =
                gt_sum(line_ns[index_of(steps, line)], gt_max(0, cost->ns));
        if (next->step != cost->step)
            add_shares(steps, cost->step - 1, line_ns);
    }
    free(line_ns);
    gt_rows_free(&costs);
    return true;
}

static void find_usual(gt_step_list *steps)
{
    int64_t others = steps->count - steps->warm_up, key[2];
    int64_t *ns = steps->usual_ns = gt_alloc(steps->budget.lines.count + 1, sizeof *ns);
    for (size_t i = 0; i < steps->budget.lines.count; i++)
        ns[i] = gt_max(0, steps->budget.lines.items[i].row.ns);
    size_t position = 0;
    for (const gt_step_shares *shares; (shares = gt_map_next(&steps->shares, &position, key));) {
        if (!gt_step_list_is_slow(steps, key[0]))
            continue;
        others--;
        for (size_t i = 0; i < shares->count && shares->items[i].line; i++)
            ns[index_of(steps, shares->items[i].line)] -= shares->items[i].ns;
    }
    for (size_t i = 0; i < steps->budget.lines.count; i++)
        ns[i] = gt_max(0, ns[i]) / gt_max(1, others);
}

bool gt_step_list_load(gt_step_list *steps, const gt_analysis *analysis, gt_error *error)
{
    const gt_summary_row *summary = analysis->summary;
    *steps = (gt_step_list){summary, .typical = GT_NONE, .shares = GT_MAP(gt_step_shares)};
    if (!gt_budget_lines_load(&steps->budget, analysis, error) ||
        !gt_rows_load(&steps->times, analysis->derived, &gt_step_time_table, "ORDER BY id", error))
        return false;
    steps->count = (int64_t)steps->times.count;
    steps->warm_up = gt_max(0, gt_min(summary->warm_up_steps, steps->count));
    int64_t least_ns = INT64_MAX, median_ns = within_limits(summary->step_ns);
    for (int64_t step = steps->warm_up; step < steps->count; step++) {
        /* The first and the last lack the host work at one of their ends. */
        bool inner = step > 0 && step + 1 < steps->count;
        int64_t apart_ns = llabs(gt_step_list_ns(steps, step) - median_ns) + !inner * median_ns / 8;
        steps->slow += gt_step_list_is_slow(steps, step);
        if (apart_ns < least_ns) {
            least_ns = apart_ns;
            steps->typical = step;
        }
    }
    if (!load_shares(steps, analysis, error))
        return false;
    find_usual(steps);
    return true;
}

void gt_step_list_free(gt_step_list *steps)
{
    size_t position = 0;
    for (gt_step_shares *shares; (shares = gt_map_next(&steps->shares, &position, NULL)) != NULL;)
        gt_vector_free(shares);
    gt_map_free(&steps->shares);
    gt_rows_free(&steps->times);
    gt_budget_lines_free(&steps->budget);
    free(steps->usual_ns);
}
