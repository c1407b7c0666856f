/* Splits a process's GPU memory as nvidia-smi shows it into layers: allocations, the context,
 * loaded code, kernel stacks and so on. The collector takes NVML readings around the calls that can
 * change it. Allocations explain part of each change between two readings; the rest goes to the
 * layer for the kind of call made in between, or to "unexplained" if there was none. */
#ifndef GT_MEMORY_DRIVER_USAGE_H
#define GT_MEMORY_DRIVER_USAGE_H

#include "analyzer/memory/live.h"

typedef enum {
    GT_LAYER_ALLOCATIONS,
    GT_LAYER_WORKSPACES,
    GT_LAYER_CONTEXT,
    GT_LAYER_MODULES,
    GT_LAYER_KERNEL_STACKS,
    GT_LAYER_OBJECTS,
    GT_LAYER_POOL_RESERVE,
    GT_LAYER_ROUNDING,
    GT_LAYER_TRACER,
    GT_LAYER_UNEXPLAINED,
    GT_LAYERS,
} gt_layer;

/* One GPU at one moment. */
typedef struct {
    int64_t time_ns; /* GT_NONE if there is no such moment */
    int64_t bytes, parts[GT_LAYERS];
    int64_t free_bytes, others_bytes;
    bool projected; /* from the last reading and the allocations since */
    bool blind;     /* NVML did not name a process, so nothing can show as unexplained */
} gt_breakdown;

/* What changed for a reading's process on its GPU since the last one in the chain. */
typedef struct {
    int64_t bytes;     /* GT_NONE if the reading does not tell */
    int64_t own_bytes; /* of those, the program's allocations */
    int64_t tracer_bytes;
    int64_t heap_bytes; /* of the heap for malloc in kernels, if this reading showed it */
} gt_driver_usage_change;

typedef struct gt_driver_usage gt_driver_usage;

/* `chained`: the trace has readings with a cause. Without any, those on a timer stand in. */
gt_driver_usage *gt_driver_usage_new(const gt_live *live, bool chained);
void gt_driver_usage_free(gt_driver_usage *driver);

/* The driver may hold a released block until `settled_ns`, when the call that frees it ends. In all
 * three, the moment counts toward the peak if `observed`. */
void gt_driver_usage_count(gt_driver_usage *driver, const gt_block *block, gt_block_change change,
                           int64_t time_ns, int64_t settled_ns, bool observed);
gt_driver_usage_change gt_driver_usage_read(gt_driver_usage *driver, const gt_reading_row *reading,
                                            bool observed);
/* The process has set its heap's size. The driver takes the heap only when it loads a kernel that
 * calls malloc, where it would pass for code. */
void gt_driver_usage_expect_heap(gt_driver_usage *driver, int64_t process, int64_t device,
                                 int64_t bytes);
/* Lets the present usage count toward the peaks. */
void gt_driver_usage_observe(gt_driver_usage *driver, int64_t time_ns);
/* Call once, after the last reading. */
void gt_driver_usage_finish(gt_driver_usage *driver);

const gt_breakdown *gt_driver_usage_peak(const gt_driver_usage *driver, int64_t device);
/* What the driver holds for one process now; `bytes` is GT_NONE if no reading has told. */
gt_breakdown gt_driver_usage_now(const gt_driver_usage *driver, int64_t process, int64_t device);

#endif
