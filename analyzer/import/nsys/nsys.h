/* What the files of the Nsight Systems importer share. nsys.c reads CUDA's events, samples.c what
 * the host's threads did, frames.c the frames of both, and target.c the description of the machine,
 * its processes and their streams. */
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

/* NULL if no record has named it. */
static inline gt_thread_row *gt_nsys_find_thread(gt_catalog *catalog, int64_t global_id)
{
    const gt_process_row *process =
        gt_catalog_find_process(catalog, gt_nsys_process_key(global_id));
    return process ? gt_catalog_find_thread(catalog, process->id, gt_nsys_low_id(global_id)) : NULL;
}

/* Completes `frame` from the scan's row, and returns its id. */
int64_t gt_nsys_frame(gt_scan *scan, gt_frame_row *frame, const char *symbol_column,
                      bool unresolved);
/* For a row of a table of call chains; 0 if it is no frame. */
int64_t gt_nsys_chain_frame(gt_scan *scan);
/* After the calls have been read. */
void gt_nsys_read_samples(gt_foreign *file);

/* Before any record is read. */
void gt_nsys_map_gpus(gt_nsys *nsys);
int64_t gt_nsys_device(gt_dialect *dialect, int64_t process, int64_t ordinal);
/* After all have been. */
void gt_nsys_describe(gt_nsys *nsys);

#endif
