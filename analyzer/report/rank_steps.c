#include "analyzer/report/rank_steps.h"

#include "analyzer/ranks/collective.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    FEW_STEPS = 6,
    PARTS = 24, /* about this many columns are made of fewer steps */
    MOST_COLUMNS = 200,
};

static void add_columns(gt_rank_steps *map, gt_span span, int64_t first_step, int64_t last_step,
                        int64_t parts)
{
    gt_vector_reserve(&map->columns, map->columns.count + (size_t)parts);
    int64_t part_ns = (span.end_ns - span.start_ns) / parts;
    for (int64_t part = 0; part < parts; part++) {
        int64_t start_ns = span.start_ns + part * part_ns;
        gt_vector_push(
            &map->columns,
            (gt_rank_column){{start_ns, part + 1 < parts ? start_ns + part_ns : span.end_ns},
                             first_step,
                             last_step,
                             part,
                             parts});
    }
}

static void cut_columns(gt_rank_steps *map, const gt_step_list *steps, gt_span window)
{
    int64_t count = steps->count - steps->warm_up;
    int64_t each = (count + MOST_COLUMNS - 1) / MOST_COLUMNS;
    for (int64_t first = steps->warm_up; first < steps->count; first += each) {
        int64_t last = gt_min(first + each, steps->count) - 1;
        gt_span span = {gt_step_list_span(steps, first).start_ns,
                        gt_step_list_span(steps, last).end_ns};
        add_columns(map, span, first, last, count < FEW_STEPS ? PARTS / gt_max(1, count) : 1);
    }
    if (map->columns.count == 0)
        add_columns(map, window, GT_NONE, GT_NONE, PARTS);
}

/* The ranks' windows differ a little, so what lies outside goes to the nearest column. */
static size_t column_at(const gt_rank_steps *map, int64_t time_ns)
{
    size_t low = 0, high = map->columns.count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (map->columns.items[middle].span.end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A collective counts where its last member arrives. */
static void count(gt_rank_steps *map, const gt_judgement *judgement, size_t at, int64_t index,
                  gt_rank_measure measure, const int64_t *offsets)
{
    const gt_party *party = &judgement->parties[at];
    gt_collective collective = gt_collective_of(&judgement->matching, party, index);
    if (collective.group == NULL)
        return;
    const gt_party_kernel *kernel = &party->kernels[index];
    int64_t waited_ns = kernel->duration_ns - gt_collective_transfer_ns(collective);
    int64_t ns =
        measure == GT_RANK_WAITS ? waited_ns : gt_lateness_at(&judgement->lateness[at], index);
    gt_rank_cell *cell = gt_rank_steps_cell(
        map, at, column_at(map, kernel->start_ns + waited_ns + offsets[party->trace]), measure);
    cell->ns = gt_sum(cell->ns, ns);
    if (ns > cell->worst_ns) {
        cell->worst_ns = ns;
        cell->worst_kernel = index;
    }
}

gt_rank_steps gt_rank_steps_make(const gt_judgement *judgement, const gt_step_list *steps,
                                 gt_span window, const int64_t *offsets)
{
    gt_rank_steps map = {0};
    cut_columns(&map, steps, window);
    map.cells = gt_alloc(judgement->party_count * map.columns.count * GT_RANK_MEASURES + 1,
                         sizeof *map.cells);
    for (size_t at = 0; at < judgement->party_count; at++) {
        const gt_party_row *row = &judgement->parties[at].row;
        const gt_lateness *late = &judgement->lateness[at];
        for (size_t i = 0; i < late->delays.count; i++)
            count(&map, judgement, at, late->delays.items[i].kernel, GT_RANK_HOLDS_UP, offsets);
        for (int64_t i = gt_max(0, row->window_from); i < gt_min(row->window_to, row->collectives);
             i++)
            count(&map, judgement, at, i, GT_RANK_WAITS, offsets);
    }
    return map;
}

void gt_rank_steps_free(gt_rank_steps *map)
{
    gt_vector_free(&map->columns);
    free(map->cells);
}

char *gt_rank_column_label(const gt_rank_column *column)
{
    if (column->first_step == GT_NONE)
        return gt_format("part %s of %s", GT_NUMBER(column->part + 1), GT_NUMBER(column->parts));
    if (column->parts > 1)
        return gt_format("step %s, part %s of %s", GT_NUMBER(column->first_step),
                         GT_NUMBER(column->part + 1), GT_NUMBER(column->parts));
    return column->last_step > column->first_step
               ? gt_format("steps %s to %s", GT_NUMBER(column->first_step),
                           GT_NUMBER(column->last_step))
               : gt_format("step %s", GT_NUMBER(column->first_step));
}
