/* Makes a sample's stack from its native and its Python frames. As for calls, Python frames take
 * the place of the native frame that evaluates them. What would only make equal samples differ is
 * left out: the interpreter's own frames, and all inside the first frame of CUDA. */
#ifndef GT_RECORD_SAMPLING_STACK_MERGE_H
#define GT_RECORD_SAMPLING_STACK_MERGE_H

#include "collector/record/sampling/batch.h"
#include "collector/record/sampling/python_process.h"
#include "collector/record/sampling/unwinder.h"

typedef struct {
    const gt_unwound_frame *native;
    size_t native_count;
    bool is_mid_flight; /* as in gt_sampled_stack */
    const gt_interpreter_frames *python_frames;
    gt_python_process *python;
} gt_stack_parts;

/* A zeroed one is ready. */
typedef struct {
    gt_intern texts; /* of all Python frames */
    GT_VECTOR(gt_sampled_frame) frames;
} gt_stack_merger;

/* Returns a reference, to `previous` if that is equal; NULL if there are no frames. Native frames
 * that do not fit the Python ones are of another moment, and are left out. */
gt_sampled_stack *gt_stack_merge(gt_stack_merger *merger, const gt_stack_parts *parts,
                                 gt_sampled_stack *previous);
void gt_stack_merger_free(gt_stack_merger *merger);

/* The outermost native frame that is CUDA's, counted from 1; 0 if there is none. */
size_t gt_stack_cuda_frame(const gt_unwound_frame *native, size_t count);

#endif
