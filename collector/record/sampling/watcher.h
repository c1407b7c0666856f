/* The thread that keeps time and takes the samples. It does nothing slow: names, lines and rows are
 * left to whoever collects its batches. */
#ifndef GT_RECORD_SAMPLING_WATCHER_H
#define GT_RECORD_SAMPLING_WATCHER_H

#include "collector/record/sampling/batch.h"
#include "collector/record/sampling/methods.h"

typedef struct gt_watcher gt_watcher;

/* A thread that calls CUDA: its process as the recorder sees it, and the tid that it sees itself.
 * A tid of 0 is the process's main thread. */
typedef struct {
    pid_t pid, own_tid;
} gt_cuda_caller;

typedef struct {
    int64_t from_ns; /* monotonic; no samples are taken before */
    bool is_paused;
    bool is_light;   /* all threads are sampled slowly */
    double pressure; /* from the size of the trace */
} gt_watcher_orders;

/* `program` waits to exec. */
gt_watcher *gt_watcher_new(pid_t program, const gt_methods *methods, gt_watcher_orders orders);
/* Call it once the program has been released. */
bool gt_watcher_start(gt_watcher *watcher);
void gt_watcher_add_caller(gt_watcher *watcher, gt_cuda_caller caller);
/* Adds what has been sampled since the last time to `batch`. */
void gt_watcher_exchange(gt_watcher *watcher, gt_watcher_orders orders, gt_sample_batch *batch);
/* Ends the sampling. One more exchange gets the rest. */
void gt_watcher_stop(gt_watcher *watcher);
/* Its stacks' frames are void afterwards. */
void gt_watcher_free(gt_watcher *watcher);

#endif
