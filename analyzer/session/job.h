/* Reads several traces as one job. It opens one trace on each core, and keeps only each one's
 * totals, budget, findings and collectives. A summary may stand for a trace. */
#ifndef GT_SESSION_JOB_H
#define GT_SESSION_JOB_H

#include "analyzer/ranks/hang.h"
#include "analyzer/ranks/straggler.h"
#include "analyzer/session/analysis.h"
#include "common/intern.h"

typedef struct {
    const char *path;
    const char *label; /* "rank 3", or the file's name */
    const char *program, *source;
    int64_t rank, world_size;
    bool complete, is_summary;
    gt_summary_row summary;
    int64_t dropped, unmatched, peak_bytes, origin_ns, duration_ns;
    GT_VECTOR(const char *) gpus; /* UUIDs: CUDA_VISIBLE_DEVICES can make every ordinal 0 */
    GT_VECTOR(const char *) notes;
    /* The first `own_findings` are from its analysis, and the others from the job. What the trace
     * said of its own late GPUs is left out. */
    GT_VECTOR(gt_finding_row) findings;
    size_t own_findings;
    gt_rows budget;
    gt_parties parties;
    size_t first_party; /* among the job's */
    char *report;       /* what `describe` made of it */
    gt_standings standings;
    gt_intern strings;
    bool failed;
    gt_error error;
} gt_member;

typedef struct {
    gt_member *members; /* by rank, where they have one */
    size_t count;
    const gt_options *options;
    GT_VECTOR(gt_party) parties;
    gt_judgement judgement; /* has the matched collectives, and each party's lateness */
} gt_job;

typedef struct {
    /* Called, on any thread, while a member's analysis is open; it may set `program` and `report`.
     */
    bool (*describe)(gt_member *member, const gt_analysis *analysis, const void *context);
    const void *context;
} gt_job_visitor;

/* The caller closes the job even on failure. */
bool gt_job_open(gt_job *job, char *const *paths, size_t count, const gt_options *options,
                 const gt_job_visitor *visitor, const gt_progress *progress, gt_error *error);
void gt_job_close(gt_job *job);

/* Whether each member has a rank of its own. */
static inline bool gt_job_is_ranked(const gt_job *job)
{
    return job->members->label != job->members->path;
}

/* Whether replay across its ranks gives savings. */
bool gt_job_can_be_priced(const gt_job *job);

/* Keeps a copy of the finding. */
void gt_member_add_finding(gt_member *member, const gt_finding_row *finding);
/* Matches the members' collectives, and adds `straggler`. */
void gt_job_compare_ranks(gt_job *job);
/* Adds `interference` between members that used one GPU at the same time. */
bool gt_job_find_interference(gt_job *job, gt_error *error);

#endif
