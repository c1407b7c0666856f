#include "collector/inject/managed.h"

#include "collector/inject/activity.h"
#include "collector/inject/cupti.h"
#include "collector/inject/shared.h"
#include "collector/inject/stack.h"
#include "collector/inject/window.h"

#include <stdlib.h>
#include <string.h>

#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

_Static_assert((int)COUNTER(BYTES_TRANSFER_HTOD) == GT_WIRE_TO_DEVICE &&
                   (int)COUNTER(GPU_PAGE_FAULT) == GT_WIRE_GPU_FAULT &&
                   (int)COUNTER(BYTES_TRANSFER_DTOD) == GT_WIRE_TO_PEER,
               "the wire numbers counters as CUPTI does");

static bool asked;
static atomic_bool settled;

void gt_managed_configure(void)
{
    const char *setting = getenv(GT_ENV_MANAGED);
    asked = setting && strcmp(setting, "1") == 0;
    settled = setting && strcmp(setting, "0") == 0;
}

static CUptiResult configure(unsigned count)
{
    CUpti_ActivityUnifiedMemoryCounterConfig counters[GT_WIRE_TO_PEER];
    for (unsigned i = 0; i < count; i++)
        counters[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE,
            .kind = (CUpti_ActivityUnifiedMemoryCounterKind)(i + 1),
            .enable = 1,
        };
    return gt_cupti.ActivityConfigureUnifiedMemoryCounter(counters, count);
}

void gt_managed_start(bool only_if_asked)
{
    if ((only_if_asked && !asked) || !gt_activity_is_ready() || atomic_exchange(&settled, true))
        return;
    /* Not every GPU has the counters that come after migrations and faults. */
    CUptiResult result = configure(GT_WIRE_TO_PEER);
    if (result != CUPTI_SUCCESS)
        result = configure(GT_WIRE_GPU_FAULT);
    if (result == CUPTI_SUCCESS)
        result = gt_cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    if (result == CUPTI_SUCCESS)
        gt_spool->flags |= GT_WIRE_MANAGED_ON;
    else
        gt_inject_note("managed",
                       "Unified-memory counters are not available here (%s), so migrations and "
                       "faults were not recorded. Everything else was.",
                       gt_cupti_error(result));
}

static int device_involved(const CUpti_ActivityUnifiedMemoryCounter2 *counter)
{
    switch (counter->counterKind) {
    case COUNTER(BYTES_TRANSFER_HTOD):
    case COUNTER(BYTES_TRANSFER_DTOD):
        return (int)counter->dstId;
    case COUNTER(BYTES_TRANSFER_DTOH):
    case COUNTER(GPU_PAGE_FAULT):
        return (int)counter->srcId;
    case COUNTER(THRASHING): /* a mask of devices */
        return __builtin_ffs((int)counter->srcId) - 1;
    case COUNTER(THROTTLING):
        return counter->flags & 1 ? -1 : (int)counter->srcId;
    default:
        return -1;
    }
}

void gt_managed_write(struct gt_lane_writer *writer, const void *record, int64_t clock_offset_ns)
{
    const CUpti_ActivityUnifiedMemoryCounter2 *counter = record;
    uint32_t kind = counter->counterKind;
    if (kind < GT_WIRE_TO_DEVICE || kind > GT_WIRE_TO_PEER)
        return;
    if (!counter->start) {
        gt_spool_count(GT_WIRE_UNTIMED, 1);
        return;
    }
    bool instant = kind == GT_WIRE_CPU_FAULT || kind == GT_WIRE_THRASHING ||
                   kind == GT_WIRE_REMOTE_MAP || counter->end < counter->start;
    struct gt_wire_managed managed = {
        .kind = kind,
        .start_ns = (int64_t)counter->start + clock_offset_ns,
        .end_ns = (int64_t)(instant ? counter->start : counter->end) + clock_offset_ns,
        .address = counter->address,
        .value = counter->value,
        .device = device_involved(counter),
        .cause = counter->flags,
    };
    if (!gt_window_covers(managed.start_ns))
        return;
    if (kind == GT_WIRE_CPU_FAULT) { /* CUPTI's value is the instruction. */
        managed.stack = counter->value ? gt_stack_of_instruction(counter->value) : 0;
        managed.value = 1;
    }
    gt_spool_write(writer, GT_WIRE_MANAGED, &managed, sizeof managed, NULL);
}
