#include "collector/record/ingest/events.h"

#include <string.h>

#include "collector/record/ingest/collectives.h"
#include "collector/record/ingest/devices.h"
#include "collector/record/ingest/launches.h"
#include "collector/record/ingest/memory.h"
#include "collector/record/ingest/names.h"
#include "collector/record/ingest/openacc.h"
#include "collector/record/ingest/pools.h"
#include "common/text.h"

enum {
    NOTABLE_COST_NS = 10000
};

typedef struct {
    gt_time_range_row row; /* `kind` is 0 until its beginning has been read */
    int64_t end_ns;
} range_entry;

static int64_t nonzero(uint64_t value)
{
    return value && value != (uint64_t)GT_NONE ? (int64_t)value : GT_NONE;
}

gt_call_row gt_events_call(gt_tracee *tracee, const struct gt_wire_call *call)
{
    gt_call_row row = gt_call_blank;
    row.start_ns = gt_tracee_time(tracee, call->start_ns);
    row.thread = gt_names_thread(tracee, call->thread);
    row.api = gt_names_api(tracee, call->name);
    row.depth = call->depth;
    row.flags = call->flags & GT_WIRE_CAPTURED ? GT_CALL_CAPTURED : 0;
    row.correlation = nonzero(call->correlation);
    row.overhead_ns = call->cost_ns;
    row.stack = gt_names_stack(tracee, call->stack);
    row.context = gt_devices_context(tracee, call->context, -1, row.start_ns);
    row.stream = gt_devices_stream(tracee, row.context, call->stream);
    row.object = nonzero(call->handle);
    row.bytes = nonzero(call->bytes);
    row.source = gt_memory_kind_of(call->source);
    row.target = gt_memory_kind_of(call->target);
    if (call->flags & GT_WIRE_POOL_MEMORY)
        row.target = GT_MEMORY_STREAM_ORDERED;
    /* A free of nothing is told from a free of an unknown size. */
    if (call->bytes == 0 && call->handle == 0 && call->stream == 0 &&
        gt_text_contains(gt_names_text(tracee, call->name), "Free"))
        row.object = row.bytes = 0;
    return row;
}

static void store_call(gt_tracee *tracee, const struct gt_wire_call *call)
{
    gt_call_row row = gt_events_call(tracee, call);
    row.duration_ns = gt_tracee_duration(tracee, call->start_ns, call->end_ns);
    row.result = call->result;
    gt_vector_push(&tracee->calls, row);
    if (call->inner_cost_ns < NOTABLE_COST_NS || row.duration_ns == GT_NONE)
        return;
    /* Only the sum is known. Most of it is the reading that follows the driver's work. */
    int64_t cost_ns = gt_min(call->inner_cost_ns, row.duration_ns);
    gt_overhead_row inner = {0, row.start_ns + row.duration_ns - cost_ns, cost_ns,
                             GT_OVERHEAD_TRACER, row.thread};
    gt_writer_add(tracee->writer, &gt_overhead_table, &inner);
}

static void store_op(gt_tracee *tracee, const struct gt_wire_gpu_op *op)
{
    gt_gpu_op_row row = gt_gpu_op_blank;
    row.kind = op->kind == GT_WIRE_KERNEL ? GT_OP_KERNEL
               : op->kind == GT_WIRE_COPY ? GT_OP_COPY
                                          : GT_OP_MEMSET;
    int64_t start_ns = gt_tracee_time(tracee, op->start_ns);
    row.start_ns = op->start_ns > 0 ? start_ns : GT_NONE;
    row.duration_ns = gt_tracee_duration(tracee, op->start_ns, op->end_ns);
    row.stream = gt_devices_stream(
        tracee, gt_devices_context(tracee, op->context, op->device, start_ns), op->stream);
    row.graph_node = nonzero(op->graph_node);
    if (op->kind == GT_WIRE_KERNEL) {
        gt_shape_row shape = {0,
                              op->grid[0],
                              op->grid[1],
                              op->grid[2],
                              op->block[0],
                              op->block[1],
                              op->block[2],
                              op->registers,
                              op->shared_bytes,
                              op->local_bytes};
        row.name = gt_names_kernel(tracee, op->name);
        row.shape = op->grid[0] ? gt_writer_shape(tracee->writer, &shape) : 0;
    } else {
        row.bytes = (int64_t)(op->bytes & INT64_MAX);
        row.source = gt_memory_kind_of(op->source);
        row.target = gt_memory_kind_of(op->target);
    }
    gt_launches_wait(
        tracee,
        (gt_waiting){.correlation = (int64_t)op->correlation, .kind = GT_WAITING_OP, .op = row});
}

