/* Reads several traces as one job. It opens only a few traces at once, and keeps only each one's
 * totals, findings and collectives. */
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
    bool complete;
    gt_summary_row summary;
    int64_t dropped, unmatched, peak_bytes, origin_ns, duration_ns;
    GT_VECTOR(const char *) gpus; /* UUIDs: CUDA_VISIBLE_DEVICES can make every ordinal 0 */
    GT_VECTOR(const char *) notes;
    GT_VECTOR(gt_finding_row) findings;
    gt_rows parties, collectives;
    char *report; /* what `describe` made of it */
    gt_standings standings;
    gt_intern strings;
    bool failed;
    gt_error error;
} gt_member;

typedef struct {
    gt_member *members; /* by rank, where they have one */
    size_t count;
    const gt_options *options;
    GT_VECTOR(gt_party) parties; /* a party's clock is its member's index */
    gt_judgement judgement;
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

/* Keeps a copy of the finding. */
void gt_member_add_finding(gt_member *member, const gt_finding_row *finding);
/* Matches the members' collectives, and adds `straggler`. */
void gt_job_compare_ranks(gt_job *job);
/* Adds `interference` between members that used one GPU at the same time. */
bool gt_job_find_interference(gt_job *job, gt_error *error);

#endif
