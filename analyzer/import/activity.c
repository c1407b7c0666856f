#include "analyzer/import/activity.h"

#include "common/alloc.h"

/* CUPTI's ids are 32 bits wide, and all ones where there is none. */
static int64_t valid_id(int64_t id)
{
    return id < 0 || id == UINT32_MAX ? GT_NONE : id;
}

gt_call_link gt_activity_link(gt_dialect *dialect, gt_scan *scan)
{
    int64_t correlation = gt_scan_number(scan, "correlationId");
    return (gt_call_link){dialect->process(dialect, scan),
                          correlation == GT_NONE ? 0 : correlation & UINT32_MAX};
}

int64_t gt_activity_context(gt_dialect *dialect, gt_scan *scan, int64_t process)
{
    int64_t ordinal = valid_id(gt_scan_number(scan, "deviceId"));
    int64_t device = ordinal == GT_NONE ? 0 : dialect->device(dialect, process, ordinal);
    return gt_catalog_context(&dialect->file.stage->catalog, process,
                              valid_id(gt_scan_number(scan, "contextId")), device);
}

gt_memory_kind gt_activity_memory_kind(const gt_dialect *dialect, int64_t number)
{
    int64_t first = dialect->first_memory_kind;
    if (number < first || number > first + GT_MEMORY_MANAGED_STATIC - GT_MEMORY_PAGEABLE)
        return GT_MEMORY_UNKNOWN;
    return (gt_memory_kind)(number - first + GT_MEMORY_PAGEABLE);
}

gt_stream_kind gt_activity_stream_kind(int64_t flag)
{
    static const gt_stream_kind kinds[] = {GT_STREAM_UNKNOWN, GT_STREAM_BLOCKING,
                                           GT_STREAM_NON_BLOCKING, GT_STREAM_LEGACY};
    return flag >= 0 && flag < (int64_t)GT_COUNT(kinds) ? kinds[flag] : GT_STREAM_UNKNOWN;
}

gt_memory_event_row gt_activity_memory_event(gt_dialect *dialect, gt_scan *scan)
{
    gt_memory_event_row event = gt_memory_event_blank;
    int64_t process = dialect->process(dialect, scan);
    int64_t ordinal = valid_id(gt_scan_number(scan, "deviceId"));
    event.process = process;
    event.device = ordinal == GT_NONE ? 0 : dialect->device(dialect, process, ordinal);
    /* A module's variables have context 0, which is none. */
    if (gt_scan_number(scan, "contextId") > 0)
        event.context = gt_activity_context(dialect, scan, process);
    event.address = gt_scan_number(scan, "address");
    event.bytes = gt_scan_number(scan, "bytes");
    event.bytes = event.bytes < 0 ? GT_NONE : event.bytes;
    return event;
}

bool gt_activity_open_ops(gt_dialect *dialect, gt_scan *scan, const char *table,
                          const char *contents)
{
    bool found = gt_scan_open(scan, &dialect->file, table, "start end", contents, NULL);
    gt_scan_expect(scan, "correlationId", "its GPU work is tied to no call");
    gt_scan_expect(scan, "streamId", "its GPU work counts as one stream's");
    gt_scan_expect(scan, "deviceId", "its GPU work counts as GPU 0's");
    return found;
}

void gt_activity_add_op(gt_dialect *dialect, gt_scan *scan, gt_gpu_op_row *op)
{
    gt_catalog *catalog = &dialect->file.stage->catalog;
    gt_call_link link = gt_activity_link(dialect, scan);
    int64_t context = gt_activity_context(dialect, scan, link.process);
    if (catalog->contexts.items[context - 1].device == 0) {
        int64_t device = dialect->device(dialect, link.process, 0);
        catalog->contexts.items[context - 1].device = device;
    }
    op->start_ns = gt_scan_number(scan, "start");
    op->duration_ns = gt_scan_duration(scan);
    op->stream = gt_catalog_stream(catalog, context, valid_id(gt_scan_number(scan, "streamId")));
    op->graph_node = gt_scan_number(scan, "graphNodeId");
    op->graph_node = op->graph_node == 0 ? GT_NONE : op->graph_node;
    gt_stage_op(dialect->file.stage, link, op);
}

