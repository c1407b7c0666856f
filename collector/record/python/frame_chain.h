/* Reads the linked frames of one Python thread while it runs. The chain is copied twice, and only
 * the outer part on which both copies agree is kept. A call that ends between the copies, about a
 * microsecond apart, thus counts as its caller's line, and never appears under the wrong one. */
#ifndef GT_RECORD_PYTHON_FRAME_CHAIN_H
#define GT_RECORD_PYTHON_FRAME_CHAIN_H

#include "collector/record/python/remote.h"
#include "schemas/python_layout.h"

typedef struct {
    uint64_t address, code;
    uint64_t position; /* the instruction's address; in 3.10 its number */
    uint32_t copy;     /* of the bytecode, in a free-threaded build */
    uint64_t anchor;   /* as in gt_interpreter_frame */
    bool is_entry;
    bool has_left;  /* it has returned or yielded, as far as the version tells */
    bool is_on_top; /* it has no callee, unless that is an entry */
} gt_frame_link;

/* Outermost first. */
typedef GT_VECTOR(gt_frame_link) gt_frame_chain;

typedef struct {
    const gt_python_layout *layout;
    gt_snapshot first, second;
    gt_frame_chain other;
    gt_remote_blocks cframes;
} gt_chain_reader;

gt_chain_reader gt_chain_reader_make(pid_t pid, const gt_python_layout *layout);
void gt_chain_reader_free(gt_chain_reader *reader);

/* `state` is the address of the thread's state. `pages` are where its frames lay last time, and
 * are brought up to date. False if the chain does not hold together. */
bool gt_frame_chain_read(gt_chain_reader *reader, uint64_t state, gt_remote_blocks *pages,
                         gt_frame_chain *chain);
/* Copies the chain once more, and cuts off the frames that have ended since it was read. */
bool gt_frame_chain_confirm(gt_chain_reader *reader, uint64_t state, const gt_remote_blocks *pages,
                            gt_frame_chain *chain);

#endif
