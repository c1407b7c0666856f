/* A job's waiting by rank and by step, for a heat map. A column is a step after warm-up. Many steps
 * share columns; a few steps, or a window without any, are cut into equal parts. */
#ifndef GT_REPORT_RANK_STEPS_H
#define GT_REPORT_RANK_STEPS_H

#include "analyzer/ranks/straggler.h"
#include "analyzer/report/step_list.h"

typedef enum {
    GT_RANK_HOLDS_UP, /* the others wait for it, through its own doing: as in `straggler` */
    GT_RANK_WAITS,    /* it waits inside collectives */
    GT_RANK_MEASURES,
} gt_rank_measure;

typedef struct {
    int64_t ns;
    int64_t worst_ns, worst_kernel; /* the kernel is an index, and valid if there is any time */
} gt_rank_cell;

typedef struct {
    gt_span span;                  /* on the clock of the steps' trace */
    int64_t first_step, last_step; /* from 0; GT_NONE without steps */
    int64_t part, parts;           /* of its step or the window, from 0 */
} gt_rank_column;

typedef struct {
    GT_VECTOR(gt_rank_column) columns; /* at least one */
    gt_rank_cell *cells;
} gt_rank_steps;

/* `steps` and `window` are of one trace. `offsets` is by trace, and brings times to that one's
 * clock. */
gt_rank_steps gt_rank_steps_make(const gt_judgement *judgement, const gt_step_list *steps,
                                 gt_span window, const int64_t *offsets);
void gt_rank_steps_free(gt_rank_steps *map);

static inline gt_rank_cell *gt_rank_steps_cell(const gt_rank_steps *map, size_t party,
                                               size_t column, gt_rank_measure measure)
{
    return &map->cells[(party * map->columns.count + column) * GT_RANK_MEASURES + measure];
}

/* "step 7", "steps 10 to 19", "step 0, part 3 of 24". The caller frees it. */
char *gt_rank_column_label(const gt_rank_column *column);

#endif
