/* What the driver charges the traced processes on each GPU, split by what caused it. Readings come
 * in a chain around the calls that take memory. Of each change, the allocations made meanwhile
 * explain a part, and the rest is booked to the kind of call; if there was none, it is unexplained.
 */
#ifndef GT_MEMORY_LEDGER_H
#define GT_MEMORY_LEDGER_H

#include "analyzer/memory/live.h"

typedef enum {
    GT_CHARGE_ALLOCATIONS,
    GT_CHARGE_WORKSPACES,
    GT_CHARGE_CONTEXT,
    GT_CHARGE_MODULES,
    GT_CHARGE_KERNEL_STACKS,
    GT_CHARGE_OBJECTS,
    GT_CHARGE_POOL_RESERVE,
    GT_CHARGE_ROUNDING,
    GT_CHARGE_TRACER,
    GT_CHARGE_UNEXPLAINED,
    GT_CHARGES,
} gt_charge;

/* One GPU at one moment. */
typedef struct {
    int64_t time_ns; /* GT_NONE if there is no such moment */
    int64_t bytes, parts[GT_CHARGES];
    int64_t free_bytes, others_bytes;
    bool projected; /* from the last reading and the allocations since */
    bool blind;     /* NVML did not name a process, so nothing can show as unexplained */
} gt_bill;

/* What changed for a reading's process on its GPU since the last one in the chain. */
typedef struct {
    int64_t bytes;     /* GT_NONE if the reading does not tell */
    int64_t own_bytes; /* of those, the program's allocations */
    int64_t tracer_bytes;
} gt_ledger_change;

typedef struct gt_ledger gt_ledger;

/* `chained`: the trace has readings with a cause. Without any, those on a timer stand in. */
gt_ledger *gt_ledger_new(const gt_live *live, bool chained);
void gt_ledger_free(gt_ledger *ledger);

/* The driver may hold a released block until `settled_ns`, when the call that frees it ends. In all
 * three, the moment counts toward the peak if `observed`. */
void gt_ledger_count(gt_ledger *ledger, const gt_block *block, gt_block_change change,
                     int64_t time_ns, int64_t settled_ns, bool observed);
gt_ledger_change gt_ledger_read(gt_ledger *ledger, const gt_reading_row *reading, bool observed);
/* Lets the present charges count toward the peaks. */
void gt_ledger_observe(gt_ledger *ledger, int64_t time_ns);
/* Call once, after the last reading. */
void gt_ledger_finish(gt_ledger *ledger);

const gt_bill *gt_ledger_peak(const gt_ledger *ledger, int64_t device);
/* What one process is charged now; `bytes` is GT_NONE if no reading has told. */
gt_bill gt_ledger_bill(const gt_ledger *ledger, int64_t process, int64_t device);

#endif