void gt_activity_add_copy(gt_dialect *dialect, gt_scan *scan)
{
    /* By copyKind, for the sides whose memory kind is not given. */
    static const gt_memory_kind sides[][2] = {
        [1] = {GT_MEMORY_HOST, GT_MEMORY_DEVICE},  [2] = {GT_MEMORY_DEVICE, GT_MEMORY_HOST},
        [3] = {GT_MEMORY_HOST, GT_MEMORY_ARRAY},   [4] = {GT_MEMORY_ARRAY, GT_MEMORY_HOST},
        [5] = {GT_MEMORY_ARRAY, GT_MEMORY_ARRAY},  [6] = {GT_MEMORY_ARRAY, GT_MEMORY_DEVICE},
        [7] = {GT_MEMORY_DEVICE, GT_MEMORY_ARRAY}, [8] = {GT_MEMORY_DEVICE, GT_MEMORY_DEVICE},
        [9] = {GT_MEMORY_HOST, GT_MEMORY_HOST},    [10] = {GT_MEMORY_DEVICE, GT_MEMORY_DEVICE},
    };
    int64_t direction = gt_scan_number(scan, "copyKind");
    direction = direction < 0 || direction >= (int64_t)GT_COUNT(sides) ? 0 : direction;
    gt_gpu_op_row op = gt_gpu_op_blank;
    op.kind = GT_OP_COPY;
    op.bytes = gt_scan_number(scan, "bytes");
    op.source = gt_activity_memory_kind(dialect, gt_scan_number(scan, "srcKind"));
    op.target = gt_activity_memory_kind(dialect, gt_scan_number(scan, "dstKind"));
    op.source = op.source ? op.source : sides[direction][0];
    op.target = op.target ? op.target : sides[direction][1];
    gt_activity_add_op(dialect, scan, &op);
}

static int64_t read_shape(gt_dialect *dialect, gt_scan *scan)
{
    gt_shape_row shape = gt_shape_blank;
    shape.grid_x = gt_scan_number(scan, "gridX");
    shape.grid_y = gt_scan_number(scan, "gridY");
    shape.grid_z = gt_scan_number(scan, "gridZ");
    shape.block_x = gt_scan_number(scan, "blockX");
    shape.block_y = gt_scan_number(scan, "blockY");
    shape.block_z = gt_scan_number(scan, "blockZ");
    shape.registers = gt_scan_number(scan, "registersPerThread");
    shape.shared_bytes = gt_scan_number(scan, "staticSharedMemory");
    shape.shared_bytes = gt_sum(shape.shared_bytes, gt_scan_number(scan, "dynamicSharedMemory"));
    shape.local_bytes = gt_scan_number(scan, "localMemoryPerThread");
    return shape.grid_x == GT_NONE ? 0 : gt_writer_shape(dialect->file.stage->writer, &shape);
}

void gt_activity_read_kernels(gt_dialect *dialect, const char *table, const char *name_column)
{
    gt_scan scan;
    gt_activity_open_ops(dialect, &scan, table, "its kernels");
    if (!gt_scan_has(&scan, name_column) && gt_scan_has(&scan, "shortName"))
        name_column = "shortName";
    gt_scan_expect(&scan, name_column, "kernels have no names");
    gt_scan_expect(&scan, "gridX", "it is not known which kernels could have overlapped");
    while (gt_scan_next(&scan)) {
        gt_gpu_op_row op = gt_gpu_op_blank;
        op.kind = GT_OP_KERNEL;
        op.name = gt_scan_name(&scan, name_column);
        op.shape = read_shape(dialect, &scan);
        gt_activity_add_op(dialect, &scan, &op);
    }
}

void gt_activity_read_memsets(gt_dialect *dialect, const char *kind_column)
{
    gt_scan scan;
    gt_activity_open_ops(dialect, &scan, GT_ACTIVITY("MEMSET"), "memsets");
    while (gt_scan_next(&scan)) {
        gt_gpu_op_row op = gt_gpu_op_blank;
        op.kind = GT_OP_MEMSET;
        op.bytes = gt_scan_number(&scan, "bytes");
        op.target = gt_activity_memory_kind(dialect, gt_scan_number(&scan, kind_column));
        gt_activity_add_op(dialect, &scan, &op);
    }
}

/* The numbers for the kinds of synchronization differ between versions; the call's name tells the
 * same. True if there was any row. */
static bool read_details(gt_dialect *dialect, const char *table, const char *event_column,
                         const char *contents)
{
    gt_scan scan;
    bool any = false;
    gt_scan_open(&scan, &dialect->file, table, "correlationId streamId", contents, NULL);
    for (; gt_scan_next(&scan); any = true) {
        gt_call_link link = gt_activity_link(dialect, &scan);
        gt_call_detail detail = {.context = gt_activity_context(dialect, &scan, link.process),
                                 .object = valid_id(gt_scan_number(&scan, event_column))};
        int64_t stream = valid_id(gt_scan_number(&scan, "streamId"));
        if (stream != GT_NONE)
            detail.stream =
                gt_catalog_stream(&dialect->file.stage->catalog, detail.context, stream);
        gt_stage_detail(dialect->file.stage, link, &detail);
    }
    return any;
}

