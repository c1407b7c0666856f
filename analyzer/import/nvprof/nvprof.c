/* Reads an nvprof database. It holds one process, and its GPU records do not name it. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/import/activity.h"
#include "analyzer/import/formats.h"
#include "analyzer/import/nvprof/names.h"
#include "common/alloc.h"
#include "store/database.h"

enum {
    OBJECT_PROCESS = 1,
    OBJECT_THREAD = 2,
    OBJECT_STREAM = 5,
};

enum {
    MARKER_INSTANT = 1,
    MARKER_START = 2,
    MARKER_END = 4,
};

bool gt_nvprof_recognize(sqlite3 *db)
{
    return gt_database_has_table(db, "StringTable") ||
           gt_database_has_table(db, GT_ACTIVITY("CONCURRENT_KERNEL"));
}

static int64_t only_process(gt_dialect *dialect, gt_scan *scan)
{
    (void)scan;
    return gt_catalog_process(&dialect->file.stage->catalog, 0, GT_NONE);
}

static int64_t device_of(gt_dialect *dialect, int64_t process, int64_t ordinal)
{
    (void)process;
    return gt_catalog_device(&dialect->file.stage->catalog, ordinal, ordinal);
}

/* Thread ids are 32 bits of a pthread_t, stored signed. */
static int64_t thread_of(gt_dialect *dialect, int64_t pid, int64_t id)
{
    gt_catalog *catalog = &dialect->file.stage->catalog;
    int64_t process = only_process(dialect, NULL), tid = id == GT_NONE ? GT_NONE : id & UINT32_MAX;
    gt_process_row *row = &catalog->processes.items[process - 1];
    row->pid = gt_or(row->pid, pid);
    return gt_catalog_thread(catalog, process, tid, tid);
}

static int64_t openacc_thread(gt_dialect *dialect, gt_scan *scan)
{
    return thread_of(dialect, GT_NONE, gt_scan_number(scan, "cuThreadId"));
}

/* An objectId is three little-endian words: pid and thread, or device, context and stream. */
static int64_t object_word(gt_scan *scan, size_t index)
{
    gt_blob id = gt_scan_blob(scan, "objectId");
    if (id.size < 4 * index + 4)
        return GT_NONE;
    const unsigned char *at = (const unsigned char *)id.bytes + 4 * index;
    return at[0] | at[1] << 8 | at[2] << 16 | (int64_t)at[3] << 24;
}

static int64_t api_of(gt_stage *stage, gt_map *apis, bool runtime, int64_t cbid)
{
    int64_t *api = gt_map_put(apis, cbid, 0, NULL);
    if (*api == 0) {
        const char *known = runtime ? gt_nvprof_runtime_name(cbid) : gt_nvprof_driver_name(cbid);
        char *name = gt_format("%s call %" PRId64, runtime ? "runtime" : "driver", cbid);
        *api = gt_stage_api(stage, known ? known : name);
        free(name);
    }
    return *api;
}

static void read_calls(gt_dialect *dialect, bool runtime)
{
    gt_stage *stage = dialect->file.stage;
    gt_map apis = GT_MAP(int64_t);
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, runtime ? GT_ACTIVITY("RUNTIME") : GT_ACTIVITY("DRIVER"),
                 "start end cbid", "its calls", NULL);
    gt_scan_expect(&scan, "correlationId", "calls are tied to no GPU work");
    gt_scan_expect(&scan, "threadId", "all calls count as one thread's");
    while (gt_scan_next(&scan)) {
        gt_call_link link = gt_activity_link(dialect, &scan);
        gt_call_row call = gt_call_blank;
        int64_t pid = gt_scan_number(&scan, "processId");
        call.thread = thread_of(dialect, pid, gt_scan_number(&scan, "threadId"));
        call.start_ns = gt_scan_number(&scan, "start");
        call.duration_ns = gt_scan_duration(&scan);
        call.api = api_of(stage, &apis, runtime, gt_scan_number(&scan, "cbid"));
        call.correlation = link.correlation ? link.correlation : GT_NONE;
        call.result = gt_scan_number(&scan, "returnValue");
        gt_stage_call(stage, link, &call);
    }
    gt_map_free(&apis);
}

static void read_copies(gt_dialect *dialect, const char *table)
{
    gt_scan scan;
    gt_activity_open_ops(dialect, &scan, table, "its copies");
    while (gt_scan_next(&scan))
        gt_activity_add_copy(dialect, &scan);
}

