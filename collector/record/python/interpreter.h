/* Reads a CPython interpreter in another process, while it runs: its threads' frames, who holds the
 * GIL, and whether the cycle collector is at work. It only reads memory, and never stops the
 * process. What it reads may change under it, so every pointer and length is checked, and a stack
 * that does not hold together is reported as unread. One thread at a time may use it. */
#ifndef GT_RECORD_PYTHON_INTERPRETER_H
#define GT_RECORD_PYTHON_INTERPRETER_H

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "common/vector.h"

typedef struct gt_interpreter gt_interpreter;

/* Equal texts are the same pointer, in UTF-8. They last as long as the interpreter. */
typedef struct {
    const char *function, *file;
    int line;        /* 0 if it has none */
    uint64_t anchor; /* an address on the native stack, in the frame that evaluates it; or 0 */
    bool is_entry;   /* the outermost of those that one _PyEval_EvalFrameDefault evaluates */
} gt_interpreter_frame;

typedef GT_VECTOR(gt_interpreter_frame) gt_interpreter_frames;

/* Looks into a file that the process has mapped, whose offset 0 lies at `base`. Returns NULL if it
 * holds no interpreter. `problem` is then left empty, unless it holds one that cannot be read. */
gt_interpreter *gt_interpreter_open(pid_t pid, const char *path, uint64_t base, gt_error *problem);
void gt_interpreter_close(gt_interpreter *interpreter);

/* Reads what the next calls answer from. It is cheap enough to call before each round of samples.
 * False before the interpreter has started, and once it has shut down. */
bool gt_interpreter_refresh(gt_interpreter *interpreter);
/* Threads are named by the tid that the process itself sees. These give 0 for none. */
pid_t gt_interpreter_gil_holder(const gt_interpreter *interpreter);
pid_t gt_interpreter_collecting_thread(const gt_interpreter *interpreter);
/* Whether a thread that is blocked on the futex at this address waits for the GIL. */
bool gt_interpreter_is_gil(const gt_interpreter *interpreter, uint64_t futex);

/* Replaces `frames` with the thread's, innermost first; none if it runs no Python. False if they
 * changed too much while they were read. */
bool gt_interpreter_stack(gt_interpreter *interpreter, pid_t tid, gt_interpreter_frames *frames);

#endif
