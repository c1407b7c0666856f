/* A stage collects a foreign trace's records and turns them into a trace. An importer adds the
 * records in any order, as rows with the source's own times. Closing the stage joins them to
 * their calls (join.c), and then writes them in time order (sweep.c), in memory that does not
 * grow with their number.
 *
 * A duration is negative where the source's times run backward, and GT_NONE where it has none. */
#ifndef GT_IMPORT_STAGE_H
#define GT_IMPORT_STAGE_H

#include "analyzer/import/staged.h"

/* `output` must be absent or empty. */
gt_stage *gt_stage_open(const char *name, const char *source, gt_source_clock clock,
                        const char *output, const gt_progress *progress, gt_error *error);
/* Writes the trace unless the stage has failed, and frees it. */
bool gt_stage_close(gt_stage *stage, gt_error *error);
/* Says how much of the source has been read. False once the stage has failed or is cancelled. */
bool gt_stage_reading(gt_stage *stage, double fraction);

int64_t gt_stage_api(gt_stage *stage, const char *symbol);
int64_t gt_stage_duration(int64_t start_ns, int64_t end_ns);

void gt_stage_call(gt_stage *stage, gt_call_link link, const gt_call_row *call);
void gt_stage_detail(gt_stage *stage, gt_call_link link, const gt_call_detail *detail);
void gt_stage_op(gt_stage *stage, gt_call_link link, const gt_gpu_op_row *op);
/* A kernel, and the operation that it carries out. Its time, thread and stack are the launch's. */
void gt_stage_collective(gt_stage *stage, gt_call_link link, const gt_gpu_op_row *kernel,
                         const gt_collective_call_row *collective);
void gt_stage_memory(gt_stage *stage, gt_call_link link, const gt_memory_event_row *event);
void gt_stage_scope(gt_stage *stage, const gt_scope_row *scope);
void gt_stage_range(gt_stage *stage, const gt_time_range_row *range);
void gt_stage_pool_sample(gt_stage *stage, const gt_pool_sample_row *sample);
void gt_stage_migration(gt_stage *stage, const gt_migration_row *migration);
void gt_stage_overhead(gt_stage *stage, const gt_overhead_row *overhead);
void gt_stage_sample(gt_stage *stage, const gt_staged_sample *sample);

#endif