/* MEMORY has a row for each allocation's whole life, and MEMORY2 one for each of its ends. */
static void read_memory(gt_dialect *dialect)
{
    gt_stage *stage = dialect->file.stage;
    gt_scan scan;
    bool any = false;
    gt_scan_open(&scan, &dialect->file, GT_ACTIVITY("MEMORY2"),
                 "timestamp address bytes memoryKind memoryOperationType", "allocations", NULL);
    for (; gt_scan_next(&scan); any = true) {
        gt_memory_event_row event = gt_activity_memory_event(dialect, &scan);
        event.kind = gt_activity_memory_kind(dialect, gt_scan_number(&scan, "memoryKind"));
        event.time_ns = gt_scan_number(&scan, "timestamp");
        event.action = gt_scan_number(&scan, "memoryOperationType") == 2 ? GT_MEMORY_RELEASED
                                                                         : GT_MEMORY_ALLOCATED;
        gt_stage_memory(stage, gt_activity_link(dialect, &scan), &event);
    }
    if (any)
        return;
    gt_scan_open(&scan, &dialect->file, GT_ACTIVITY("MEMORY"), "start end address bytes memoryKind",
                 "allocations", NULL);
    for (; gt_scan_next(&scan); any = true) {
        gt_memory_event_row event = gt_activity_memory_event(dialect, &scan);
        event.kind = gt_activity_memory_kind(dialect, gt_scan_number(&scan, "memoryKind"));
        event.time_ns = gt_scan_number(&scan, "start");
        event.action = GT_MEMORY_ALLOCATED;
        gt_stage_memory(stage, (gt_call_link){0}, &event);
        event.time_ns = gt_scan_number(&scan, "end");
        event.action = GT_MEMORY_RELEASED;
        if (event.time_ns > 0)
            gt_stage_memory(stage, (gt_call_link){0}, &event);
    }
    if (!any)
        gt_writer_note(stage->writer, "The source holds no allocations. For a memory report, run "
                                      "nvprof with --track-memory-allocations on.");
}

/* What `value`, `flags` and the two ids mean depends on the kind of counter. */
static void interpret_counter(gt_dialect *dialect, gt_scan *scan, gt_migration_row *row)
{
    int64_t value = gt_scan_number(scan, "value"), flags = gt_scan_number(scan, "flags");
    bool inward = row->kind == GT_MIGRATION_TO_DEVICE || row->kind == GT_MIGRATION_BETWEEN_DEVICES;
    bool transfer = inward || row->kind == GT_MIGRATION_TO_HOST;
    if (transfer || row->kind == GT_MIGRATION_GPU_FAULT || row->kind == GT_MIGRATION_THROTTLING)
        row->duration_ns = gt_scan_duration(scan);
    if (transfer || row->kind == GT_MIGRATION_THRASHING || row->kind == GT_MIGRATION_REMOTE_MAP)
        row->bytes = value;
    if (transfer && flags > 0 && flags <= GT_CAUSE_ACCESS_COUNTERS)
        row->cause = flags;
    if (row->kind == GT_MIGRATION_CPU_FAULT || row->kind == GT_MIGRATION_GPU_FAULT)
        row->faults = row->kind == GT_MIGRATION_CPU_FAULT ? 1 : value;
    int64_t ordinal = gt_scan_number(scan, inward ? "dstId" : "srcId");
    if ((transfer || row->kind == GT_MIGRATION_GPU_FAULT) && ordinal >= 0 && ordinal < INT32_MAX)
        row->device = device_of(dialect, row->process, ordinal);
}

static void read_migrations(gt_dialect *dialect)
{
    gt_scan scan;
    dialect->file.stage->traces_migrations =
        gt_scan_open(&scan, &dialect->file, GT_ACTIVITY("UNIFIED_MEMORY_COUNTER"),
                     "counterKind value start", "managed-memory migrations", NULL);
    while (gt_scan_next(&scan)) {
        gt_migration_row row = gt_migration_blank;
        row.kind = gt_scan_number(&scan, "counterKind");
        if (row.kind < GT_MIGRATION_TO_DEVICE || row.kind > GT_MIGRATION_BETWEEN_DEVICES)
            continue;
        row.start_ns = gt_scan_number(&scan, "start");
        row.process = only_process(dialect, &scan);
        row.address = gt_scan_number(&scan, "address");
        interpret_counter(dialect, &scan, &row);
        gt_stage_migration(dialect->file.stage, &row);
    }
}