void gt_activity_read_waits(gt_dialect *dialect, const char *event_column)
{
    gt_writer *writer = dialect->file.stage->writer;
    if (read_details(dialect, GT_ACTIVITY("SYNCHRONIZATION"), event_column,
                     "the streams that calls waited for"))
        gt_writer_recorded(writer, "call_streams");
    if (read_details(dialect, GT_ACTIVITY("CUDA_EVENT"), "eventId", "CUDA events"))
        gt_writer_recorded(writer, "events");
}

/* An OpenACC record names its directive's line, which is the stack of the calls inside it. */
static void read_openacc_table(gt_dialect *dialect, const char *table)
{
    static const char *const names[] = {
        [1] = "acc init",    [2] = "acc shutdown",      [3] = "acc shutdown",
        [4] = "acc launch",  [5] = "acc upload",        [6] = "acc download",
        [7] = "acc wait",    [8] = "acc implicit wait", [9] = "acc compute construct",
        [10] = "acc update", [11] = "acc enter data",   [12] = "acc exit data",
    };
    gt_stage *stage = dialect->file.stage;
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, table, "start end eventKind", "OpenACC regions", NULL);
    while (gt_scan_next(&scan)) {
        int64_t kind = gt_scan_number(&scan, "eventKind");
        if (kind < 1 || kind >= (int64_t)GT_COUNT(names))
            continue;
        gt_frame_row frame = gt_frame_blank;
        frame.function = gt_scan_name(&scan, "funcName");
        frame.file = gt_scan_name(&scan, "srcFile");
        frame.line = gt_scan_number(&scan, "lineNo");
        gt_time_range_row range = gt_time_range_blank;
        range.kind = GT_RANGE_OPENACC;
        range.start_ns = gt_scan_number(&scan, "start");
        range.duration_ns = gt_scan_duration(&scan);
        range.thread = dialect->openacc_thread(dialect, &scan);
        range.name = gt_writer_string(stage->writer, names[kind]);
        if (frame.file && frame.line > 0) {
            range.stack = gt_writer_stack(stage->writer, 0, gt_writer_frame(stage->writer, &frame));
            gt_stage_scope(stage, &(gt_scope_row){.start_ns = range.start_ns,
                                                  .duration_ns = range.duration_ns,
                                                  .thread = range.thread,
                                                  .stack = range.stack});
        }
        gt_stage_range(stage, &range);
    }
}

void gt_activity_read_openacc(gt_dialect *dialect)
{
    read_openacc_table(dialect, GT_ACTIVITY("OPENACC_DATA"));
    read_openacc_table(dialect, GT_ACTIVITY("OPENACC_LAUNCH"));
    read_openacc_table(dialect, GT_ACTIVITY("OPENACC_OTHER"));
}

int64_t gt_activity_capability(int64_t major, int64_t minor)
{
    return major > 0 && major < 1000 && minor >= 0 && minor < 10 ? major * 10 + minor : GT_NONE;
}

int64_t gt_activity_threads(int64_t warps)
{
    return warps > 0 && warps < INT32_MAX ? warps * 32 : GT_NONE;
}

void gt_activity_describe_device(gt_scan *scan, gt_device_row *device)
{
    int64_t major = gt_scan_number(scan, "computeCapabilityMajor");
    device->capability =
        gt_activity_capability(major, gt_scan_number(scan, "computeCapabilityMinor"));
    device->memory_bytes = gt_scan_number(scan, "globalMemorySize");
    device->multiprocessors = gt_scan_number(scan, "numMultiprocessors");
    device->threads_per_multiprocessor =
        gt_activity_threads(gt_scan_number(scan, "maxWarpsPerMultiprocessor"));
    device->blocks_per_multiprocessor = gt_scan_number(scan, "maxBlocksPerMultiprocessor");
    device->registers_per_multiprocessor = gt_scan_number(scan, "maxRegistersPerMultiprocessor");
    device->shared_bytes_per_multiprocessor =
        gt_scan_number(scan, "maxSharedMemoryPerMultiprocessor");
    device->copy_engines = gt_scan_number(scan, "numMemcpyEngines");
}
