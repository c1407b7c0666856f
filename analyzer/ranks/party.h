/* A party is one GPU's part in a job's collectives. The parties of a job come from one trace or
 * from many, and their clocks agree only within a trace. schemas/ranks.sql has their tables. */
#ifndef GT_RANKS_PARTY_H
#define GT_RANKS_PARTY_H

#include "analyzer/findings/finding.h"
#include "analyzer/ranks/slack.h"

/* A collective's kernel, and what led up to it since the party's one before. A large job holds
 * millions, so lengths that need not be exact are floats. */
typedef struct {
    int64_t start_ns, duration_ns;
    uint32_t signature, cause; /* ids; the cause is that of most of the idle time, or 0 */
    int32_t sequence;          /* in its channel; negative if it is not known */
    uint32_t lane;             /* an index into the lanes of the latest matching */
    float exposed_ns;          /* from its start to that of the next */
    /* Work counts where it was launched, since a rank that waits can run it beside an earlier
     * collective. */
    float work_ns, idle_ns;
    float cause_ns;
    gt_slack slack;
} gt_party_kernel;

/* A fix brings the party to this kernel so much sooner after the one before. */
typedef struct {
    uint32_t kernel;
    float ns;
} gt_party_gain;

typedef GT_VECTOR(gt_party_gain) gt_party_gains;

typedef struct {
    gt_party_row row;
    gt_party_kernel *kernels; /* `row.collectives` of them */
    gt_rows signatures, causes;
    size_t trace; /* in a job, the index of the member */
    int64_t window_ns;
} gt_party;

/* The parties of one trace. They, and their copies, point into the rows. */
typedef struct {
    GT_VECTOR(gt_party) list;
    gt_rows rows, kernels, signatures, causes, gains;
} gt_parties;

/* Free them even if loading fails. */
bool gt_parties_load(gt_parties *parties, sqlite3 *derived, int64_t window_ns, gt_error *error);
void gt_parties_free(gt_parties *parties);

static inline const gt_party_signature_row *gt_party_signature(const gt_party *party,
                                                               const gt_party_kernel *kernel)
{
    return gt_rows_get(&party->signatures, kernel->signature);
}

static inline int64_t gt_party_kernel_end(const gt_party_kernel *kernel)
{
    return kernel->start_ns + kernel->duration_ns;
}

static inline bool gt_party_in_window(const gt_party *party, const gt_party_kernel *kernel)
{
    int64_t index = kernel - party->kernels;
    return index >= party->row.window_from && index < party->row.window_to;
}

#endif
