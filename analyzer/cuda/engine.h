/* An engine is a part of a GPU that operations compete for: the multiprocessors, or the copy engine
 * of one direction. This module estimates how much of an engine an operation needs (gt_demands),
 * and keeps the times at which an engine is taken (gt_bookings). */
#ifndef GT_CUDA_ENGINE_H
#define GT_CUDA_ENGINE_H

#include "analyzer/attribution/options.h"
#include "store/trace.h"

typedef enum {
    GT_ENGINE_NONE,
    GT_ENGINE_COMPUTE,
    GT_ENGINE_UPLOAD,
    GT_ENGINE_DOWNLOAD,
    GT_ENGINES,
} gt_engine;

/* The share of an operation that fills its engine. */
#define GT_WHOLE_ENGINE 1024

typedef struct {
    gt_engine engine;
    int share;
    bool guessed;    /* the trace lacks the kernel's shape or the size of the GPU */
    bool collective; /* it waits for other ranks */
} gt_demand;

/* The name may be NULL. */
bool gt_kernel_is_collective(const char *name, const gt_options *options);

typedef struct gt_demands gt_demands;

gt_demands *gt_demands_new(const gt_trace *trace, const gt_options *options);
void gt_demands_free(gt_demands *demands);
gt_demand gt_demands_of(gt_demands *demands, const gt_gpu_op_row *op);

/* From this size on, a copy's time is that of moving its bytes. */
#define GT_LARGE_COPY_BYTES (1 << 20)

static inline bool gt_op_gains_from_pinning(const gt_gpu_op_row *op)
{
    return op->bytes >= GT_LARGE_COPY_BYTES &&
           (op->source == GT_MEMORY_PAGEABLE || op->target == GT_MEMORY_PAGEABLE);
}

/* What a pinned copy reaches over the PCIe link that such a GPU is built for. */
double gt_engine_link_ns_per_byte(const gt_device_row *gpu);

/* When an engine is taken. An operation with half of it for 100 us books all of it for 50. Only
 * the latest stretches are kept. A zeroed one is free at all times. */
typedef struct {
    int count;
    struct gt_booking {
        int64_t start_ns, end_ns;
        int share; /* of the largest operation in it */
    } items[64];
} gt_bookings;

/* The first moment from `time_ns` on at which an operation of this share can start. */
int64_t gt_bookings_admit(const gt_bookings *bookings, int64_t time_ns, int share);
/* How much of the stretch is free. */
int64_t gt_bookings_room(const gt_bookings *bookings, int64_t start_ns, int64_t end_ns);
/* Takes the first `work_ns` of free time from `start_ns` on, and returns when that ends. */
int64_t gt_bookings_take(gt_bookings *bookings, int64_t start_ns, int64_t work_ns, int share);

#endif
