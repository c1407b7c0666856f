/* Finds processes that slow each other down by sharing one GPU. A first reading of their traces
 * notes when each was active, and a second compares each one's kernels with and without the others.
 * Both take time in proportion to the operations, however many processes there are. */
#ifndef GT_PASSES_OVERLAP_SHARING_H
#define GT_PASSES_OVERLAP_SHARING_H

#include "analyzer/findings/finding.h"

/* When each process was active on one GPU, in a bounded number of time slices. */
typedef struct gt_occupancy gt_occupancy;

gt_occupancy *gt_occupancy_new(int64_t start_ns, int64_t end_ns);
void gt_occupancy_free(gt_occupancy *occupancy);

/* One process of one trace on that GPU. */
typedef struct gt_tenant gt_tenant;

/* `offset_ns` takes the trace's times to the occupancy's. Tenants of the same `party` are not each
 * other's neighbours. A tenant lasts as long as the occupancy, and may outlast its trace. */
gt_tenant *gt_tenant_new(gt_occupancy *occupancy, const gt_trace *trace, int64_t process,
                         int64_t device, int64_t offset_ns, int64_t party);

/* The first read. */
void gt_tenant_occupy(gt_tenant *tenant, const gt_trace *trace, const gt_gpu_op_row *op);
void gt_tenant_migrate(gt_tenant *tenant, const gt_migration_row *migration);

/* The second, in the order of the launches; `counts` is false outside --range. */
void gt_tenant_measure(gt_tenant *tenant, const gt_call_row *launch, const gt_gpu_op_row *op,
                       bool counts);
/* Adds an `interference` finding for each neighbour that cost it something. */
void gt_tenant_conclude(gt_tenant *tenant, gt_sites *sites, gt_findings *findings);

#endif
