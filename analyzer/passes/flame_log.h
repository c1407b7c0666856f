/* Writes stretches of time, each with the stack that it belongs to, into the tables of
 * schemas/flame.sql. analyzer/flame/ reads them. Memory follows the distinct stacks. */
#ifndef GT_PASSES_FLAME_LOG_H
#define GT_PASSES_FLAME_LOG_H

#include "analyzer/run/run.h"

typedef enum {
    GT_FLAME_LOG_WORK,
    GT_FLAME_LOG_IDLE,
    /* These two are for tables, and their paths have no parents. */
    GT_FLAME_LOG_LINES, /* GPU work; a path's `line` is the id of a gpu_line */
    GT_FLAME_LOG_CALLS,
} gt_flame_log_id;

/* What a frame of a flame graph stands for. */
typedef enum {
    GT_FLAME_GROUP, /* the root, a GPU, a process or a thread */
    GT_FLAME_CAUSE, /* a row of the budget, a kind of wait or a thread's state */
    GT_FLAME_RANGE, /* an NVTX range or an operator */
    GT_FLAME_USER,  /* the user's code */
    GT_FLAME_LIBRARY,
    GT_FLAME_KERNEL,
    GT_FLAME_COPY, /* or a memset */
    GT_FLAME_PARTS,
} gt_flame_part;

typedef struct gt_flame_log gt_flame_log;

gt_flame_log *gt_flame_log_new(gt_run *run, gt_flame_log_id id);
void gt_flame_log_free(gt_flame_log *log);

/* The number of the path below `parent` (0 for the root) that the caller knows by `key`. If it is
 * new, `added` is set to its row, for the caller to name, and otherwise to NULL. A name must last
 * until the log is finished. */
int64_t gt_flame_log_path(gt_flame_log *log, int64_t parent, gt_flame_part part, int64_t key,
                          gt_flame_path_row **added);
/* The path of a stack, which may be 0. Where it shows no code of the user's, as on a framework's
 * own thread, the site comes before it. `site` may be NULL. */
int64_t gt_flame_log_stack(gt_flame_log *log, int64_t parent, const gt_site *site, int64_t stack);
/* Valid until a path is added. */
gt_flame_path_row *gt_flame_log_row(gt_flame_log *log, int64_t path);

/* Stretches should come roughly in order of time. */
void gt_flame_log_add(gt_flame_log *log, int64_t path, gt_span span);
void gt_flame_log_finish(gt_flame_log *log);

#endif
