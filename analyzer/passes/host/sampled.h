/* Explains a stretch of a pause from the samples of the thread that launches next. Where that
 * thread is only a framework's, and waits for work, the thread that runs the user's code is asked
 * instead. Each piece is followed to what held it up: the GIL's holder, a loader's workers, or the
 * threads and children that ran meanwhile. */
#ifndef GT_PASSES_HOST_SAMPLED_H
#define GT_PASSES_HOST_SAMPLED_H

#include "analyzer/passes/host/budget_entry.h"
#include "analyzer/passes/host/samples.h"

/* A part of a pause that has one cause. */
typedef struct {
    gt_span span;
    int64_t entry;         /* 0 if the cause is not known */
    gt_kept_sample sample; /* with no state if it does not come from one */
    const gt_site *line;   /* of that sample */
    int64_t thread;        /* its host_thread */
    bool is_stretch;       /* it comes from a slow call or a range, which counts its own times */
} gt_piece;

typedef GT_VECTOR(gt_piece) gt_pieces;

/* What a process's data loader does in the window, whether or not the GPU waits for it. */
typedef struct {
    int64_t fetch_ns;   /* preparing batches, in all its threads, less the waits for a core */
    int64_t running_ns; /* the part of that on a core */
} gt_loader_work;

typedef struct gt_sampled gt_sampled;

gt_sampled *gt_sampled_new(gt_budget_entries *entries);
void gt_sampled_free(gt_sampled *sampled);

/* No pause that is still to be explained begins before `needed_ns`. */
void gt_sampled_take(gt_sampled *sampled, const gt_host_sample_row *row, int64_t needed_ns);
/* Appends pieces that cover the span, in order. */
void gt_sampled_explain(gt_sampled *sampled, gt_span span, const gt_launch *next,
                        gt_pieces *pieces);
/* Counts a piece in which the GPU idles: its line, and what lies underneath. */
void gt_sampled_count(gt_sampled *sampled, const gt_piece *piece, const gt_launch *next);
gt_loader_work gt_sampled_loader_work(const gt_sampled *sampled, int64_t process);

#endif
