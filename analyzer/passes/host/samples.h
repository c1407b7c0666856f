/* The recent samples of each thread, in which the budget looks up the GPU's gaps. Samples are kept
 * until the GPU has got past them. Those of a very long gap are thinned, so memory is bounded. */
#ifndef GT_PASSES_HOST_SAMPLES_H
#define GT_PASSES_HOST_SAMPLES_H

#include "analyzer/attribution/host_threads.h"
#include "analyzer/run/ranges.h"

typedef struct {
    gt_span span;
    int64_t state, stack, system_call, holder;
} gt_kept_sample;

/* In order, and apart. */
typedef struct {
    GT_VECTOR(gt_kept_sample) list;
    size_t tidy_at; /* the count at which old ones are next dropped */
} gt_kept_samples;

/* They must come in the order that they start. Those that end by `needed_ns` may be dropped. */
void gt_samples_add(gt_kept_samples *samples, gt_kept_sample sample, int64_t needed_ns);
/* The index of the first that ends after that moment, or the count. */
size_t gt_samples_first(const gt_kept_samples *samples, int64_t time_ns);
/* NULL if the moment was not sampled. */
const gt_kept_sample *gt_samples_at(const gt_kept_samples *samples, int64_t time_ns);

#endif
