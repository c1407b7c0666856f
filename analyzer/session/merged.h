/* Merges the findings of a job's traces, so that a finding that several ranks share is listed once.
 * */
#ifndef GT_SESSION_MERGED_H
#define GT_SESSION_MERGED_H

#include "analyzer/session/job.h"

typedef struct {
    const gt_member *member;
    int64_t cost; /* time lost, or else bytes, or else the count */
} gt_part;

typedef struct {
    /* Counts, times and bytes are sums. The saving is the job's if that can be replayed, and else
     * the largest. The words are those of the member where it costs most. */
    gt_finding_row row;
    gt_text detail;           /* the row's */
    GT_VECTOR(gt_part) parts; /* in the order of the members */
    gt_part worst;
    int64_t usual_cost; /* the median of the parts' */
    int64_t best_rank;
} gt_merged;

typedef GT_VECTOR(gt_merged) gt_merged_list;

/* In the order of their new ranks. Their strings are the job's. */
gt_merged_list gt_merged_findings(const gt_job *job);
void gt_merged_free(gt_merged_list *list);

/* Maps a member's index and the id of one of its own findings to a place in the list, an int64_t
 * from 1. The caller frees it. */
gt_map gt_merged_places(const gt_job *job, const gt_merged_list *list);

/* From 1, in the order in which they are first seen. Findings that are made one share it. */
int64_t gt_merged_number(gt_intern *keys, gt_intern *strings, const gt_finding_row *row);
/* The lower median; it sorts the values. */
int64_t gt_merged_median(int64_t *values, size_t count);

#endif
