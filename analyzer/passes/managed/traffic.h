/* Adds up the page migrations and faults behind one finding about managed memory, and writes that
 * finding's title, details and fix. */
#ifndef GT_PASSES_MANAGED_TRAFFIC_H
#define GT_PASSES_MANAGED_TRAFFIC_H

#include "analyzer/run/run.h"

typedef enum {
    GT_TRAFFIC_TO_DEVICE,
    GT_TRAFFIC_TO_HOST,
    GT_TRAFFIC_BETWEEN_DEVICES,
    GT_TRAFFIC_EVICTION,
    GT_TRAFFIC_THRASHING,
    GT_TRAFFIC_TYPES,
} gt_traffic_type;

/* The GPU operation or the host code that touched the memory. Zeroed if it is not known. */
typedef struct {
    bool on_host;
    int64_t kind, name;  /* of the operation */
    const gt_site *site; /* of its launch, or of the host's fault */
    const char *after;   /* the host's last call before it, where the fault has no stack */
    bool among_others;   /* other operations were running too */
} gt_toucher;

typedef struct {
    gt_finding *finding;
    gt_traffic_type type;
    bool has_allocation;
    int64_t allocation_address, allocation_bytes; /* of the last */
    int64_t bytes, transfers, faults;
    int64_t lost_ns, lost_until_ns;
    int64_t evicted_bytes, thrashing_bytes;
    int64_t pages, most_moves, busiest_page, driver_alarms, throttled_ns; /* for thrashing */
    bool prefetches; /* the process had made a prefetch call by then */
    gt_map touchers, extents;
} gt_traffic;

gt_traffic *gt_traffic_new(gt_finding *finding, gt_traffic_type traffic);
void gt_traffic_free(gt_traffic *tally);

/* Stretches come in the order of their starts, and what overlaps counts once. */
void gt_traffic_lose(gt_traffic *tally, int64_t start_ns, int64_t duration_ns);
void gt_traffic_touch(gt_traffic *tally, const gt_toucher *toucher, int64_t bytes);
void gt_traffic_cover(gt_traffic *tally, int64_t address, int64_t bytes);
/* Fills in the finding. */
void gt_traffic_describe(gt_traffic *tally, gt_run *run);

#endif
