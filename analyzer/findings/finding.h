/* Collects findings while the passes run, then ranks and stores them. There is one finding for each
 * kind, call and site, however often it happens. */
#ifndef GT_FINDINGS_FINDING_H
#define GT_FINDINGS_FINDING_H

#include "analyzer/attribution/site.h"
#include "analyzer/findings/kind.h"
#include "common/text.h"
#include "store/inserter.h"

/* A pass fills in the row's costs, and may replace its title and fix with strings that are static
 * or from gt_findings_keep. A finding whose count is 0 at the end is left out. */
typedef struct {
    gt_finding_row row; /* id counts from 1, in the order of creation */
    gt_kind_id kind;
    gt_weight weight; /* the kind's, unless a pass knows better */
    const gt_site *site;
    gt_text detail;
    int64_t worst_cost;
    bool unavoidable; /* the user cannot remove this wait, so no saving is computed or promised */
    /* A short static key, or NULL. Findings at the same line of the user's with the same key have
     * one cause and one fix, and the text shows them as one. */
    const char *cause;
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

/* From the start of the first step to the end of the last; GT_NONE without steps. */
static inline int64_t gt_summary_steps_ns(const gt_summary_row *summary)
{
    bool known =
        summary->first_step_ns != GT_NONE && summary->last_step_ns >= summary->first_step_ns;
    return known ? summary->last_step_ns - summary->first_step_ns : GT_NONE;
}

/* Ranks them and writes their rows. Those that end before the first step are start-up. */
void gt_findings_store(gt_findings *findings, const gt_summary_row *summary, gt_inserter *out);

#endif
