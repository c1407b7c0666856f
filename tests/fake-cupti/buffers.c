/* CUPTI's activity buffers. As with the real one, a buffer is withheld while any work in it is
 * unfinished, a forced flush gives such work no times, and nothing comes in order. */
#include "tests/fake-cupti/fake.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KIND(name) CUPTI_ACTIVITY_KIND_##name

enum {
    POISON = 0xa5,
    KINDS = 128
};

/* The newest layouts that the headers have. An older CUPTI gives the first part of each. */
union fake_record {
    CUpti_Activity any;
#if CUPTI_API_VERSION >= 130000
    CUpti_ActivityKernel10 kernel;
#else
    CUpti_ActivityKernel9 kernel;
#endif
#if CUPTI_API_VERSION >= 26
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityUnifiedMemoryCounter3 counter;
#else
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityUnifiedMemoryCounter2 counter;
#endif
    CUpti_ActivityMemset4 set;
    CUpti_ActivityGraphTrace graph;
    struct {
        CUpti_ActivityOverhead base;
        uint32_t correlation, padding;
        void *details;
    } overhead;
    unsigned char bytes[256];
};

struct buffer {
    uint8_t *bytes;
    size_t size, used; /* records fill it from the end, so the newest comes first */
    int64_t complete_ns;
    struct buffer *older;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, delivery_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *buffers, *open_buffer;
static _Atomic CUpti_BuffersCallbackRequestFunc request;
static _Atomic CUpti_BuffersCallbackCompleteFunc complete;
static _Atomic CUpti_TimestampCallbackFunc other_clock;
static atomic_bool enabled[KINDS], counters_configured, wants_zeros, system_thread_ids;
static atomic_int to_drop;
static atomic_size_t dropped;

static size_t size_of(CUpti_ActivityKind kind)
{
    uint32_t version = fake_cupti_version();
    switch (kind) {
    case KIND(CONCURRENT_KERNEL):
        return version >= 130100 ? 232 : version >= 130000 ? 216 : 208;
    case KIND(MEMCPY):
        return version >= 26 ? 96 : 88;
    case KIND(MEMSET):
        return 88;
    case KIND(GRAPH_TRACE):
        return 56;
    case KIND(OVERHEAD):
        return version >= 22 ? 56 : version >= 21 ? 48 : 40;
    case KIND(UNIFIED_MEMORY_COUNTER):
        return version >= 26 ? 104 : 64;
    default:
        return 0;
    }
}

static struct buffer *new_buffer(void)
{
    struct buffer buffer = {.older = buffers};
    size_t max_records;
    atomic_load (&request)(&buffer.bytes, &buffer.size, &max_records);
    if (!buffer.bytes)
        return NULL;
    for (size_t i = 0; wants_zeros && i < buffer.size; i += 8)
        if (buffer.bytes[i])
            abort();
    return buffers = memcpy(malloc(sizeof buffer), &buffer, sizeof buffer);
}

static void add(const union fake_record *record, int64_t complete_ns)
{
    size_t size = size_of(record->any.kind);
    pthread_mutex_lock(&lock);
    if (!open_buffer || open_buffer->used + size > open_buffer->size)
        open_buffer = new_buffer();
    struct buffer *buffer = open_buffer;
    if (!buffer || to_drop > 0) {
        to_drop -= to_drop > 0;
        dropped++;
    } else {
        buffer->used += size;
        memcpy(buffer->bytes + buffer->size - buffer->used, record, size);
        if (buffer->complete_ns < complete_ns)
            buffer->complete_ns = complete_ns;
    }
    pthread_mutex_unlock(&lock);
}

/* From the real clock to CUPTI's. */
static uint64_t stamp(int64_t time_ns)
{
    CUpti_TimestampCallbackFunc clock = other_clock;
    return (uint64_t)time_ns + (clock ? clock() - (uint64_t)fake_now() : 0);
}

#define FILL(record, op)                                                                           \
    ((record).start = stamp((op)->start_ns), (record).end = (record).start + (op)->duration_ns,    \
     (record).deviceId = (uint32_t)(op)->stream->context->device,                                  \
     (record).contextId = (op)->stream->context->id, (record).streamId = (op)->stream->id,         \
     (record).correlationId = (op)->correlation, (record).graphId = (op)->graph,                   \
     (record).graphNodeId = (op)->graph_node)

bool fake_cupti_is_enabled(CUpti_ActivityKind kind)
{
    return enabled[kind];
}

void fake_cupti_op(const struct fake_op *op)
{
    if (!enabled[op->kind])
        return;
    union fake_record record;
    memset(&record, POISON, sizeof record);
    record.any.kind = op->kind;
    if (op->kind == KIND(CONCURRENT_KERNEL)) {
        FILL(record.kernel, op);
        record.kernel.name = op->name;
        record.kernel.gridX = (int32_t)op->grid;
        record.kernel.blockX = (int32_t)op->block;
        record.kernel.gridY = record.kernel.gridZ = record.kernel.blockY = record.kernel.blockZ = 1;
        record.kernel.registersPerThread = 32;
        record.kernel.staticSharedMemory = 1024;
        record.kernel.dynamicSharedMemory = 0;
        record.kernel.localMemoryPerThread = 0;
        record.kernel.localMemoryTotal_v2 = 0;
    } else if (op->kind == KIND(GRAPH_TRACE)) {
        record.graph = (CUpti_ActivityGraphTrace){
            .kind = op->kind,
            .correlationId = op->correlation,
            .start = stamp(op->start_ns),
            .end = stamp(op->start_ns + op->duration_ns),
            .deviceId = (uint32_t)op->stream->context->device,
            .graphId = op->graph,
            .contextId = op->stream->context->id,
            .streamId = op->stream->id,
        };
    } else if (op->kind == KIND(MEMCPY)) {
        FILL(record.copy, op);
        record.copy.bytes = op->bytes;
        record.copy.srcKind = (uint8_t)op->source;
        record.copy.dstKind = (uint8_t)op->target;
    } else {
        FILL(record.set, op);
        record.set.bytes = op->bytes;
        record.set.memoryKind = (uint16_t)op->target;
    }
    add(&record, op->start_ns + op->duration_ns);
}

void fake_cupti_overhead(CUpti_ActivityOverheadKind kind, int64_t start_ns, uint32_t correlation)
{
    if (!enabled[KIND(OVERHEAD)])
        return;
    union fake_record record = {.overhead.base = {.kind = KIND(OVERHEAD),
                                                  .overheadKind = kind,
                                                  .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
                                                  .start = stamp(start_ns),
                                                  .end = stamp(fake_now())}};
    record.overhead.base.objectId.pt.threadId =
        system_thread_ids ? (uint32_t)syscall(SYS_gettid) : (uint32_t)pthread_self();
    record.overhead.correlation = correlation;
    add(&record, 0);
}

void fake_cupti_counter(int kind, uint64_t address, uint64_t value, unsigned cause)
{
    if (!enabled[KIND(UNIFIED_MEMORY_COUNTER)])
        return;
    bool instant = kind == 3 || kind == 5 || kind == 7;
    uint64_t now = stamp(fake_now());
    add(&(union fake_record){.counter = {.kind = KIND(UNIFIED_MEMORY_COUNTER),
                                         .counterKind =
                                             (CUpti_ActivityUnifiedMemoryCounterKind)kind,
                                         .value = value,
                                         .start = now,
                                         .end = instant ? 0 : now + 1000 + value / 20,
                                         .address = address,
                                         .srcId = kind == 5,
                                         .flags = cause}},
        0);
}

void fake_cupti_drop(int records)
{
    to_drop = records;
}

static void deliver(struct buffer *buffer)
{
    memmove(buffer->bytes, buffer->bytes + buffer->size - buffer->used, buffer->used);
    memset(buffer->bytes + buffer->used, 0, buffer->size - buffer->used);
    uint64_t now = stamp(fake_now());
    for (size_t at = 0; at < buffer->used;) {
        CUpti_Activity *record = (CUpti_Activity *)(buffer->bytes + at);
        CUpti_ActivityKernel9 *kernel = (CUpti_ActivityKernel9 *)record;
        CUpti_ActivityMemcpy5 *copy = (CUpti_ActivityMemcpy5 *)record;
        if (record->kind == KIND(CONCURRENT_KERNEL) && kernel->end > now)
            kernel->start = kernel->end = 0;
        if ((record->kind == KIND(MEMCPY) || record->kind == KIND(MEMSET)) && copy->end > now)
            copy->start = copy->end = 0;
        at += size_of(record->kind);
    }
    atomic_load (&complete)(NULL, 0, buffer->bytes, buffer->size, buffer->used);
    free(buffer);
}

static void flush(bool open_too, bool forced)
{
    pthread_mutex_lock(&delivery_lock);
    pthread_mutex_lock(&lock);
    struct buffer *ready = NULL, **last = &ready;
    int64_t now = fake_now();
    for (struct buffer **link = &buffers, *buffer; (buffer = *link);) {
        if (!forced && (buffer->complete_ns > now || (buffer == open_buffer && !open_too))) {
            link = &buffer->older;
            continue;
        }
        open_buffer = buffer == open_buffer ? NULL : open_buffer;
        *link = buffer->older;
        *last = buffer;
        last = &buffer->older;
    }
    *last = NULL;
    pthread_mutex_unlock(&lock);
    for (struct buffer *next; ready; ready = next) {
        next = ready->older;
        deliver(ready);
    }
    pthread_mutex_unlock(&delivery_lock);
}

/* CUPTI's own thread hands over full buffers unasked. */
static void *deliver_full_buffers(void *unused)
{
    for (;;) {
        usleep(5000);
        flush(false, false);
    }
    return unused;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    request = funcBufferRequested;
    if (atomic_exchange(&complete, funcBufferCompleted))
        return CUPTI_SUCCESS;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t worker;
    if (pthread_create(&worker, NULL, deliver_full_buffers, NULL) == 0)
        pthread_detach(worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (!complete)
        return CUPTI_ERROR_INVALID_OPERATION;
    flush(true, flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;
    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return size_of((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *count)
{
    *count = context || streamId ? 0 : atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    /* MEMORY2 can crash a correct program, and KERNEL makes kernels take turns. */
    if (kind == KIND(MEMORY2) || kind == KIND(KERNEL))
        abort();
    if (!complete || (kind == KIND(UNIFIED_MEMORY_COUNTER) && !counters_configured))
        return CUPTI_ERROR_NOT_INITIALIZED;
    enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count)
{
    if (fake_setting("FAKE_NO_MANAGED_COUNTERS", 0))
        return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
    counters_configured = config && count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    if (attr == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER && *valueSize == 1)
        wants_zeros = *(const uint8_t *)value;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    size_t answer = attr == CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE                 ? 3200000
                    : attr == CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_PRE_ALLOCATE_VALUE ? 3
                                                                                   : 0;
    memcpy(value, &answer, *valueSize);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    other_clock = funcTimestamp;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = stamp(fake_now());
    return CUPTI_SUCCESS;
}
