/* Reads the tables of CUPTI activity records that Nsight Systems and nvprof both write, under
 * much the same names. Both importers use it. */
#ifndef GT_IMPORT_ACTIVITY_H
#define GT_IMPORT_ACTIVITY_H

#include "analyzer/import/scan.h"

#define GT_ACTIVITY(name) "CUPTI_ACTIVITY_KIND_" name

/* Where the two differ. Each function reads the scan's row. */
typedef struct gt_dialect gt_dialect;
struct gt_dialect {
    gt_foreign file;
    int64_t (*process)(gt_dialect *dialect, gt_scan *scan); /* of a GPU record; may be 0 */
    int64_t (*device)(gt_dialect *dialect, int64_t process, int64_t ordinal);
    int64_t (*openacc_thread)(gt_dialect *dialect, gt_scan *scan);
    int64_t first_memory_kind; /* the number for pageable memory */
};

gt_call_link gt_activity_link(gt_dialect *dialect, gt_scan *scan);
/* From deviceId and contextId. */
int64_t gt_activity_context(gt_dialect *dialect, gt_scan *scan, int64_t process);
gt_memory_kind gt_activity_memory_kind(const gt_dialect *dialect, int64_t number);
gt_stream_kind gt_activity_stream_kind(int64_t flag);
/* From memoryOperationType, address and bytes; the caller adds the time and kind. */
gt_memory_event_row gt_activity_memory_event(gt_dialect *dialect, gt_scan *scan);

/* Opens a table of GPU operations, and notes the columns that it lacks. */
bool gt_activity_open_ops(gt_dialect *dialect, gt_scan *scan, const char *table,
                          const char *contents);
/* Fills in the row's times and stream, and stages it. */
void gt_activity_add_op(gt_dialect *dialect, gt_scan *scan, gt_gpu_op_row *op);
void gt_activity_add_copy(gt_dialect *dialect, gt_scan *scan);
void gt_activity_read_kernels(gt_dialect *dialect, const char *table, const char *name_column);
void gt_activity_read_memsets(gt_dialect *dialect, const char *kind_column);
/* The streams and events that synchronizing calls and event records name. */
void gt_activity_read_waits(gt_dialect *dialect, const char *event_column);
void gt_activity_read_openacc(gt_dialect *dialect);

/* A GPU's properties, by CUPTI's names for them. */
void gt_activity_describe_device(gt_scan *scan, gt_device_row *device);
int64_t gt_activity_capability(int64_t major, int64_t minor);
int64_t gt_activity_threads(int64_t warps);

#endif
