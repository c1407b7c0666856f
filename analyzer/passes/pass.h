/* A pass watches a trace go by in time order, and leaves findings and derived rows. A new one is
 * a file that defines a gt_pass, and a line in GT_PASSES. Its memory must follow what is live, not
 * the length of the run. */
#ifndef GT_PASSES_PASS_H
#define GT_PASSES_PASS_H

#include "analyzer/run/run.h"
#include "common/progress.h"

/* They see each item, and finish, in this order. Keep one on each line. */
// clang-format off
#define GT_PASSES(X) \
    /* waits */ \
    X(totals) \
    X(failures) \
    X(waits) \
    /* memory */ \
    X(memory) \
    /* managed memory */ \
    X(managed) \
    /* concurrency */ \
    X(interference) \
    X(idle) /* its budget leads to the findings above */ \
    X(legacy) \
    X(overlap) \
    X(contention) \
    /* the GPU's own time, after the budget */ \
    X(gpu_lines) \
    X(gpu_stacks) \
    X(capture) \
    /* host samples */ \
    X(sample_lines) \
    /* savings */ \
    X(savings) \
    X(ranks) \
    /* for other commands */ \
    X(gaps) \
    X(standings) \
    X(step_times) \
    X(call_times) \
    X(timeline)
// clang-format on

/* Every function but `begin` may be NULL. */
typedef struct {
    /* Returns the pass's state, or NULL to sit out a trace that lacks what it needs. */
    void *(*begin)(gt_run *run);
    void (*call)(void *state, const gt_call *call); /* nested and unmatched ones too */
    void (*host_sample)(void *state, const gt_host_sample_row *sample);
    void (*range)(void *state, const gt_time_range_row *range);
    void (*memory)(void *state, const gt_memory_event_row *event);
    void (*pool_sample)(void *state, const gt_pool_sample_row *sample);
    void (*reading)(void *state, const gt_reading_row *reading);
    void (*migration)(void *state, const gt_migration_row *migration);
    /* Asked at the end of the trace: true to see it all once more, at the cost of another read. */
    bool (*again)(void *state);
    void (*finish)(void *state); /* not called if the analysis failed or was cancelled */
    void (*free)(void *state);
} gt_pass;

#define X(name) extern const gt_pass gt_pass_##name;
GT_PASSES(X)
#undef X

/* Runs the given passes over the trace. The list ends with NULL. */
bool gt_passes_run(gt_run *run, const gt_pass *const *passes, const gt_progress *progress,
                   gt_error *error);

#endif
