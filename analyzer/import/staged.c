#include "analyzer/import/staged.h"

size_t gt_staged_size(gt_staged_type type)
{
    static const size_t sizes[GT_STAGED_TYPES] = {
        [GT_STAGED_CALL] = sizeof(gt_call_row),
        [GT_STAGED_DETAIL] = sizeof(gt_call_detail),
        [GT_STAGED_OP] = sizeof(gt_gpu_op_row),
        [GT_STAGED_MEMORY] = sizeof(gt_memory_event_row),
        [GT_STAGED_SCOPE] = sizeof(gt_scope_row),
        [GT_STAGED_RANGE] = sizeof(gt_time_range_row),
        [GT_STAGED_POOL_SAMPLE] = sizeof(gt_pool_sample_row),
        [GT_STAGED_MIGRATION] = sizeof(gt_migration_row),
        [GT_STAGED_OVERHEAD] = sizeof(gt_overhead_row),
        [GT_STAGED_SAMPLE] = sizeof(gt_staged_sample),
    };
    return offsetof(gt_staged, call) + sizes[type];
}

bool gt_stage_fail(gt_stage *stage, const gt_error *error)
{
    if (!stage->failed)
        stage->error = *error;
    stage->failed = true;
    return false;
}

bool gt_stage_report(gt_stage *stage, double fraction)
{
    if (!gt_progress_report(stage->progress, "Converting", fraction))
        gt_stage_fail(stage, &(gt_error){"cancelled"});
    return !stage->failed;
}