/* String 0 stands for none. */
static int64_t optional_name(gt_scan *scan, const char *column)
{
    return gt_scan_number(scan, column) > 0 ? gt_scan_name(scan, column) : 0;
}

/* A range is two markers with one id. */
static void read_ranges(gt_dialect *dialect)
{
    gt_stage *stage = dialect->file.stage;
    gt_map open = GT_MAP(gt_time_range_row);
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, GT_ACTIVITY("MARKER"), "flags timestamp id objectId",
                 "NVTX ranges", "ORDER BY timestamp, flags");
    while (gt_scan_next(&scan)) {
        int64_t flags = gt_scan_number(&scan, "flags"), id = gt_scan_number(&scan, "id");
        gt_time_range_row range = gt_time_range_blank, *begun = gt_map_find(&open, id, 0);
        range.kind = flags & MARKER_INSTANT ? GT_RANGE_MARK : GT_RANGE_NVTX;
        range.start_ns = gt_scan_number(&scan, "timestamp");
        range.thread = thread_of(dialect, GT_NONE, object_word(&scan, 1));
        range.name = optional_name(&scan, "name");
        range.domain = optional_name(&scan, "domain");
        if (flags & MARKER_INSTANT) {
            range.duration_ns = 0;
            gt_stage_range(stage, &range);
        } else if (flags & MARKER_START) {
            *(gt_time_range_row *)gt_map_put(&open, id, 0, NULL) = range;
        } else if (flags & MARKER_END && begun) {
            begun->duration_ns = gt_stage_duration(begun->start_ns, range.start_ns);
            begun->kind = begun->thread == range.thread ? GT_RANGE_NVTX : GT_RANGE_START_END;
            gt_stage_range(stage, begun);
            gt_map_remove(&open, id, 0);
        }
    }
    size_t at = 0;
    for (const gt_time_range_row *range; (range = gt_map_next(&open, &at, NULL)) != NULL;)
        gt_stage_range(stage, range);
    gt_map_free(&open);
}

static void read_overhead(gt_dialect *dialect)
{
    gt_stage *stage = dialect->file.stage;
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, GT_ACTIVITY("OVERHEAD"), "start end objectId", NULL, NULL);
    while (gt_scan_next(&scan)) {
        const gt_thread_row *thread =
            gt_catalog_find_thread(&stage->catalog, 1, object_word(&scan, 1));
        if (thread == NULL || gt_scan_number(&scan, "objectKind") != OBJECT_THREAD)
            continue;
        int64_t kind = gt_scan_number(&scan, "overheadKind");
        gt_overhead_row overhead = gt_overhead_blank;
        overhead.start_ns = gt_scan_number(&scan, "start");
        overhead.duration_ns = gt_scan_duration(&scan);
        overhead.thread = thread->id;
        overhead.kind = kind == 1                            ? GT_OVERHEAD_COMPILER
                        : kind >= 1 << 16 && kind <= 3 << 16 ? GT_OVERHEAD_TRACER
                                                             : GT_OVERHEAD_OTHER;
        gt_stage_overhead(stage, &overhead);
    }
}

static gt_stream_row *find_stream(gt_catalog *catalog, int64_t context_number, int64_t number)
{
    const gt_context_row *context = gt_catalog_find_context(catalog, 1, context_number);
    return context ? gt_catalog_find_stream(catalog, context->id, number) : NULL;
}

static void describe_streams(gt_dialect *dialect)
{
    gt_catalog *catalog = &dialect->file.stage->catalog;
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, GT_ACTIVITY("STREAM"), "contextId streamId", NULL, NULL);
    while (gt_scan_next(&scan)) {
        int64_t context = gt_scan_number(&scan, "contextId");
        gt_stream_row *stream = find_stream(catalog, context, gt_scan_number(&scan, "streamId"));
        int64_t priority = gt_scan_number(&scan, "priority");
        if (stream) {
            stream->kind = gt_activity_stream_kind(gt_scan_number(&scan, "flag"));
            stream->priority = priority == GT_NONE ? GT_NONE : (int32_t)priority;
        }
    }
    gt_scan_open(&scan, &dialect->file, GT_ACTIVITY("CONTEXT"), "contextId deviceId", NULL, NULL);
    while (gt_scan_next(&scan)) {
        gt_activity_context(dialect, &scan, only_process(dialect, &scan));
        int64_t context = gt_scan_number(&scan, "contextId");
        gt_stream_row *stream =
            find_stream(catalog, context, gt_scan_number(&scan, "nullStreamId"));
        if (stream)
            stream->kind = GT_STREAM_LEGACY;
    }
}

