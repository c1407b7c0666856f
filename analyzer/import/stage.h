/* Where a foreign trace's records gather on their way into a trace. An importer adds them in any
 * order, as rows with the source's own times. Closing the stage joins them to their calls
 * (join.c), and then writes them in time order (sweep.c), in memory that does not grow with them.
 *
 * A duration is negative where the source's times run backward, and GT_NONE where it has none. */
#ifndef GT_IMPORT_STAGE_H
#define GT_IMPORT_STAGE_H

#include "analyzer/import/catalog.h"
#include "analyzer/import/sorter.h"
#include "common/progress.h"
#include "schemas/calls.h"

/* Which call a record belongs to. */
typedef struct {
    int64_t process;     /* 0 where GPU records do not name theirs */
    int64_t correlation; /* none, unless it is above 0 */
} gt_link;

/* What other records tell of a call. References are 0, and `object` GT_NONE, if they do not. */
typedef struct {
    int64_t context, stream, object, stack;
} gt_call_detail;

/* A stretch in which a thread was inside a frame or, if `stack` is set, had that whole stack. */
typedef struct {
    int64_t start_ns, duration_ns, thread, frame, stack;
} gt_scope_row;

typedef enum {
    GT_CLOCK_SESSION, /* counts from the start of the trace */
    GT_CLOCK_WALL,    /* counts from long before; the trace starts with its first record */
} gt_clock;

typedef struct {
    const char *name; /* of the source, for messages */
    gt_writer *writer;
    gt_catalog catalog;
    int64_t epoch_ns;       /* the Unix time of the source's zero, or GT_NONE */
    const char *incomplete; /* why, or NULL */
    bool traces_migrations; /* the profiler records them unasked, where the platform lets it */
    bool failed;
    gt_error error;

    /* The rest is the stage's own. */
    const gt_progress *progress;
    gt_clock clock;
    gt_sorter *by_call, *by_time;
    gt_map eras;
    int64_t origin_ns, limit_ns; /* times outside these are impossible */
    bool zero_seen, zero_is_a_time;
    GT_VECTOR(gt_role) roles; /* by api id, from 1 */
    struct {
        int64_t calls, ops, managed_allocations, hip_apis, aimed_waits, details, impossible;
        int64_t asked[GT_OP_MEMSET + 1], done[GT_OP_MEMSET + 1]; /* by gt_op_kind */
    } count;
    int64_t first_unmatched_ns; /* of GPU work that was launched before any call */
} gt_stage;

/* `output` must be absent or empty. */
gt_stage *gt_stage_open(const char *name, const char *source, gt_clock clock, const char *output,
                        const gt_progress *progress, gt_error *error);
/* Writes the trace unless the stage has failed, and frees it. */
bool gt_stage_close(gt_stage *stage, gt_error *error);
/* Keeps the first failure. Always false. */
bool gt_stage_fail(gt_stage *stage, const gt_error *error);
/* Says how much of the source has been read. False once the stage has failed or is cancelled. */
bool gt_stage_reading(gt_stage *stage, double fraction);

int64_t gt_stage_api(gt_stage *stage, const char *symbol);
int64_t gt_stage_duration(int64_t start_ns, int64_t end_ns);

void gt_stage_call(gt_stage *stage, gt_link link, const gt_call_row *call);
void gt_stage_detail(gt_stage *stage, gt_link link, const gt_call_detail *detail);
void gt_stage_op(gt_stage *stage, gt_link link, const gt_gpu_op_row *op);
void gt_stage_memory(gt_stage *stage, gt_link link, const gt_memory_event_row *event);
void gt_stage_scope(gt_stage *stage, const gt_scope_row *scope);
void gt_stage_range(gt_stage *stage, const gt_time_range_row *range);
void gt_stage_pool_sample(gt_stage *stage, const gt_pool_sample_row *sample);
void gt_stage_migration(gt_stage *stage, const gt_migration_row *migration);
void gt_stage_overhead(gt_stage *stage, const gt_overhead_row *overhead);

#endif
