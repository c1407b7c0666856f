#include "analyzer/passes/host/step_costs.h"

#include <string.h>

void gt_step_costs_end_step(gt_step_costs *steps, const gt_step *step)
{
    if (2 * steps->next > steps->ended.count) {
        steps->ended.count -= steps->next;
        memmove(steps->ended.items, steps->ended.items + steps->next,
                steps->ended.count * sizeof *step);
        steps->next = 0;
    }
    gt_vector_push(&steps->ended, *step);
}

/* Where the step is to be kept; NULL if it is not among the slowest. */
static gt_costed_step *place_for(gt_step_costs *steps, int64_t length_ns)
{
    if (steps->slowest.count < GT_SLOWEST_STEPS) {
        gt_vector_push(&steps->slowest, (gt_costed_step){0});
        return gt_vector_last(&steps->slowest);
    }
    gt_costed_step *quickest = &steps->slowest.items[steps->quickest];
    return length_ns > gt_costed_step_ns(quickest) ? quickest : NULL;
}

static void close_step(gt_step_costs *steps)
{
    const gt_step *step = &steps->ended.items[steps->next++];
    gt_costed_step *kept = place_for(steps, step->time.end_ns - step->time.start_ns);
    if (kept) {
        kept->number = step->number;
        kept->time = step->time;
        kept->costs.count = 0;
    }
    for (size_t i = 0; i < steps->open_entries.count; i++) {
        int64_t entry = steps->open_entries.items[i];
        if (kept)
            gt_vector_push(&kept->costs, (gt_step_cost){entry, steps->open_ns.items[entry]});
        steps->open_ns.items[entry] = 0;
    }
    steps->open_entries.count = 0;
    const gt_costed_step *slowest = steps->slowest.items;
    for (size_t i = 0; kept && i < steps->slowest.count; i++)
        if (gt_costed_step_ns(&slowest[i]) < gt_costed_step_ns(&slowest[steps->quickest]))
            steps->quickest = i;
}

static void add_open(gt_step_costs *steps, int64_t entry, int64_t ns)
{
    while (steps->open_ns.count <= (size_t)entry)
        gt_vector_push(&steps->open_ns, 0);
    if (ns > 0 && steps->open_ns.items[entry] == 0)
        gt_vector_push(&steps->open_entries, entry);
    steps->open_ns.items[entry] += ns;
}

void gt_step_costs_add(gt_step_costs *steps, int64_t entry, gt_span span, int64_t ns)
{
    while (steps->next < steps->ended.count &&
           steps->ended.items[steps->next].time.end_ns < span.end_ns) {
        int64_t end_ns = gt_max(span.start_ns, steps->ended.items[steps->next].time.end_ns);
        int64_t before_ns = gt_max(0, ns - (span.end_ns - end_ns));
        add_open(steps, entry, before_ns);
        ns -= before_ns;
        span.start_ns = end_ns;
        close_step(steps);
    }
    add_open(steps, entry, ns);
}

static int by_length(const void *a, const void *b)
{
    const gt_costed_step *left = a, *right = b;
    int order = gt_compare(gt_costed_step_ns(right), gt_costed_step_ns(left));
    return order ? order : gt_compare(left->number, right->number);
}

void gt_step_costs_finish(gt_step_costs *steps)
{
    while (steps->next < steps->ended.count)
        close_step(steps);
    gt_vector_sort(&steps->slowest, by_length);
}

void gt_step_costs_free(gt_step_costs *steps)
{
    for (size_t i = 0; i < steps->slowest.count; i++)
        gt_vector_free(&steps->slowest.items[i].costs);
    gt_vector_free(&steps->slowest);
    gt_vector_free(&steps->ended);
    gt_vector_free(&steps->open_ns);
    gt_vector_free(&steps->open_entries);
}
