/* The state that the two files of the Nsight Systems importer share. nsys.c reads the events;
 * target.c reads the description of the machine, its processes and their streams. */
#ifndef GT_IMPORT_NSYS_NSYS_H
#define GT_IMPORT_NSYS_NSYS_H

#include "analyzer/import/activity.h"

typedef struct {
    gt_dialect dialect; /* first, so that a dialect's pointer is also this one's */
    gt_map gpus;        /* from a pid, or GT_NONE for any, and a CUDA ordinal to the GPU's id */
    gt_map stacks;      /* from a callchain's id */
} gt_nsys;

/* A global id holds the machine, a 24-bit pid and a 24-bit tid. */
static inline int64_t gt_nsys_process_key(int64_t global_id)
{
    return global_id >> 24;
}

static inline int64_t gt_nsys_low_id(int64_t key)
{
    return key & 0xffffff;
}

/* Before any record is read. */
void gt_nsys_map_gpus(gt_nsys *nsys);
int64_t gt_nsys_device(gt_dialect *dialect, int64_t process, int64_t ordinal);
/* After all have been. */
void gt_nsys_describe(gt_nsys *nsys);

#endif
