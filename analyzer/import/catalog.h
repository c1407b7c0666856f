/* Collects the processes, threads, GPUs, contexts, streams and pools that a foreign trace's
 * records name. Profilers describe the whole machine, so a row is made only when a record refers
 * to it, and the importer fills in its details afterwards. Row N of each vector has id N + 1. */
#ifndef GT_IMPORT_CATALOG_H
#define GT_IMPORT_CATALOG_H

#include "common/intern.h"
#include "store/writer.h"

typedef struct {
    GT_VECTOR(gt_process_row) processes;
    GT_VECTOR(gt_thread_row) threads;
    GT_VECTOR(gt_device_row) devices;
    GT_VECTOR(gt_context_row) contexts;
    GT_VECTOR(gt_stream_row) streams;
    GT_VECTOR(gt_pool_row) pools;
    gt_map process_ids, thread_ids, device_ids, context_ids, stream_ids, pool_ids;
    gt_intern text; /* keep the rows' strings here */
} gt_catalog;

/* A `key` is whatever tells one from another in the source. Each of these finds or makes one. */
int64_t gt_catalog_process(gt_catalog *catalog, int64_t key, int64_t pid);
int64_t gt_catalog_thread(gt_catalog *catalog, int64_t process, int64_t key, int64_t tid);
/* Two processes can know different GPUs by one ordinal; the later then gets a free one. */
int64_t gt_catalog_device(gt_catalog *catalog, int64_t key, int64_t ordinal);
/* `process` is 0 where GPU records do not name theirs, and `device` may be. */
int64_t gt_catalog_context(gt_catalog *catalog, int64_t process, int64_t number, int64_t device);
int64_t gt_catalog_stream(gt_catalog *catalog, int64_t context, int64_t number);
int64_t gt_catalog_pool(gt_catalog *catalog, int64_t process, int64_t device, gt_pool_kind kind,
                        int64_t key);

/* These make nothing, and return NULL for what no record has named. */
gt_process_row *gt_catalog_find_process(gt_catalog *catalog, int64_t key);
gt_thread_row *gt_catalog_find_thread(gt_catalog *catalog, int64_t process, int64_t key);
gt_device_row *gt_catalog_find_device(gt_catalog *catalog, int64_t key);
gt_context_row *gt_catalog_find_context(gt_catalog *catalog, int64_t process, int64_t number);
gt_stream_row *gt_catalog_find_stream(gt_catalog *catalog, int64_t context, int64_t number);

/* The id of the GPU that a stream is on, or 0. */
int64_t gt_catalog_stream_device(const gt_catalog *catalog, int64_t stream);

void gt_catalog_write(gt_catalog *catalog, gt_writer *writer);
/* Writes only its processes and threads, as those that were sampled. */
void gt_catalog_write_sampled(const gt_catalog *catalog, gt_writer *writer);
void gt_catalog_free(gt_catalog *catalog);

#endif
