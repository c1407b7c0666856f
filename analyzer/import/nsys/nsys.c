/* Reads the SQLite export of an Nsight Systems report. */
#include "analyzer/import/nsys/nsys.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/import/formats.h"
#include "common/alloc.h"
#include "common/text.h"
#include "store/database.h"

enum {
    CLASS_BACKTRACE = 67, /* repeats a call, to carry its stack */
    FIRST_MIGRATION_COPY = 11,
    LAST_MIGRATION_COPY = 13,
};

enum {
    NVTX_MARK = 34,
    NVTX_PUSH_POP = 59,
    NVTX_START_END = 60,
    NVTX_DOMAIN = 75,
};

bool gt_nsys_recognize(sqlite3 *db)
{
    static const char *const tables[] = {"StringIds", "META_DATA_EXPORT", "EXPORT_META_DATA",
                                         "TARGET_INFO_GPU", "NVTX_EVENTS"};
    for (size_t i = 0; i < GT_COUNT(tables); i++)
        if (gt_database_has_table(db, tables[i]))
            return true;
    return !gt_nvprof_recognize(db) && (gt_database_has_table(db, GT_ACTIVITY("RUNTIME")) ||
                                        gt_database_has_table(db, GT_ACTIVITY("KERNEL")));
}

/* A record without an id belongs to the first process. */
static int64_t process_of(gt_catalog *catalog, int64_t global_id)
{
    if (global_id == GT_NONE)
        return catalog->processes.count ? 1 : gt_catalog_process(catalog, GT_NONE, GT_NONE);
    int64_t key = gt_nsys_process_key(global_id);
    if (catalog->processes.count == 1 && catalog->processes.items[0].pid == GT_NONE)
        return 1;
    return gt_catalog_process(catalog, key, gt_nsys_low_id(key));
}

static int64_t read_process(gt_dialect *dialect, gt_scan *scan)
{
    return process_of(&dialect->file.stage->catalog, gt_scan_number(scan, "globalPid"));
}

static int64_t read_thread(gt_dialect *dialect, gt_scan *scan)
{
    gt_catalog *catalog = &dialect->file.stage->catalog;
    int64_t id = gt_scan_number(scan, "globalTid");
    int64_t tid = id == GT_NONE ? GT_NONE : gt_nsys_low_id(id);
    return gt_catalog_thread(catalog, process_of(catalog, id), tid, tid);
}

static int64_t thread_process(const gt_stage *stage, int64_t thread)
{
    return stage->catalog.threads.items[thread - 1].process;
}

/* Nsight Systems 2022.2 numbers the chains from 1, and its calls' references to them from 0. Taken
 * at their word, those give each call the stack of the call before it. */
static bool references_lag(gt_foreign *file)
{
    static const char sql[] =
        "SELECT calls.low = 0 AND chains.low = 1 AND calls.high + 1 = chains.high FROM "
        "(SELECT min(callchainId) AS low, max(callchainId) AS high FROM "
        "CUPTI_ACTIVITY_KIND_RUNTIME) "
        "AS calls, (SELECT min(id) AS low, max(id) AS high FROM CUDA_CALLCHAINS) AS chains";
    gt_scan scan;
    int64_t lags;
    gt_error ignored;
    bool referred =
        gt_scan_open(&scan, file, GT_ACTIVITY("RUNTIME"), "callchainId", NULL, "LIMIT 0");
    return !gt_scan_next(&scan) && referred &&
           gt_database_number(file->db, sql, NULL, &lags, &ignored) && lags == 1;
}

static void read_stacks(gt_nsys *nsys)
{
    gt_foreign *file = &nsys->dialect.file;
    gt_scan scan;
    bool found = gt_scan_open(&scan, file, "CUDA_CALLCHAINS", "id stackDepth symbol", "stacks",
                              "ORDER BY id, stackDepth DESC");
    int64_t shift = found && references_lag(file) ? -1 : 0;
    while (gt_scan_next(&scan)) {
        int64_t frame = gt_nsys_chain_frame(&scan), id = gt_scan_number(&scan, "id");
        if (frame == 0 || id == GT_NONE)
            continue;
        int64_t *stack = gt_map_put(&nsys->stacks, gt_sum(id, shift), 0, NULL);
        *stack = gt_writer_stack(file->stage->writer, *stack, frame);
    }
}

