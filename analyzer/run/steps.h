/* A step is one iteration of the program's main loop. This finds what marks the steps, a repeated
 * range or else a place among the calls, and then follows the feed to count and time them.
 *
 * A step ends when its last call has returned and its GPU work is done, and lasts from the end of
 * the step before. So a CPU that runs ahead of the GPU does not make steps look short. */
#ifndef GT_RUN_STEPS_H
#define GT_RUN_STEPS_H

#include "analyzer/run/call_tree.h"
#include "analyzer/run/ranges.h"

typedef struct {
    int64_t number; /* from 1 */
    gt_span calls;  /* from its marker to the end of its range or its last call */
    gt_span time;   /* from the end of the step before; for the first, from its marker */
    /* For a step that calls mark, the thread can have come to its line no earlier; or GT_NONE. */
    int64_t earliest_ns;
} gt_step;

typedef struct gt_steps gt_steps;

/* `wanted` is --step and `range` the spans of --range; each may be NULL. Returns NULL on an error.
 */
gt_steps *gt_steps_new(const gt_trace *trace, gt_sites *sites, const char *wanted,
                       const gt_span_list *range, gt_error *error);
void gt_steps_free(gt_steps *steps);
bool gt_steps_exist(const gt_steps *steps);
/* The range's name; NULL if calls mark the steps, or nothing does. */
const char *gt_steps_name(const gt_steps *steps);

/* Starts again, for a feed of ranges and calls that may begin anywhere. */
void gt_steps_rewind(gt_steps *steps);
/* Returns the step that the item has ended by beginning the next, or NULL. */
const gt_step *gt_steps_advance(gt_steps *steps, const gt_feed_item *item);
/* The step under way, or number 0. No marker will end the last step of a run, so this one is taken
 * to have the calls of those before it, and no more. */
const gt_step *gt_steps_current(const gt_steps *steps);

#endif
