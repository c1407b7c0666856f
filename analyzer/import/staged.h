/* What the stage's own files share: records as its sorters hold them, and its two steps. */
#ifndef GT_IMPORT_STAGED_H
#define GT_IMPORT_STAGED_H

#include "analyzer/import/stage.h"

typedef enum {
    GT_STAGED_CALL,
    GT_STAGED_DETAIL,
    GT_STAGED_OP,
    GT_STAGED_MEMORY,
    GT_STAGED_SCOPE,
    GT_STAGED_RANGE,
    GT_STAGED_POOL_SAMPLE,
    GT_STAGED_MIGRATION,
    GT_STAGED_OVERHEAD,
    GT_STAGED_TYPES,
} gt_staged_type;

/* In a sorter only the member in use has room: copy one with gt_staged_size. */
typedef struct {
    gt_staged_type type;
    bool matched; /* it belongs to the last call before it */
    union {
        gt_call_row call;
        gt_call_detail detail;
        gt_gpu_op_row op;
        gt_memory_event_row memory;
        gt_scope_row scope;
        gt_time_range_row range;
        gt_pool_sample_row pool_sample;
        gt_migration_row migration;
        gt_overhead_row overhead;
    };
} gt_staged;

size_t gt_staged_size(gt_staged_type type);

/* The second key in time order. Ranges and scopes use their negated duration, so that at one
 * moment the outer ones open first, and all before the calls in them. */
enum {
    GT_ORDER_CALL = 1
};

/* Whether the source's time can be true. A GPU's zero never is: CUPTI writes it for "unknown". */
static inline bool gt_stage_is_time(const gt_stage *stage, int64_t ns, bool zero_allowed)
{
    return ns >= stage->origin_ns && ns < stage->limit_ns && (ns != 0 || zero_allowed);
}

/* For a start that is a time. */
static inline bool gt_stage_is_duration(const gt_stage *stage, int64_t start_ns, int64_t ns)
{
    return ns >= 0 && ns < stage->limit_ns - start_ns;
}

bool gt_stage_report(gt_stage *stage, double fraction);
/* Moves the records of by_call into by_time, each call followed by what belongs to it. */
void gt_stage_join(gt_stage *stage);
/* Writes the records of by_time. */
void gt_stage_sweep(gt_stage *stage);

#endif
