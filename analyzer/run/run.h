/* The state of one analysis, shared by all passes: the trace, the options, the findings so far, and
 * the current time and step. It turns each row of the feed into the call that passes see. */
#ifndef GT_RUN_RUN_H
#define GT_RUN_RUN_H

#include "analyzer/attribution/host_task.h"
#include "analyzer/cuda/call.h"
#include "analyzer/run/steps.h"
#include "store/feed.h"

/* The least that a feed must have for gt_run_advance to give the report's calls and sites. */
#define GT_RUN_FEED (1U << GT_FEED_HOST_SAMPLE | 1U << GT_FEED_RANGE | 1U << GT_FEED_CALL)

typedef struct gt_run_model gt_run_model;

typedef struct {
    const gt_trace *trace;
    const gt_options *options;
    gt_sites *sites;
    gt_tasks *tasks;
    gt_findings *findings;
    gt_summary_row summary; /* passes fill it in; it is stored after the last has finished */
    gt_inserter *out;       /* for a pass's own derived tables */
    int64_t now_ns;
    int64_t step; /* 0 during start-up, and then the number of the iteration under way */
    const gt_step *ended_step; /* the one that the item in hand, or the trace, has ended; or NULL */
    gt_window_kind window;
    gt_error error;
    bool failed;
    gt_run_model *model;
} gt_run;

/* NULL if an option names something that the trace lacks. `out` may be NULL if nothing is to be
 * stored. */
gt_run *gt_run_new(const gt_trace *trace, const gt_options *options, gt_inserter *out,
                   gt_error *error);
void gt_run_free(gt_run *run);
/* Forgets the moment, so that the feed can be read again. Sites and findings stay, and the same
 * stalls lead to the same findings. */
void gt_run_rewind(gt_run *run);
/* Takes in the feed's next item. For a call it returns what
 * passes see, valid until the next item; otherwise NULL. */
const gt_call *gt_run_advance(gt_run *run, const gt_feed_item *item);
/* Call it when the feed has ended: it completes the summary's steps. */
void gt_run_end(gt_run *run);

/* Who is to blame for what this thread does now with this stack, which may be 0: the user's line,
 * the .backward() line for autograd's threads, or else the enclosing operator or range. */
const gt_site *gt_run_site(gt_run *run, int64_t thread, int64_t stack);
/* The kind that the call would be if it waited; GT_KIND_COUNT if it is not expected to wait. */
gt_kind_id gt_run_hazard(gt_run *run, const gt_call *call);
/* While the call in hand is a lock-wait, the other thread's call. */
const gt_call_row *gt_run_lock_holder(const gt_run *run);
/* The ranges open on the thread now, outermost first. */
const gt_time_range_row *gt_run_ranges(gt_run *run, int64_t thread, size_t *count);
/* The name of the innermost NVTX range among them, or NULL. */
const char *gt_run_range_name(gt_run *run, int64_t thread);
/* Whether the moment lies within --range in that process; always, without that option. */
bool gt_run_selects(const gt_run *run, int64_t process, int64_t time_ns);
/* The stretches that the analysis covers, in order and apart: the window that was
 * traced, or the union of
 * --range over all processes. */
const gt_span *gt_run_spans(const gt_run *run, size_t *count);
/* The window, in the same form. Without steps or --range these are only its limits: it is the span
 * of the GPU's work, which the budget finds. */
const gt_span *gt_run_window(const gt_run *run, size_t *count);
/* When the calls of the window's steps are made; all time, for another kind of window. */
gt_span gt_run_window_calls(const gt_run *run);

static inline bool gt_run_in_window(const gt_run *run, const gt_call *call)
{
    gt_span calls = gt_run_window_calls(run);
    return call->selected && call->start_ns >= calls.start_ns && call->start_ns <= calls.end_ns;
}

/* Tells the reader what the trace lacks. The same sentence is kept once. */
void gt_run_caveat(gt_run *run, const char *format, ...) GT_PRINTF(2, 3);
/* Ends the analysis as bad input. */
void gt_run_fail(gt_run *run, const gt_error *error);

#endif
