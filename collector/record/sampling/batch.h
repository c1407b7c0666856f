/* What the sampling thread hands to the thread that writes the trace. Times are monotonic. */
#ifndef GT_RECORD_SAMPLING_BATCH_H
#define GT_RECORD_SAMPLING_BATCH_H

#include <stdatomic.h>

#include "collector/record/sampling/binary.h"
#include "common/error.h"
#include "rows.h"

/* Its pointers last until sampling is over, and equal texts are the same pointer. */
typedef struct {
    const gt_binary *binary;     /* NULL for a Python frame */
    const char *function, *file; /* a Python frame's */
    int64_t place;               /* the address in the binary, or the line */
    int64_t is_program;          /* the binary is the process's executable */
} gt_sampled_frame;

/* Shared by counting references. Only `id` ever changes, and only the writer uses it. */
typedef struct {
    atomic_int references;
    int64_t id;         /* in the trace; 0 until it is stored */
    bool is_mid_flight; /* the innermost frame is wherever the thread happened to be */
    size_t count;
    gt_sampled_frame frames[]; /* innermost first */
} gt_sampled_stack;

/* Both take NULL. */
gt_sampled_stack *gt_sampled_stack_share(gt_sampled_stack *stack);
void gt_sampled_stack_release(gt_sampled_stack *stack);

/* What a thread was seen to do. */
typedef struct {
    int state;               /* a gt_thread_state, or 0 if it could not be told */
    gt_sampled_stack *stack; /* owns a reference; may be NULL */
    const char *system_call; /* static */
    int64_t holder;
} gt_activity;

typedef struct {
    int64_t thread, start_ns, end_ns;
    gt_activity activity;
} gt_activity_span;

/* A row that is new or has changed. Its `name` is not set: the text is beside it. */
typedef struct {
    gt_host_process_row row;
    char name[64];
} gt_process_news;

typedef struct {
    gt_host_thread_row row;
    char name[64];
} gt_thread_news;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_process_news) processes;
    GT_VECTOR(gt_thread_news) threads;
    GT_VECTOR(gt_activity_span) spans; /* in time order for each thread */
    GT_VECTOR(char *) problems;        /* each as for gt_warn */
} gt_sample_batch;

/* Adds all of `from` to `to`, and leaves it empty. */
void gt_sample_batch_move(gt_sample_batch *to, gt_sample_batch *from);
/* Leaves it empty. */
void gt_sample_batch_free(gt_sample_batch *batch);

#endif
