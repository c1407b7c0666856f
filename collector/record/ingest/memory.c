#include "collector/record/ingest/memory.h"

#include "collector/record/ingest/devices.h"
#include "collector/record/ingest/launches.h"
#include "collector/record/ingest/names.h"
#include "collector/record/ingest/pools.h"

/* CUresults. */
enum {
    NOT_INITIALIZED = 3,
    INVALID_CONTEXT = 201,
    CONTEXT_IS_DESTROYED = 709,
};

gt_memory_kind gt_memory_kind_of(uint8_t wire_kind)
{
    _Static_assert((int)GT_WIRE_MEMORY_MANAGED == GT_MEMORY_MANAGED, "the kinds are equal");
    return wire_kind <= GT_WIRE_MEMORY_MANAGED ? (gt_memory_kind)wire_kind : GT_MEMORY_UNKNOWN;
}

static gt_memory_kind kind_of_allocation(const struct gt_wire_allocation *allocation)
{
    if (allocation->flags & GT_WIRE_REGISTERED)
        return GT_MEMORY_REGISTERED;
    if (allocation->memory != GT_WIRE_MEMORY_DEVICE)
        return gt_memory_kind_of(allocation->memory);
    if (allocation->flags & GT_WIRE_STREAM_ORDERED)
        return GT_MEMORY_STREAM_ORDERED;
    return allocation->flags & GT_WIRE_PHYSICAL ? GT_MEMORY_VIRTUAL : GT_MEMORY_DEVICE;
}

void gt_memory_allocate(gt_tracee *tracee, const struct gt_wire_allocation *allocation)
{
    /* The runtime tries once before it has a context, and then again. */
    if (allocation->result == NOT_INITIALIZED || allocation->result == INVALID_CONTEXT ||
        allocation->result == CONTEXT_IS_DESTROYED)
        return;
    uint64_t address =
        allocation->flags & GT_WIRE_PHYSICAL ? allocation->handle : allocation->address;
    gt_memory_event_row row = gt_memory_event_blank;
    row.time_ns = gt_tracee_time(tracee, allocation->time_ns);
    row.action = allocation->id ? GT_MEMORY_ALLOCATED : GT_MEMORY_REFUSED;
    row.kind = kind_of_allocation(allocation);
    row.process = tracee->process;
    row.thread = gt_names_thread(tracee, allocation->thread);
    row.device = gt_devices_device(tracee, allocation->device);
    row.context = gt_devices_context(tracee, allocation->context, -1, row.time_ns);
    row.address = allocation->id ? (int64_t)address : GT_NONE;
    row.bytes = allocation->bytes > INT64_MAX ? INT64_MAX : (int64_t)allocation->bytes;
    row.pool = gt_pools_of_allocation(tracee, allocation);
    row.stack = gt_names_stack(tracee, allocation->stack);
    if (allocation->id)
        *(gt_memory_event_row *)gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_ALLOCATION,
                                                  allocation->id, sizeof row) = row;
    gt_launches_wait(tracee,
                     (gt_waiting){.correlation = (int64_t)allocation->correlation, .event = row});
}

void gt_memory_release(gt_tracee *tracee, const struct gt_wire_release *release)
{
    const gt_memory_event_row *made =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_ALLOCATION, release->id, sizeof *made);
    if (made == NULL)
        return;
    gt_waiting freed = {.earliest_ns = gt_sum(made->time_ns, 1), .event = *made};
    freed.event.time_ns = gt_max(freed.earliest_ns, gt_tracee_time(tracee, release->time_ns));
    freed.event.action = GT_MEMORY_RELEASED;
    freed.event.thread = gt_names_thread(tracee, release->thread);
    freed.event.stack = gt_names_stack(tracee, release->stack);
    freed.correlation = release->with_context ? 0 : (int64_t)release->correlation;
    gt_checkpoint_remove(&tracee->checkpoint, GT_SAVED_ALLOCATION, release->id);
    gt_launches_wait(tracee, freed);
}