static void read_calls(gt_nsys *nsys, const char *table)
{
    gt_stage *stage = nsys->dialect.file.stage;
    gt_scan scan;
    gt_scan_open(&scan, &nsys->dialect.file, table, "start end nameId", "its calls", NULL);
    gt_scan_expect(&scan, "correlationId", "calls are tied to no GPU work");
    gt_scan_expect(&scan, "globalTid", "all calls count as one thread's");
    while (gt_scan_next(&scan)) {
        gt_call_row call = gt_call_blank;
        call.thread = read_thread(&nsys->dialect, &scan);
        call.correlation = gt_scan_number(&scan, "correlationId");
        gt_call_link link = {thread_process(stage, call.thread), call.correlation & UINT32_MAX};
        const int64_t *stack = gt_map_find(&nsys->stacks, gt_scan_number(&scan, "callchainId"), 0);
        call.stack = stack ? *stack : 0;
        if (gt_scan_number(&scan, "eventClass") == CLASS_BACKTRACE) {
            gt_stage_detail(stage, link, &(gt_call_detail){.object = GT_NONE, .stack = call.stack});
            continue;
        }
        call.start_ns = gt_scan_number(&scan, "start");
        call.duration_ns = gt_scan_duration(&scan);
        call.api = gt_scan_api(&scan, "nameId");
        call.result = gt_scan_number(&scan, "returnValue");
        gt_stage_call(stage, link, &call);
    }
}

static gt_migration_row read_migration(gt_dialect *dialect, gt_scan *scan, gt_migration_kind kind,
                                       const char *address_column)
{
    gt_migration_row migration = gt_migration_blank;
    migration.kind = kind;
    migration.start_ns = gt_scan_number(scan, "start");
    migration.duration_ns = gt_scan_duration(scan);
    migration.process = read_process(dialect, scan);
    int64_t ordinal = gt_scan_number(scan, "deviceId");
    migration.device = ordinal < 0 ? 0 : gt_nsys_device(dialect, migration.process, ordinal);
    migration.address = gt_scan_number(scan, address_column);
    return migration;
}

static void read_copies(gt_dialect *dialect)
{
    static const gt_migration_kind kinds[] = {GT_MIGRATION_TO_DEVICE, GT_MIGRATION_TO_HOST,
                                              GT_MIGRATION_BETWEEN_DEVICES};
    gt_scan scan;
    bool found = gt_activity_open_ops(dialect, &scan, GT_ACTIVITY("MEMCPY"), "copies");
    gt_scan_expect(&scan, "copyKind", "managed-memory migrations count as copies");
    gt_scan_expect(&scan, "srcKind", "it is not known which copies used pageable memory");
    gt_scan_expect(&scan, "bytes", "copies have no sizes");
    dialect->file.stage->traces_migrations =
        found ? gt_scan_has(&scan, "copyKind")
              : !gt_database_has_table(dialect->file.db, GT_ACTIVITY("MEMCPY"));
    while (gt_scan_next(&scan)) {
        int64_t direction = gt_scan_number(&scan, "copyKind");
        if (direction < FIRST_MIGRATION_COPY || direction > LAST_MIGRATION_COPY) {
            gt_activity_add_copy(dialect, &scan);
            continue;
        }
        gt_migration_row migration = read_migration(
            dialect, &scan, kinds[direction - FIRST_MIGRATION_COPY], "virtualAddress");
        migration.bytes = gt_scan_number(&scan, "bytes");
        int64_t cause = gt_scan_number(&scan, "migrationCause");
        migration.cause = cause < 0 || cause > GT_CAUSE_ACCESS_COUNTERS ? GT_CAUSE_UNKNOWN : cause;
        gt_stage_migration(dialect->file.stage, &migration);
    }
}

static void read_faults(gt_dialect *dialect)
{
    gt_stage *stage = dialect->file.stage;
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, "CUDA_UM_CPU_PAGE_FAULT_EVENTS", "start address",
                 "CPU page faults", NULL);
    while (gt_scan_next(&scan)) {
        gt_migration_row fault = read_migration(dialect, &scan, GT_MIGRATION_CPU_FAULT, "address");
        gt_frame_row row = gt_frame_blank;
        row.line = gt_scan_number(&scan, "sourceLine");
        row.file = row.line > 0 ? gt_scan_name(&scan, "sourceFile") : 0;
        row.line = row.file ? row.line : GT_NONE;
        int64_t frame = gt_nsys_frame(&scan, &row, "CpuInstruction",
                                      gt_scan_number(&scan, "unresolvedFaultPc") > 0);
        if (row.function || row.module)
            fault.stack = gt_writer_stack(stage->writer, 0, frame);
        fault.faults = 1;
        gt_stage_migration(stage, &fault);
    }
    gt_scan_open(&scan, &dialect->file, "CUDA_UM_GPU_PAGE_FAULT_EVENTS", "start address",
                 "GPU page faults", NULL);
    while (gt_scan_next(&scan)) {
        gt_migration_row fault = read_migration(dialect, &scan, GT_MIGRATION_GPU_FAULT, "address");
        fault.faults = gt_scan_number(&scan, "numberOfPageFaults");
        gt_stage_migration(stage, &fault);
    }
}

