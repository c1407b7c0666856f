/* Joins the begin and end events ("B" and "E") of each thread into whole ones ("X"). */
#ifndef GT_IMPORT_KINETO_PAIRS_H
#define GT_IMPORT_KINETO_PAIRS_H

#include "analyzer/import/kineto/events.h"
#include "common/map.h"

typedef struct {
    gt_map open;     /* by process and thread */
    gt_object whole; /* the last that was joined */
} gt_event_pairs;

void gt_event_pairs_open(gt_event_pairs *pairs);
void gt_event_pairs_close(gt_event_pairs *pairs);

/* An event that is not `wanted` is kept only so that it takes its own end. */
void gt_event_pairs_begin(gt_event_pairs *pairs, int64_t pid, int64_t tid, const gt_object *event,
                          bool wanted);
/* The innermost open event of that name, or of any if the end has none, with its duration and the
 * end's arguments. NULL if there is none. It is valid until the next call. */
const gt_object *gt_event_pairs_end(gt_event_pairs *pairs, int64_t pid, int64_t tid,
                                    const gt_object *end);
/* How many wanted events have begun and not ended. */
int64_t gt_event_pairs_unended(const gt_event_pairs *pairs);

#endif
