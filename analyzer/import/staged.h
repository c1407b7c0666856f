/* The state of a stage (stage.h), and the form in which its two sorters hold records. */
#ifndef GT_IMPORT_STAGED_H
#define GT_IMPORT_STAGED_H

#include "analyzer/import/catalog.h"
#include "analyzer/import/sorter.h"
#include "common/progress.h"
#include "schemas/calls.h"

/* Which call a record belongs to. */
typedef struct {
    int64_t process;     /* 0 where GPU records do not name theirs */
    int64_t correlation; /* none, unless it is above 0 */
} gt_call_link;

/* What other records tell of a call. References are 0, and `object` GT_NONE, if they do not. */
typedef struct {
    int64_t context, stream, object, stack;
} gt_call_detail;

/* A stretch in which a thread was inside a frame or, if `stack` is set, had that whole stack. */
typedef struct {
    int64_t start_ns, duration_ns, thread, frame, stack;
    /* If set, its self time becomes samples of this thread of `sampled`. It then needs no frame. */
    int32_t host_thread, state;
} gt_scope_row;

/* The importer keeps one thread's rows from overlapping. */
typedef struct {
    gt_host_sample_row row; /* of a thread of `sampled` */
    int64_t thread;         /* the same thread in `catalog`, or 0 */
} gt_staged_sample;

typedef enum {
    GT_CLOCK_SESSION, /* counts from the start of the trace */
    GT_CLOCK_WALL,    /* counts from long before; the trace starts with its first record */
} gt_source_clock;

typedef struct {
    const char *name; /* of the source, for messages */
    gt_writer *writer;
    gt_catalog catalog;
    gt_catalog sampled; /* the processes and threads of host samples, with or without CUDA */
    GT_VECTOR(gt_communicator_row) communicators; /* row N has id N + 1; names are in `catalog` */
    int64_t epoch_ns;       /* the Unix time of the source's zero, or GT_NONE */
    const char *incomplete; /* why, or NULL */
    bool traces_migrations; /* the profiler records them unasked, where the platform lets it */
    bool failed;
    gt_error error;

    /* The rest is the stage's own. */
    const gt_progress *progress;
    gt_source_clock clock;
    gt_sorter *by_call, *by_time;
    GT_VECTOR(gt_collective_call_row) collectives; /* a staged kernel's `sequence`, less 1 */
    gt_map eras;
    int64_t origin_ns, limit_ns; /* times outside these are impossible */
    bool zero_seen, zero_is_a_time;
    int64_t *gpu_ahead_ns; /* by device id: how far its clock is ahead of the CPU's */
    int64_t first_call_ns, last_call_ns;
    int64_t latest_op_ns; /* work that a recorded call launched cannot start after this */
    GT_VECTOR(const gt_call_type *) types; /* by api id, from 1 */
    struct {
        int64_t calls, ops, managed_allocations, hip_apis, aimed_waits, details, impossible;
        int64_t asked[GT_OP_MEMSET + 1], done[GT_OP_MEMSET + 1]; /* by gt_op_kind */
    } count;
    int64_t first_unmatched_ns; /* of GPU work that was launched before any call */
} gt_stage;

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
    GT_STAGED_SAMPLE,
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
        gt_staged_sample sample;
    };
} gt_staged;

size_t gt_staged_size(gt_staged_type type);

/* The second key in time order. Ranges and scopes use their negated duration, so that at one
 * moment the outer ones open first, and all before the calls in them. */
enum {
    GT_ORDER_CALL = 1,
    GT_ORDER_SAMPLE = 2,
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

/* Keeps the first failure. Always false. */
bool gt_stage_fail(gt_stage *stage, const gt_error *error);
/* Reports progress. False once the stage has failed or is cancelled. */
bool gt_stage_report(gt_stage *stage, double fraction);

#endif
