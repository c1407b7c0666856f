/* Compares the collectives of a job's traces. */
#include "analyzer/session/job.h"
#include "common/alloc.h"

/* The ranks count from 0, so a trace shows that all lower ones exist. */
static int64_t count_missing(const gt_job *job)
{
    int64_t size = 0, present = 0;
    for (const gt_member *member = job->members; member < job->members + job->count; member++) {
        if (!gt_job_is_ranked(job))
            return 0;
        size = gt_max(size, gt_max(member->world_size, gt_sum(member->rank, 1)));
        present += gt_max(1, (int64_t)member->parties.list.count);
    }
    return size - present;
}

static void add_parties(gt_job *job, gt_member *member)
{
    member->first_party = job->parties.count;
    for (size_t i = 0; i < member->parties.list.count; i++) {
        gt_party party = member->parties.list.items[i];
        party.trace = (size_t)(member - job->members);
        if (member->parties.list.count > 1) {
            char *label = gt_format("%s of %s", party.row.label, member->label);
            party.row.label = gt_intern_keep(&member->strings, label);
            free(label);
        } else {
            party.row.label = member->label;
            party.row.rank = gt_job_is_ranked(job) ? member->rank : (int64_t)party.trace;
        }
        gt_vector_push(&job->parties, party);
    }
}

void gt_job_compare_ranks(gt_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        add_parties(job, &job->members[i]);
    gt_judgement_make(&job->judgement, job->parties.items, job->parties.count, count_missing(job));
    if (job->judgement.finding.count)
        gt_member_add_finding(&job->members[job->parties.items[job->judgement.latest].trace],
                              &job->judgement.finding);
}
