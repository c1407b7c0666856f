/* Finds the marker that begins each iteration of the program: a repeated range, or else a call that
 * is made once in each iteration. */
#ifndef GT_RUN_STEPS_H
#define GT_RUN_STEPS_H

#include "store/feed.h"

typedef struct {
    char *name;       /* of the range; NULL if a call marks them, or nothing does */
    int64_t thread;   /* whose ranges or calls count; 0 for any */
    int64_t call[3];  /* the call's api, stack and kernel; zeroed if no call marks them */
    int64_t first_ns; /* GT_NONE if the program does not repeat itself */
    bool *marks;      /* by string id */
    size_t mark_count;
} gt_steps;

/* `wanted` is --step, or NULL. */
bool gt_steps_find(gt_steps *steps, const gt_trace *trace, const char *wanted, gt_error *error);
bool gt_steps_begins(const gt_steps *steps, const gt_feed_item *item);
void gt_steps_free(gt_steps *steps);

#endif
