/* How to get from a frame to its caller's on x86-64. libdw reads the call frame information; this
 * keeps its answers in a form that is quick to apply. */
#ifndef GT_RECORD_SAMPLING_FRAME_RULES_H
#define GT_RECORD_SAMPLING_FRAME_RULES_H

#include "collector/record/sampling/binary.h"
#include "collector/record/sampling/stack_snapshot.h"

/* What an address is counted from, besides a gt_register. */
enum {
    GT_FROM_FRAME = GT_REGISTER_COUNT, /* the frame's address: the caller's stack pointer */
    GT_FROM_NOWHERE,                   /* it cannot be found */
    GT_NOT_SAVED,                      /* the register still has the caller's value */
};

typedef struct {
    int32_t from, offset;
} gt_frame_place;

typedef struct {
    gt_frame_place frame;
    bool frame_is_stored; /* that place holds the frame's address */
    bool is_signal;       /* the caller was interrupted, and made no call */
    bool ends_call;       /* the address is the last byte of a call instruction */
    gt_frame_place saved[GT_REGISTER_SP];
    int32_t pushed_bytes; /* by saving registers, below the saved frame pointer */
} gt_frame_rule;

/* What the start of a function that keeps a frame pointer shows. */
typedef struct {
    uint64_t address;       /* of its `mov rbp, rsp`; 0 if that was not found */
    int32_t reserved_bytes; /* that it then takes from the stack for variables */
} gt_prologue;

/* A zeroed one is empty. Its memory is bounded. */
typedef struct {
    gt_map rules, prologues;
} gt_frame_rules;

gt_frame_rule gt_frame_rules_at(gt_frame_rules *rules, const gt_binary *binary, uint64_t address);
gt_prologue gt_frame_rules_prologue(gt_frame_rules *rules, const gt_binary *binary,
                                    uint64_t address);
void gt_frame_rules_free(gt_frame_rules *rules);

/* Where the call that ends at this address goes; 0 unless the instruction itself says so. */
uint64_t gt_frame_rules_call_target(const gt_binary *binary, uint64_t address);

#endif