static gt_time_range_row range_row(gt_tracee *tracee, const struct gt_wire_range *range)
{
    const char *domain = gt_names_text(tracee, range->domain);
    gt_time_range_row row = gt_time_range_blank;
    row.start_ns = gt_tracee_time(tracee, range->time_ns);
    row.thread = gt_names_thread(tracee, range->thread);
    if (range->event == GT_WIRE_MARK)
        row.kind =
            gt_text_equal(domain, GT_DOMAIN_CHECKPOINT) ? GT_RANGE_CHECKPOINT : GT_RANGE_MARK;
    else if (gt_text_equal(domain, GT_DOMAIN_OPENACC))
        row.kind = GT_RANGE_OPENACC;
    else
        row.kind = range->nested ? GT_RANGE_NVTX : GT_RANGE_START_END;
    row.stack = gt_names_stack(tracee, range->stack);
    row.name = row.kind == GT_RANGE_OPENACC ? gt_openacc_name(tracee, range->text, row.stack)
                                            : gt_writer_string(tracee->writer, range->text);
    row.domain = gt_writer_string(tracee->writer, domain);
    return row;
}

static void store_range(gt_tracee *tracee, const struct gt_wire_range *range)
{
    if (range->event == GT_WIRE_MARK) {
        gt_time_range_row mark = range_row(tracee, range);
        mark.duration_ns = 0;
        gt_writer_add(tracee->writer, &gt_time_range_table, &mark);
        return;
    }
    int64_t key = (int64_t)range->id;
    bool is_second =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_RANGE, key, sizeof(range_entry));
    range_entry *entry = gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_RANGE, key, sizeof *entry);
    if (range->event == GT_WIRE_RANGE_BEGIN)
        entry->row = range_row(tracee, range);
    else
        entry->end_ns = gt_tracee_time(tracee, range->time_ns);
    if (!is_second) {
        gt_vector_push(&tracee->new_ranges, key);
        return;
    }
    if (entry->row.kind != 0) {
        if (entry->end_ns >= entry->row.start_ns)
            entry->row.duration_ns = gt_sum(entry->end_ns, -gt_max(entry->row.start_ns, 0));
        else
            gt_writer_count(tracee->writer, "impossible", 1);
        gt_writer_add(tracee->writer, &gt_time_range_table, &entry->row);
    }
    gt_checkpoint_remove(&tracee->checkpoint, GT_SAVED_RANGE, key);
}

void gt_events_store_open_ranges(gt_tracee *tracee)
{
    for (size_t i = 0; i < tracee->new_ranges.count; i++) {
        int64_t key = tracee->new_ranges.items[i];
        const range_entry *found =
            gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_RANGE, key, sizeof *found);
        if (found == NULL || found->row.kind == 0)
            continue;
        range_entry *entry =
            gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_RANGE, key, sizeof *entry);
        entry->row.id = gt_writer_add(tracee->writer, &gt_time_range_table, &entry->row);
    }
    tracee->new_ranges.count = 0;
}

static gt_overhead_kind overhead_kind(const char *name)
{
    static const struct {
        const char *name;
        gt_overhead_kind kind;
    } kinds[] = {
        {"compiler", GT_OVERHEAD_COMPILER},       {"buffer-flush", GT_OVERHEAD_TRACER},
        {"instrumentation", GT_OVERHEAD_TRACER},  {"resource", GT_OVERHEAD_TRACER},
        {"buffer-request", GT_OVERHEAD_TRACER},   {"managed-init", GT_OVERHEAD_TRACER},
        {"module-load", GT_OVERHEAD_MODULE_LOAD}, {"lazy-load", GT_OVERHEAD_FUNCTION_LOAD},
        {"queue-full", GT_OVERHEAD_QUEUE_FULL},
    };
    for (size_t i = 0; i < GT_COUNT(kinds); i++)
        if (gt_text_equal(name, kinds[i].name))
            return kinds[i].kind;
    return GT_OVERHEAD_OTHER;
}

