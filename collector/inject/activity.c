#include "collector/inject/activity.h"

#include "collector/inject/correlation.h"
#include "collector/inject/cupti.h"
#include "collector/inject/shared.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A buffer is held back while any of its work is unfinished, and on a busy GPU that is until it is
 * full. So its size follows the rate of work: a kill then loses little, and a fast program asks for
 * few. The odd sizes tell our buffers from another profiler's. */
enum {
    BUFFER_MARK = 56,
    SMALLEST_BUFFER = 4096 - BUFFER_MARK,
    LARGEST_BUFFER = 256 * 1024 - BUFFER_MARK,
    GROW_BELOW_NS = 20000000,
    SHRINK_ABOVE_NS = 200000000,
    SPARE_BUFFERS = 16, /* of the largest size */
};

#define OTHER_CLOCK_NS (INT64_C(1000000000) * 86400 * 30)

/* The first is enabled only to trace graphs whole. */
static const CUpti_ActivityKind kinds[] = {
    CUPTI_ACTIVITY_KIND_GRAPH_TRACE, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,      CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,      CUPTI_ACTIVITY_KIND_OVERHEAD,
};

/* By the upper half of CUpti_ActivityOverheadKind. */
static const char *const overhead_names[] = {
    "compiler",  "buffer-flush", "instrumentation", "resource",     "module-load",
    "lazy-load", "queue-full",   "buffer-request",  "managed-init",
};

static atomic_bool ready;
static bool is_enabled, has_whole_graphs;
static gt_counter_handler *write_counter;
static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;

static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *spare[SPARE_BUFFERS];
static unsigned spare_count;

/* Never held while calling into CUPTI, other than to step through a buffer. */
static pthread_mutex_t writer_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_lane_writer writer;
static int64_t clock_offset_ns, first_offset_ns;

/* Records are read through their CUDA 12.0 layouts, to which 12.x and 13.x only append. */
#define COMMON_FIELDS(record)                                                                      \
    .start_ns = (int64_t)(record)->start, .end_ns = (int64_t)(record)->end,                        \
    .correlation = gt_correlation_widen((record)->correlationId),                                  \
    .graph_node = (record)->graphNodeId, .context = (record)->contextId,                           \
    .stream = (record)->streamId, .device = (int32_t)(record)->deviceId,                           \
    .graph = (record)->graphId

#define COPY_FIELDS(record)                                                                        \
    COMMON_FIELDS(record), .kind = GT_WIRE_COPY, .bytes = (record)->bytes,                         \
                           .source = memory_of((record)->srcKind),                                 \
                           .target = memory_of((record)->dstKind)

static uint8_t memory_of(unsigned kind)
{
    static const uint8_t memories[] = {
        [CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE] = GT_WIRE_MEMORY_PAGEABLE,
        [CUPTI_ACTIVITY_MEMORY_KIND_PINNED] = GT_WIRE_MEMORY_PINNED,
        [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE] = GT_WIRE_MEMORY_DEVICE,
        [CUPTI_ACTIVITY_MEMORY_KIND_ARRAY] = GT_WIRE_MEMORY_ARRAY,
        [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED] = GT_WIRE_MEMORY_MANAGED,
        [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC] = GT_WIRE_MEMORY_DEVICE,
        [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC] = GT_WIRE_MEMORY_MANAGED,
    };
    return kind < sizeof memories ? memories[kind] : GT_WIRE_MEMORY_UNKNOWN;
}

static void write_op(struct gt_wire_gpu_op *op)
{
    if (!op->start_ns || !op->end_ns) {
        gt_spool_count(GT_WIRE_UNTIMED, 1);
        return;
    }
    op->start_ns += clock_offset_ns;
    op->end_ns += clock_offset_ns;
    gt_spool_write(&writer, GT_WIRE_GPU_OP, op, sizeof *op, NULL);
}

static void write_kernel(const CUpti_ActivityKernel9 *kernel)
{
    write_op(&(struct gt_wire_gpu_op){
        COMMON_FIELDS(kernel),
        .kind = GT_WIRE_KERNEL,
        .name = gt_inject_string(kernel->name),
        .bytes = kernel->localMemoryTotal_v2,
        .grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
        .block = {(uint16_t)kernel->blockX, (uint16_t)kernel->blockY, (uint16_t)kernel->blockZ},
        .shared_bytes = (uint32_t)(kernel->staticSharedMemory + kernel->dynamicSharedMemory),
        .registers = kernel->registersPerThread,
        .local_bytes = kernel->localMemoryPerThread,
    });
}