static const char *read_uuid(gt_scan *scan)
{
    gt_blob uuid = gt_scan_blob(scan, "uuid");
    if (uuid.size != 16)
        return NULL;
    char text[48] = "GPU";
    for (size_t i = 0; i < uuid.size; i++)
        sqlite3_snprintf(4, text + strlen(text),
                         i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
                         ((const unsigned char *)uuid.bytes)[i]);
    return gt_intern_keep(&scan->file->stage->catalog.text, text);
}

static void describe_devices(gt_dialect *dialect)
{
    gt_catalog *catalog = &dialect->file.stage->catalog;
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, GT_ACTIVITY("DEVICE"), "id", "the GPU's properties", NULL);
    while (gt_scan_next(&scan)) {
        gt_device_row *device = gt_catalog_find_device(catalog, gt_scan_number(&scan, "id"));
        if (device && gt_scan_number(&scan, "isCudaVisible") != 0) {
            device->name = gt_intern_keep(&catalog->text, gt_scan_string(&scan, "name"));
            device->uuid = read_uuid(&scan);
            gt_activity_describe_device(&scan, device);
        }
    }
}

static void read_names(gt_dialect *dialect)
{
    gt_catalog *catalog = &dialect->file.stage->catalog;
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, GT_ACTIVITY("NAME"), "objectKind objectId", NULL, NULL);
    while (gt_scan_next(&scan)) {
        int64_t kind = gt_scan_number(&scan, "objectKind"), second = object_word(&scan, 1);
        const char *name = gt_intern_keep(&catalog->text, gt_scan_string(&scan, "name"));
        gt_thread_row *thread = gt_catalog_find_thread(catalog, 1, second);
        gt_stream_row *stream = find_stream(catalog, second, object_word(&scan, 2));
        if (kind == OBJECT_PROCESS && catalog->processes.count > 0) {
            catalog->processes.items[0].name = name;
            gt_writer_meta(dialect->file.stage->writer, "command", name);
        } else if (kind == OBJECT_THREAD && thread) {
            thread->name = name;
        } else if (kind == OBJECT_STREAM && stream) {
            stream->name = name;
        }
    }
}

void gt_nvprof_read(gt_stage *stage, sqlite3 *db)
{
    static const char *const large[] = {GT_ACTIVITY("RUNTIME"),
                                        GT_ACTIVITY("DRIVER"),
                                        GT_ACTIVITY("CONCURRENT_KERNEL"),
                                        GT_ACTIVITY("MEMCPY"),
                                        GT_ACTIVITY("MARKER"),
                                        GT_ACTIVITY("UNIFIED_MEMORY_COUNTER"),
                                        NULL};
    gt_dialect dialect = {.process = only_process,
                          .device = device_of,
                          .openacc_thread = openacc_thread,
                          .first_memory_kind = 1};
    gt_foreign_open(&dialect.file, db, stage, "StringTable", "_id_", large);
    read_calls(&dialect, true);
    read_calls(&dialect, false);
    gt_activity_read_kernels(&dialect, GT_ACTIVITY("CONCURRENT_KERNEL"), "name");
    gt_activity_read_kernels(&dialect, GT_ACTIVITY("KERNEL"), "name");
    read_copies(&dialect, GT_ACTIVITY("MEMCPY"));
    read_copies(&dialect, GT_ACTIVITY("MEMCPY2"));
    gt_activity_read_memsets(&dialect, "memoryKind");
    gt_activity_read_waits(&dialect, "cudaEventId");
    read_memory(&dialect);
    read_migrations(&dialect);
    read_ranges(&dialect);
    gt_activity_read_openacc(&dialect);
    read_overhead(&dialect);
    describe_streams(&dialect);
    describe_devices(&dialect);
    read_names(&dialect);
    gt_writer_meta(stage->writer, "producer", "nvprof");
    stage->epoch_ns = 0;
    gt_foreign_close(&dialect.file);
}
