/* Walks a native stack of another process, from a snapshot. What the snapshot lacks is read from
 * the thread's stack as it is now, so each caller must be seen to have made a call. */
#ifndef GT_RECORD_SAMPLING_UNWINDER_H
#define GT_RECORD_SAMPLING_UNWINDER_H

#include "collector/record/sampling/address_space.h"
#include "collector/record/sampling/frame_rules.h"

typedef struct {
    const gt_binary *binary;
    uint64_t address; /* in the binary; a caller's is the last byte of its call */
    bool is_program;
    uint64_t low, high; /* its part of the stack; `high` is 0 if the walk could not go on */
} gt_unwound_frame;

enum {
    GT_STACK_CHUNK_BYTES = 8 << 10
};

/* A zeroed one is ready. */
typedef struct {
    GT_VECTOR(gt_unwound_frame) frames; /* innermost first */
    gt_frame_rules rules;
    /* Of the walk in hand. */
    gt_address_space *space;
    const gt_stack_snapshot *snapshot;
    uint64_t stack_end, chunk_start, chunk_size;
    unsigned char chunk[GT_STACK_CHUNK_BYTES];
} gt_unwinder;

/* Sets `frames` to as many as can be told. */
void gt_unwinder_walk(gt_unwinder *unwinder, gt_address_space *space,
                      const gt_stack_snapshot *snapshot);
void gt_unwinder_free(gt_unwinder *unwinder);

#endif
