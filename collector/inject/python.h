/* Reads the calling thread's Python frames straight from CPython's structures. The GIL is never
 * taken: a thread's own frames cannot change while it is in the tracer, and they keep their code
 * alive. */
#ifndef GT_COLLECTOR_INJECT_PYTHON_H
#define GT_COLLECTOR_INJECT_PYTHON_H

#include "collector/inject/base.h"

enum {
    GT_MAX_PYTHON_FRAMES = 192
};

struct gt_python_frame {
    struct gt_wire_frame frame;
    uintptr_t anchor; /* an address within the native frame that evaluates it, or 0 */
};

struct gt_python_stack {
    unsigned count;
    bool truncated;
    struct gt_python_frame frames[GT_MAX_PYTHON_FRAMES];
};

/* Looks for an interpreter in the process, unless one was found before. */
void gt_python_find(void);
/* A cheap hash of where this thread's frames stand, or 0 if it has none. */
uint64_t gt_python_hash(void);
void gt_python_walk(struct gt_python_stack *stack);

#endif
