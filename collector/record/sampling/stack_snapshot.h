/* A thread's registers and the top of its stack at one moment: where unwinding starts. */
#ifndef GT_RECORD_SAMPLING_STACK_SNAPSHOT_H
#define GT_RECORD_SAMPLING_STACK_SNAPSHOT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __x86_64__
#define GT_CAN_UNWIND 1
#else
#define GT_CAN_UNWIND 0
#endif

/* The registers through which compilers find a frame. */
typedef enum {
    GT_REGISTER_BP,
    GT_REGISTER_BX,
    GT_REGISTER_PC,
    GT_REGISTER_SP,
    GT_REGISTER_COUNT,
} gt_register;

enum {
    /* Two of perf's records of this much stack fit in its ring. */
    GT_SNAPSHOT_BYTES = (16 << 10) - 256
};

typedef struct {
    uint64_t registers[GT_REGISTER_COUNT]; /* 0 where not known */
    size_t size;                           /* of the copy, which starts at the stack pointer */
    unsigned char stack[GT_SNAPSHOT_BYTES];
} gt_stack_snapshot;

#endif
