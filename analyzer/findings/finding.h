/* Collects findings while the passes run. There is one finding for each
 * kind, call and site, however often it happens. */
#ifndef GT_FINDINGS_FINDING_H
#define GT_FINDINGS_FINDING_H

#include "analyzer/attribution/site.h"
#include "analyzer/findings/kind.h"
#include "common/text.h"
#include "common/vector.h"
#include "store/inserter.h"

/* A stretch of a process's time on the host that a fix takes away. */
typedef struct {
    int64_t process, start_ns, end_ns;
} gt_cut;

typedef GT_VECTOR(gt_cut) gt_cut_list;

/* A fix brings a GPU to a collective so much sooner after the one before. */
typedef struct {
    int64_t device, start_ns, ns;
} gt_collective_gain;

/* A pass fills in the row's costs, and may replace its title and fix with strings that are static
 * or from gt_findings_keep. A finding whose count is 0 at the end is left out. */
typedef struct gt_finding {
    gt_finding_row row; /* id counts from 1, in the order of creation */
    gt_kind_id kind;
    gt_weight weight; /* the kind's, unless a pass knows better */
    const gt_site *site;
    const gt_site *undo_site; /* where what it makes is given back, if that costs time too */
    gt_text detail;
    int64_t worst_cost;
    bool unavoidable; /* the user cannot remove this wait, so no saving is computed or promised */
    /* A short static key, or NULL. Findings at the same line of the user's with the same key have
     * one cause and one fix, and the text shows them as one. */
    const char *cause;
    bool costs_more;     /* than the trace shows, so it is never called minor */
    bool pins;           /* a slow copy whose fix is pinned memory */
    gt_cut_list cuts;    /* for replay to price */
    int64_t replayed_ns; /* with collectives: what replay found its fix to gain in the window */
    GT_VECTOR(gt_collective_gain) gains; /* and where */
    struct gt_finding *part_of; /* the one that the text shows it under, which is no part itself */
} gt_finding;

typedef struct gt_findings gt_findings;

gt_findings *gt_findings_new(void);
void gt_findings_free(gt_findings *findings);

/* Finds or makes one; the pointer lasts as long as the collection. `call` may be NULL, and
 * `variant` tells apart findings that agree in all else, such as one for each GPU. */
gt_finding *gt_findings_get(gt_findings *findings, gt_kind_id kind, const char *call,
                            const gt_site *site, int64_t variant);
size_t gt_findings_count(const gt_findings *findings);
gt_finding *gt_findings_at(const gt_findings *findings, int64_t id);
/* A string that lasts as long as the collection. */
const char *gt_findings_keep(gt_findings *findings, const char *format, ...) GT_PRINTF(2, 3);

/* Counts one occurrence. `cost`, in any one unit, picks the occurrence that is shown. */
void gt_finding_occurs(gt_finding *finding, int64_t time_ns, int64_t cost, int64_t stack,
                       int64_t process);
/* Adds a line to what the report says of it. */
void gt_finding_say(gt_finding *finding, const char *format, ...) GT_PRINTF(2, 3);

/* The window is the part of a run that its user wants to speed up. */
typedef enum {
    GT_WINDOW_RANGE,    /* --range */
    GT_WINDOW_STEPS,    /* the steps after warm-up */
    GT_WINDOW_GPU_WORK, /* from the first GPU work to the last */
} gt_window_kind;

/* From the start of the first step to the end of the last; GT_NONE without steps. */
static inline int64_t gt_summary_steps_ns(const gt_summary_row *summary)
{
    bool known =
        summary->first_step_ns != GT_NONE && summary->last_step_ns >= summary->first_step_ns;
    return known ? summary->last_step_ns - summary->first_step_ns : GT_NONE;
}

static inline bool gt_summary_uses_gpu(const gt_summary_row *summary)
{
    return summary->window_gpus > 0;
}

/* Whether it happens at all in the window. */
static inline bool gt_finding_in_window(const gt_finding_row *row, const gt_summary_row *summary)
{
    return summary->window_kind != GT_WINDOW_STEPS || row->last_ns == GT_NONE ||
           (row->last_ns >= summary->window_calls_ns && row->first_ns <= summary->last_step_ns);
}

/* How much of a time that is spread evenly over a finding's occurrences falls in the window. */
int64_t gt_finding_window_part(const gt_finding_row *row, const gt_summary_row *summary,
                               int64_t ns);

/* What shares of time refer to: the window, or the whole run if it has none. */
static inline int64_t gt_summary_whole_ns(const gt_summary_row *summary)
{
    return summary->window_ns > 0 ? summary->window_ns : summary->duration_ns;
}

/* That of implicit-sync if the kind is unknown, as in a damaged trace. */
const gt_kind *gt_finding_kind(const gt_finding_row *finding);

#endif
