/* Compares the collectives of a job's traces. */
#include "analyzer/session/job.h"
#include "common/alloc.h"

/* The ranks count from 0, so a trace shows that all lower ones exist. */
static int64_t count_missing(const gt_job *job)
{
    int64_t size = 0, present = 0;
    for (const gt_member *member = job->members; member < job->members + job->count; member++) {
        if (member->label == member->path)
            return 0;
        size = gt_max(size, gt_max(member->world_size, gt_sum(member->rank, 1)));
        present += gt_max(1, (int64_t)member->parties.count);
    }
    return size - present;
}

static void add_parties(gt_job *job, gt_member *member)
{
    size_t taken = 0;
    for (int64_t id = 1; id <= (int64_t)member->parties.count; id++) {
        gt_party party = {*(const gt_party_row *)gt_rows_get(&member->parties, id),
                          gt_rows_get(&member->collectives, (int64_t)taken + 1), member->label,
                          (size_t)(member - job->members), member->summary.window_ns};
        party.row.collectives =
            gt_max(0, gt_min(party.row.collectives, (int64_t)(member->collectives.count - taken)));
        taken += (size_t)party.row.collectives;
        if (member->parties.count > 1) {
            char *label = gt_format("%s of %s", party.row.label, member->label);
            party.label = gt_intern_keep(&member->strings, label);
            free(label);
        } else {
            party.row.rank = member->label == member->path ? member - job->members : member->rank;
        }
        party.row.label = party.label;
        gt_vector_push(&job->parties, party);
    }
}

/* What a trace said of its own GPUs gives way to what the whole job shows. */
static void revise(gt_member *member, const gt_party_row *party)
{
    for (size_t i = 0; i < member->findings.count; i++) {
        gt_finding_row *row = &member->findings.items[i];
        const gt_kind *kind = gt_kind_find(row->kind);
        if (kind == &gt_kinds[GT_KIND_STRAGGLER])
            row->count = 0;
        if (kind == &gt_kinds[GT_KIND_EXPOSED_COMMUNICATION]) {
            row->fix = gt_party_fix(party) ? gt_party_fix(party) : kind->fix;
            row->part_of = GT_NONE;
        }
    }
}

void gt_job_compare_ranks(gt_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        add_parties(job, &job->members[i]);
    gt_judgement_make(&job->judgement, job->parties.items, job->parties.count, count_missing(job));
    for (size_t i = 0; i < job->parties.count; i++)
        revise(&job->members[job->parties.items[i].clock], &job->parties.items[i].row);
    if (job->judgement.finding.count)
        gt_member_add_finding(&job->members[job->parties.items[job->judgement.latest].clock],
                              &job->judgement.finding);
}