/* By default Nsight Systems times a graph as a whole, and not its nodes. */
static void read_graphs(gt_dialect *dialect)
{
    gt_writer *writer = dialect->file.stage->writer;
    gt_scan scan;
    gt_activity_open_ops(dialect, &scan, GT_ACTIVITY("GRAPH_TRACE"), "CUDA graphs");
    for (bool first = true; gt_scan_next(&scan); first = false) {
        if (first)
            gt_writer_note(writer,
                           "Each launch of a CUDA graph counts as one kernel. To see inside "
                           "graphs, run nsys with --cuda-graph-trace=node.");
        char *name = gt_format("CUDA graph %" PRId64, gt_or(gt_scan_number(&scan, "graphId"), 0));
        gt_gpu_op_row op = gt_gpu_op_blank;
        op.kind = GT_OP_KERNEL;
        op.name = gt_writer_string(writer, name);
        gt_activity_add_op(dialect, &scan, &op);
        free(name);
    }
}

static void read_memory(gt_dialect *dialect)
{
    gt_stage *stage = dialect->file.stage;
    gt_scan scan;
    bool any = false;
    gt_scan_open(&scan, &dialect->file, "CUDA_GPU_MEMORY_USAGE_EVENTS",
                 "start address bytes memKind memoryOperationType", "allocations", NULL);
    for (; gt_scan_next(&scan); any = true) {
        gt_memory_event_row event = gt_activity_memory_event(dialect, &scan);
        event.time_ns = gt_scan_number(&scan, "start");
        event.kind = gt_activity_memory_kind(dialect, gt_scan_number(&scan, "memKind"));
        event.action = gt_scan_number(&scan, "memoryOperationType") == 0 ? GT_MEMORY_ALLOCATED
                                                                         : GT_MEMORY_RELEASED;
        int64_t pool = gt_scan_number(&scan, "localMemoryPoolAddress");
        if (pool > 0) {
            gt_pool_sample_row sample = gt_pool_sample_blank;
            event.kind = GT_MEMORY_STREAM_ORDERED;
            event.pool = sample.pool =
                gt_catalog_pool(&stage->catalog, event.process, event.device, GT_POOL_CUDA, pool);
            sample.time_ns = event.time_ns;
            sample.reserved_bytes = gt_scan_number(&scan, "localMemoryPoolSize");
            sample.used_bytes = gt_scan_number(&scan, "localMemoryPoolUtilizedSize");
            gt_stage_pool_sample(stage, &sample);
        }
        gt_stage_memory(stage, gt_activity_link(dialect, &scan), &event);
    }
    if (!any)
        gt_writer_note(stage->writer, "The source holds no allocations. For a memory report, run "
                                      "nsys with --cuda-memory-usage=true.");
}

static const char *nvtx_text(gt_scan *scan)
{
    const char *text = gt_scan_text(scan, "text");
    return text ? text : gt_scan_string(scan, "textId");
}

/* PyTorch's emit_nvtx() writes its operators as "aten::mm, seq = 3, op_id = 41". */
static void name_range(gt_writer *writer, gt_time_range_row *range, const char *text)
{
    const char *counter = text ? strstr(text, ", seq = ") : NULL;
    counter = counter || text == NULL ? counter : strstr(text, ", op_id = ");
    char *name = counter ? gt_format("%.*s", (int)(counter - text), text) : NULL;
    if (range->kind == GT_RANGE_NVTX &&
        (gt_text_starts(name, "aten::") || gt_text_contains(name, "autograd::") ||
         gt_text_contains(name, "Backward")))
        range->kind = GT_RANGE_OPERATOR;
    range->name = gt_writer_string(writer, name ? name : text);
    free(name);
}

static void read_ranges(gt_dialect *dialect)
{
    gt_stage *stage = dialect->file.stage;
    gt_map domains = GT_MAP(int64_t);
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, "NVTX_EVENTS", "start end eventType", "NVTX ranges", NULL);
    while (gt_scan_next(&scan)) {
        int64_t type = gt_scan_number(&scan, "eventType");
        int64_t owner = gt_nsys_process_key(gt_scan_number(&scan, "globalTid"));
        int64_t domain = gt_scan_number(&scan, "domainId");
        if (type == NVTX_DOMAIN)
            *(int64_t *)gt_map_put(&domains, owner, domain, NULL) =
                gt_writer_string(stage->writer, nvtx_text(&scan));
        if (type != NVTX_MARK && type != NVTX_PUSH_POP && type != NVTX_START_END)
            continue;
        const int64_t *domain_name = gt_map_find(&domains, owner, domain);
        gt_time_range_row range = gt_time_range_blank;
        range.kind = type == NVTX_MARK       ? GT_RANGE_MARK
                     : type == NVTX_PUSH_POP ? GT_RANGE_NVTX
                                             : GT_RANGE_START_END;
        range.start_ns = gt_scan_number(&scan, "start");
        range.duration_ns = type == NVTX_MARK ? 0 : gt_scan_duration(&scan);
        range.thread = read_thread(dialect, &scan);
        name_range(stage->writer, &range, nvtx_text(&scan));
        range.domain = domain_name ? *domain_name : 0;
        gt_stage_range(stage, &range);
    }
    gt_map_free(&domains);
}