static void store_overhead(gt_tracee *tracee, const struct gt_wire_overhead *overhead)
{
    /* CUPTI also reports on its own threads and the tracer's, which delay no call. */
    if (overhead->thread && !gt_names_is_programs_thread(tracee, overhead->thread))
        return;
    gt_overhead_row row = {
        .start_ns = gt_tracee_time(tracee, overhead->start_ns),
        .duration_ns = gt_tracee_duration(tracee, overhead->start_ns, overhead->end_ns),
        .kind = overhead_kind(gt_names_text(tracee, overhead->name)),
        .thread = gt_names_thread(tracee, overhead->thread),
    };
    gt_writer_add(tracee->writer, &gt_overhead_table, &row);
}

static void store_managed(gt_tracee *tracee, const struct gt_wire_managed *managed)
{
    uint32_t kind = managed->kind;
    bool is_transfer =
        kind == GT_WIRE_TO_DEVICE || kind == GT_WIRE_TO_HOST || kind == GT_WIRE_TO_PEER;
    gt_migration_row row = gt_migration_blank;
    row.start_ns = gt_tracee_time(tracee, managed->start_ns);
    row.duration_ns = gt_tracee_duration(tracee, managed->start_ns, managed->end_ns);
    row.kind = kind;
    row.cause = is_transfer && managed->cause <= GT_CAUSE_ACCESS_COUNTERS ? managed->cause : 0;
    row.process = tracee->process;
    row.device = gt_devices_device(tracee, managed->device);
    row.address = nonzero(managed->address);
    if (kind == GT_WIRE_CPU_FAULT || kind == GT_WIRE_GPU_FAULT)
        row.faults = nonzero(managed->value);
    else if (kind != GT_WIRE_THROTTLING)
        row.bytes = nonzero(managed->value);
    row.stack = gt_names_stack(tracee, managed->stack);
    gt_writer_add(tracee->writer, &gt_migration_table, &row);
}

static void store_advice(gt_tracee *tracee, const struct gt_wire_advice *advice)
{
    gt_migration_row row = gt_migration_blank;
    row.start_ns = gt_tracee_time(tracee, advice->time_ns);
    row.kind = GT_MIGRATION_REQUEST;
    row.cause = advice->advice ? GT_CAUSE_ADVICE + (int64_t)advice->advice : GT_CAUSE_PREFETCH;
    row.process = tracee->process;
    row.device = gt_devices_device(tracee, advice->device);
    row.address = nonzero(advice->address);
    row.bytes = nonzero(advice->bytes);
    gt_writer_add(tracee->writer, &gt_migration_table, &row);
}

void gt_events_store(gt_tracee *tracee, const struct gt_wire_head *record)
{
    const void *body = record;
    switch (record->type) {
    case GT_WIRE_CALL:
        store_call(tracee, body);
        break;
    case GT_WIRE_GPU_OP:
        store_op(tracee, body);
        break;
    case GT_WIRE_RANGE:
        store_range(tracee, body);
        break;
    case GT_WIRE_COLLECTIVE:
        gt_collectives_store(tracee, body);
        break;
    case GT_WIRE_OVERHEAD:
        store_overhead(tracee, body);
        break;
    case GT_WIRE_ADVICE:
        store_advice(tracee, body);
        break;
    case GT_WIRE_MANAGED:
        store_managed(tracee, body);
        break;
    case GT_WIRE_ALLOCATION:
        gt_memory_allocate(tracee, body);
        break;
    case GT_WIRE_RELEASE:
        gt_memory_release(tracee, body);
        break;
    default:
        gt_pools_store(tracee, record);
    }
}
