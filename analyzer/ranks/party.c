#include "analyzer/ranks/party.h"

static int64_t within(int64_t value, int64_t least, int64_t most)
{
    return gt_max(least, gt_min(value, most));
}

static void mend_length(float *ns, float most)
{
    *ns = *ns >= 0 ? gt_slack_least(*ns, most) : 0;
}

/* Findings that were kept in a file may be damaged. */
static void mend_kernel(gt_party_kernel *kernel)
{
    kernel->start_ns = within(kernel->start_ns, -GT_TIME_LIMIT, GT_TIME_LIMIT);
    kernel->duration_ns = within(kernel->duration_ns, 0, GT_TIME_LIMIT);
    float *const lengths[] = {&kernel->exposed_ns,
                              &kernel->work_ns,
                              &kernel->idle_ns,
                              &kernel->cause_ns,
                              &kernel->slack.gpu_after_gpu,
                              &kernel->slack.gpu_after_host,
                              &kernel->slack.host_after_gpu,
                              &kernel->slack.host_after_host};
    for (size_t i = 0; i < GT_COUNT(lengths); i++)
        mend_length(lengths[i], GT_SLACK_UNTIED);
}

static gt_party party_of(const gt_parties *parties, int64_t id, int64_t window_ns)
{
    gt_blob blob = ((const gt_party_kernels_row *)gt_rows_get(&parties->kernels, id))->kernels;
    gt_party party = {*(const gt_party_row *)gt_rows_get(&parties->rows, id),
                      (gt_party_kernel *)blob.bytes, parties->signatures, parties->causes,
                      .window_ns = window_ns};
    gt_party_row *row = &party.row;
    row->label = row->label ? row->label : "";
    row->collectives = (int64_t)(blob.size / sizeof *party.kernels);
    row->window_to = within(row->window_to, 0, row->collectives);
    row->window_from = within(row->window_from, 0, row->window_to);
    for (int64_t i = 0; i < row->collectives; i++)
        mend_kernel(&party.kernels[i]);
    return party;
}

bool gt_parties_load(gt_parties *parties, sqlite3 *derived, int64_t window_ns, gt_error *error)
{
    static const char order[] = "ORDER BY id";
    *parties = (gt_parties){0};
    if (!gt_rows_load(&parties->rows, derived, &gt_party_table, order, error) ||
        !gt_rows_load(&parties->kernels, derived, &gt_party_kernels_table, order, error) ||
        !gt_rows_load(&parties->signatures, derived, &gt_party_signature_table, order, error) ||
        !gt_rows_load(&parties->causes, derived, &gt_party_cause_table, order, error) ||
        !gt_rows_load(&parties->gains, derived, &gt_party_gains_table, order, error))
        return false;
    for (int64_t id = 1; id <= (int64_t)parties->rows.count; id++)
        gt_vector_push(&parties->list, party_of(parties, id, window_ns));
    return true;
}

void gt_parties_free(gt_parties *parties)
{
    gt_vector_free(&parties->list);
    gt_rows_free(&parties->rows);
    gt_rows_free(&parties->kernels);
    gt_rows_free(&parties->signatures);
    gt_rows_free(&parties->causes);
    gt_rows_free(&parties->gains);
}
