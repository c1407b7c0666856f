/* A price holds the trials that replay ran for one finding, and turns their results into the
 * finding's saving and the sentences that qualify it. */
#ifndef GT_PASSES_SAVINGS_PRICE_H
#define GT_PASSES_SAVINGS_PRICE_H

#include "analyzer/findings/ranking.h"
#include "analyzer/replay/replay.h"

#define GT_PRICE_PARTNERS 3

typedef struct {
    gt_finding *finding;
    gt_trial *alone;
    gt_trial *cautious; /* NULL if the trace leaves no doubt */
    gt_trial *together; /* with the causes that its wait would move to; NULL if not tried */
    int64_t partners[GT_PRICE_PARTNERS];
    int partner_count;
} gt_price;

/* Whether much of its wait would only move, so that it is worth trying with where it moves. */
bool gt_price_needs_partner(const gt_price *price, const gt_run *run, const gt_call_log *log);
/* Whether the fix with its partners gains much more than they all do apart. */
bool gt_price_pays_together(const gt_price *price, const gt_run *run, const gt_call_log *log);
/* Fills in the finding's saving. */
void gt_price_set(const gt_price *price, const gt_run *run);
/* Once every saving is set, says what a reader must know to trust this one. */
void gt_price_explain(const gt_price *price, const gt_run *run, const gt_call_log *log);

/* Whether a difference is worth a reader's notice. */
static inline bool gt_price_matters(const gt_run *run, int64_t ns)
{
    return ns > gt_summary_whole_ns(&run->summary) / GT_MINOR_PART;
}

/* Whether the two ends lie too far apart for one figure to stand for them. */
static inline bool gt_price_is_range(const gt_run *run, int64_t low_ns, int64_t high_ns)
{
    const int64_t millisecond = 1000000;
    int64_t width_ns = high_ns - low_ns;
    return width_ns > high_ns / 10 && (width_ns > millisecond || gt_price_matters(run, width_ns));
}

#endif