static void write_graph(const CUpti_ActivityGraphTrace *graph)
{
    /* A graph that begins with a host node has neither a device nor a context. */
    bool on_host = graph->contextId == INT32_MAX;
    write_op(&(struct gt_wire_gpu_op){
        .kind = GT_WIRE_KERNEL,
        .name = gt_inject_string(GT_WIRE_GRAPH_NAME),
        .start_ns = (int64_t)graph->start,
        .end_ns = (int64_t)graph->end,
        .correlation = gt_correlation_widen(graph->correlationId),
        .context = on_host ? 0 : graph->contextId,
        .stream = graph->streamId,
        .device = on_host ? -1 : (int32_t)graph->deviceId,
        .graph = graph->graphId,
    });
}

/* Later versions add to the record; CUDA 12.0's headers do not know how. */
static void write_overhead(const CUpti_ActivityOverhead *overhead)
{
    struct {
        uint32_t correlation, padding;
        void *details;
    } added = {0};
    size_t added_bytes = gt_cupti.version >= GT_CUPTI_12_4   ? sizeof added
                         : gt_cupti.version >= GT_CUPTI_12_3 ? sizeof added - sizeof added.details
                                                             : 0;
    memcpy(&added, overhead + 1, added_bytes);
    free(added.details);
    unsigned index = (unsigned)overhead->overheadKind >> 16;
    bool known = overhead->overheadKind && index < sizeof overhead_names / sizeof *overhead_names;
    bool has_thread = overhead->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD;
    struct gt_wire_overhead record = {
        .name = gt_inject_string(known ? overhead_names[index] : "unknown"),
        .start_ns = (int64_t)overhead->start + clock_offset_ns,
        .end_ns = (int64_t)overhead->end + clock_offset_ns,
        .correlation = gt_correlation_widen(added.correlation),
        .thread = has_thread ? overhead->objectId.pt.threadId : 0,
    };
    if (overhead->start && overhead->end)
        gt_spool_write(&writer, GT_WIRE_OVERHEAD, &record, sizeof record, NULL);
}