/* Versions number the kinds differently, but name them alike. */
static gt_overhead_kind overhead_kind(const char *name, gt_overhead_kind otherwise)
{
    static const struct {
        const char *part;
        gt_overhead_kind kind;
    } kinds[] = {{"buffer full", GT_OVERHEAD_QUEUE_FULL},
                 {"compil", GT_OVERHEAD_COMPILER},
                 {"module load", GT_OVERHEAD_MODULE_LOAD},
                 {"cupti", GT_OVERHEAD_TRACER},
                 {"function load", GT_OVERHEAD_FUNCTION_LOAD}};
    for (size_t i = 0; name && i < GT_COUNT(kinds); i++)
        if (strcasestr(name, kinds[i].part))
            return kinds[i].kind;
    return otherwise;
}

static void read_overhead(gt_dialect *dialect, const char *table, gt_overhead_kind otherwise)
{
    gt_catalog *catalog = &dialect->file.stage->catalog;
    gt_scan scan;
    gt_scan_open(&scan, &dialect->file, table, "start end globalTid", NULL, NULL);
    while (gt_scan_next(&scan)) {
        /* What the profiler did on threads of its own held up no call. */
        const gt_thread_row *thread =
            gt_nsys_find_thread(catalog, gt_scan_number(&scan, "globalTid"));
        if (thread == NULL)
            continue;
        gt_overhead_row overhead = gt_overhead_blank;
        overhead.start_ns = gt_scan_number(&scan, "start");
        overhead.duration_ns = gt_scan_duration(&scan);
        overhead.kind = overhead_kind(gt_scan_string(&scan, "nameId"), otherwise);
        overhead.thread = thread->id;
        gt_stage_overhead(dialect->file.stage, &overhead);
    }
}

void gt_nsys_read(gt_stage *stage, sqlite3 *db)
{
    static const char *const large[] = {"StringIds",
                                        "CUDA_CALLCHAINS",
                                        "NVTX_EVENTS",
                                        "COMPOSITE_EVENTS",
                                        "SAMPLING_CALLCHAINS",
                                        "OSRT_API",
                                        "OSRT_CALLCHAINS",
                                        "SCHED_EVENTS",
                                        GT_ACTIVITY("RUNTIME"),
                                        GT_ACTIVITY("KERNEL"),
                                        GT_ACTIVITY("MEMCPY"),
                                        GT_ACTIVITY("SYNCHRONIZATION"),
                                        NULL};
    gt_nsys nsys = {.dialect = {.process = read_process,
                                .device = gt_nsys_device,
                                .openacc_thread = read_thread},
                    .gpus = GT_MAP(int64_t),
                    .stacks = GT_MAP(int64_t)};
    gt_dialect *dialect = &nsys.dialect;
    gt_foreign_open(&dialect->file, db, stage, "StringIds", "id", large);
    gt_nsys_map_gpus(&nsys);
    read_stacks(&nsys);
    read_calls(&nsys, GT_ACTIVITY("RUNTIME"));
    read_calls(&nsys, GT_ACTIVITY("DRIVER"));
    gt_map_free(&nsys.stacks);
    gt_activity_read_kernels(dialect, GT_ACTIVITY("KERNEL"), "demangledName");
    read_graphs(dialect);
    read_copies(dialect);
    gt_activity_read_memsets(dialect, "memKind");
    gt_activity_read_waits(dialect, "eventId");
    read_memory(dialect);
    read_faults(dialect);
    read_ranges(dialect);
    gt_activity_read_openacc(dialect);
    read_overhead(dialect, GT_ACTIVITY("OVERHEAD"), GT_OVERHEAD_OTHER);
    read_overhead(dialect, "PROFILER_OVERHEAD", GT_OVERHEAD_TRACER);
    gt_nsys_read_samples(&dialect->file);
    gt_nsys_describe(&nsys);
    gt_map_free(&nsys.gpus);
    gt_foreign_close(&dialect->file);
}
