/* A cause is a group of calls that one fix changes: those with the same API function, site, kind of
 * wait and reason. Most causes have a finding. One whose calls never waited has none, but may start
 * to wait once another cause is fixed. */
#ifndef GT_REPLAY_CAUSE_H
#define GT_REPLAY_CAUSE_H

#include "analyzer/cuda/ordering.h"
#include "analyzer/run/run.h"

typedef enum {
    GT_BY_WAIT,       /* a call that waited, or would if the GPU were busy */
    GT_BY_ALLOCATION, /* goes when the free that undoes it goes */
    GT_BY_EVENT,      /* makes a stream wait for an event */
    GT_BY_LEGACY,     /* puts work on the legacy stream, beside blocking ones */
    GT_BY_COPY,       /* makes large pageable copies, and is none of the above */
} gt_cause_type;

/* They are numbered from 1 in the order met, so reading a trace again gives the same numbers. */
typedef struct {
    gt_cause_type type;
    gt_kind_id kind; /* of a wait */
    const char *call;
    const gt_site *site;
    int64_t finding; /* the id of the finding that its waits belong to, or 0 */
    const char
        *key; /* its advice's `cause`: waits on one line are fixed together if this is equal */
    bool unavoidable;     /* by its advice; ask gt_causes_is_fixable */
    int64_t allocated_by; /* for a free in a loop, the cause whose memory it frees */
    bool needs_data;      /* the CPU reads what it waits for, so it can only be put off */
    bool repeats;         /* on some thread */
    bool pins;            /* it makes large copies that pinned memory would speed up */
    int64_t first_node, last_node;
} gt_cause;

typedef struct gt_causes gt_causes;

/* What one call has to do with the causes. */
typedef struct {
    int64_t cause; /* 0 if nothing can change it */
    bool spare;    /* the fix does away with its own work, as with a free when the buffer is kept */
} gt_blame;

gt_causes *gt_causes_new(gt_run *run, const gt_ordering *ordering);
void gt_causes_free(gt_causes *causes);

/* Takes each outermost call in turn. `thread` is its thread, or 0 if the trace has no such row,
 * and `node` its number. A spare allocation is blamed on the free. */
gt_blame gt_causes_blame(gt_causes *causes, const gt_call *call, int64_t thread, int64_t node);

int64_t gt_causes_count(const gt_causes *causes);
const gt_cause *gt_causes_at(const gt_causes *causes, int64_t id);
/* Whether the user can remove its wait. Asked once all calls have been seen. */
bool gt_causes_is_fixable(const gt_causes *causes, int64_t id);
/* Whether that node has to wait even after the fix: it is where the batched values are read. */
bool gt_causes_must_wait(const gt_causes *causes, int64_t id, int64_t thread, int64_t node);

#endif