static void write_record(const CUpti_Activity *record)
{
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer_copy = (const void *)record;
    const CUpti_ActivityMemset4 *set = (const void *)record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        write_kernel((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        write_op(&(struct gt_wire_gpu_op){COPY_FIELDS(copy)});
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        write_op(&(struct gt_wire_gpu_op){COPY_FIELDS(peer_copy), .peer = 1});
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        write_op(&(struct gt_wire_gpu_op){COMMON_FIELDS(set), .kind = GT_WIRE_MEMSET,
                                          .bytes = set->bytes,
                                          .target = memory_of(set->memoryKind)});
        break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        write_graph((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        write_overhead((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        write_counter(&writer, record, clock_offset_ns);
        break;
    default:
        break;
    }
}

/* CUPTI's clock is ours, except under WSL. */
static int64_t measure_clock_offset(void)
{
    uint64_t theirs = 0;
    int64_t before = gt_inject_now();
    if (gt_cupti.GetTimestamp(&theirs) != CUPTI_SUCCESS)
        return 0;
    int64_t after = gt_inject_now();
    int64_t offset = before + (after - before) / 2 - (int64_t)theirs;
    return llabs(offset) > after - before + 1000000 ? offset : 0;
}

/* A profiler that does not subscribe, such as a newer torch.profiler, can take the buffers without
 * an error on either side. It shows by putting its own clock in place. CUPTI is then left to it:
 * a flush of ours would call into it, even after its exit handlers have run. */
static bool was_taken_over(int64_t offset_ns)
{
    if (llabs(offset_ns - first_offset_ns) < OTHER_CLOCK_NS)
        return false;
    ready = false;
    gt_spool_stop(GT_WIRE_STOP_CUPTI_IN_USE,
                  "another profiler in the program, such as torch.profiler, took CUPTI over; turn "
                  "it off and record again");
    return true;
}

static size_t next_buffer_size(void)
{
    static size_t size = SMALLEST_BUFFER;
    static int64_t last_request_ns;
    int64_t now = gt_inject_now(), gap_ns = now - last_request_ns;
    last_request_ns = now;
    if (gap_ns < GROW_BELOW_NS && size < LARGEST_BUFFER)
        size = 2 * size + BUFFER_MARK;
    for (; gap_ns > SHRINK_ABOVE_NS && size > SMALLEST_BUFFER; gap_ns /= 2)
        size = (size - BUFFER_MARK) / 2;
    return size;
}

static void CUPTIAPI on_request(uint8_t **buffer, size_t *size, size_t *max_records)
{
    int saved_errno = errno;
    pthread_mutex_lock(&spare_lock);
    size_t bytes = next_buffer_size();
    *buffer = bytes == LARGEST_BUFFER && spare_count ? spare[--spare_count] : NULL;
    pthread_mutex_unlock(&spare_lock);
    if (!*buffer)
        *buffer = calloc(1, bytes);
    *size = *buffer ? bytes : 0;
    *max_records = 0;
    errno = saved_errno;
}

static bool keep_spare(uint8_t *buffer, size_t used)
{
    memset(buffer, 0, used);
    pthread_mutex_lock(&spare_lock);
    bool kept = spare_count < SPARE_BUFFERS;
    if (kept)
        spare[spare_count++] = buffer;
    pthread_mutex_unlock(&spare_lock);
    return kept;
}

static void CUPTIAPI on_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)context;
    (void)stream;
    /* A buffer of another size is another profiler's, whose callbacks ours have replaced. */
    if (!buffer || (size + BUFFER_MARK) % 4096)
        return;
    int saved_errno = errno;
    int64_t offset = measure_clock_offset();
    if (used && gt_spool_live && !was_taken_over(offset)) {
        pthread_mutex_lock(&writer_lock);
        clock_offset_ns = offset;
        CUpti_Activity *record = NULL;
        CUptiResult result;
        while ((result = gt_cupti.ActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS)
            write_record(record);
        pthread_mutex_unlock(&writer_lock);
        gt_spool_count(GT_WIRE_BAD_BUFFERS, result != CUPTI_ERROR_MAX_LIMIT_REACHED);
    }
    if (size != LARGEST_BUFFER || !keep_spare(buffer, used))
        free(buffer);
    errno = saved_errno;
}

void gt_activity_start(bool whole_graphs, gt_counter_handler *on_counter)
{
    has_whole_graphs = whole_graphs;
    write_counter = on_counter;
    if (gt_cupti.version >= GT_CUPTI_14_0) {
        gt_inject_note("cupti",
                       "This program's CUPTI (version %u) is newer than gputrace, which cannot "
                       "read its GPU records: only calls were recorded. Update gputrace.",
                       gt_cupti.version);
        gt_spool->flags |= GT_WIRE_LIGHT;
        return;
    }
    first_offset_ns = measure_clock_offset();
    uint8_t yes = 1;
    size_t size = sizeof yes;
    gt_cupti.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    gt_cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &yes);
    CUptiResult result = gt_cupti.ActivityRegisterCallbacks(on_request, on_complete);
    ready = result == CUPTI_SUCCESS;
    if (!ready) {
        gt_inject_note("cupti", "CUPTI gives no GPU records (%s): only calls were recorded.",
                       gt_cupti_error(result));
        gt_spool->flags |= GT_WIRE_LIGHT;
    }
}

bool gt_activity_is_ready(void)
{
    return ready;
}

bool gt_activity_has_whole_graphs(void)
{
    return ready && has_whole_graphs;
}

void gt_activity_enable(bool enabled)
{
    if (!ready || enabled == is_enabled || was_taken_over(measure_clock_offset()))
        return;
    is_enabled = enabled;
    for (size_t i = has_whole_graphs ? 0 : 1; i < sizeof kinds / sizeof *kinds; i++) {
        CUptiResult result =
            (enabled ? gt_cupti.ActivityEnable : gt_cupti.ActivityDisable)(kinds[i]);
        if (result != CUPTI_SUCCESS && enabled)
            gt_inject_note("cupti", "CUPTI refused to record some of the GPU's work (%s).",
                           gt_cupti_error(result));
    }
}

void gt_activity_flush(bool last)
{
    if (!ready)
        return;
    pthread_mutex_lock(&flush_lock);
    if (ready && !was_taken_over(measure_clock_offset())) {
        int64_t now = gt_inject_now();
        size_t dropped = 0;
        gt_cupti.ActivityFlushAll(last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
        gt_cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped);
        gt_spool_count(GT_WIRE_DROPPED, dropped);
        gt_spool->flushed_ns = now;
        ready = ready && !last;
    }
    pthread_mutex_unlock(&flush_lock);
}
