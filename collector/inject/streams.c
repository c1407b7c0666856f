#include "collector/inject/streams.h"

#include "collector/inject/cupti.h"
#include "collector/inject/driver.h"
#include "collector/inject/hash_table.h"
#include "collector/inject/shared.h"

#include <pthread.h>

/* A value in `known` is context << 32 | stream, or this. */
enum {
    DESTROYED = 1
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_hash_table known;
/* Rises whenever a handle may have changed its meaning. */
static _Atomic uint64_t generation;
static atomic_int captures;

static uint64_t handle_key(const void *handle)
{
    return gt_hash_mix(0, (uintptr_t)handle);
}

static uint64_t look_up(uint64_t key)
{
    pthread_mutex_lock(&lock);
    uint64_t value = gt_hash_table_get(&known, key);
    pthread_mutex_unlock(&lock);
    return value == DESTROYED ? 0 : value;
}

static void store(uint64_t key, uint64_t value)
{
    pthread_mutex_lock(&lock);
    gt_hash_table_put(&known, key, value);
    pthread_mutex_unlock(&lock);
}

static enum gt_wire_stream_kind default_kind(const struct gt_open_call *open)
{
    CUstream handle = open->arguments.stream;
    if (handle == CU_STREAM_PER_THREAD || (!handle && open->function->flags & GT_WIRE_PER_THREAD))
        return GT_WIRE_STREAM_PER_THREAD;
    return !handle || handle == CU_STREAM_LEGACY ? GT_WIRE_STREAM_LEGACY : GT_WIRE_STREAM_UNKNOWN;
}

/* Asks CUPTI for a stream's number and writes its record. Returns a value for `known`, or 0. */
static uint64_t announce(const struct gt_open_call *open, CUstream handle,
                         enum gt_wire_stream_kind kind, int priority)
{
    struct gt_wire_stream record = {
        .context = open->context_id, .kind = kind, .priority = priority};
    if (!open->context ||
        gt_cupti.GetStreamIdEx(handle ? NULL : open->context, handle,
                               kind == GT_WIRE_STREAM_PER_THREAD, &record.stream) != CUPTI_SUCCESS)
        return 0;
    gt_inject_emit(GT_WIRE_STREAM, &record, sizeof record, NULL);
    return (uint64_t)record.context << 32 | record.stream;
}

static uint64_t resolve(const struct gt_open_call *open, enum gt_wire_stream_kind kind,
                        uint64_t key, bool is_sound)
{
    /* Each thread has its own per-thread stream, made when it is first used. */
    if (kind == GT_WIRE_STREAM_PER_THREAD) {
        return is_sound ? announce(open, NULL, kind, 0) : 0;
    }
    uint64_t value = look_up(key);
    if (!value && (is_sound || kind == GT_WIRE_STREAM_LEGACY)) {
        value = announce(open, kind ? NULL : open->arguments.stream, kind, 0);
        if (value)
            store(key, value);
    }
    return value;
}

void gt_streams_identify(struct gt_stream_cache *cache, const struct gt_open_call *open,
                         bool is_sound, struct gt_wire_call *call)
{
    uint64_t now = atomic_load_explicit(&generation, memory_order_acquire);
    if (cache->generation != now)
        *cache = (struct gt_stream_cache){.generation = now};
    enum gt_wire_stream_kind kind = default_kind(open);
    uint64_t key = kind ? gt_hash_mix(kind, open->context_id) : handle_key(open->arguments.stream);
    struct gt_cached_stream *entry = &cache->entries[key % GT_CACHED_STREAMS];
    if (entry->key != key) {
        uint64_t value = resolve(open, kind, key, is_sound);
        if (!value)
            return;
        *entry = (struct gt_cached_stream){key, (uint32_t)(value >> 32), (uint32_t)value};
    }
    call->context = entry->context;
    call->stream = entry->stream;
}

void gt_streams_made(const struct gt_open_call *open, struct gt_wire_call *call)
{
    CUstream handle = *(CUstream *)open->arguments.out;
    bool blocks = !(open->arguments.i & CU_STREAM_NON_BLOCKING);
    uint64_t value =
        announce(open, handle, blocks ? GT_WIRE_STREAM_BLOCKING : GT_WIRE_STREAM_NON_BLOCKING,
                 open->arguments.j);
    store(handle_key(handle), value ? value : DESTROYED);
    call->stream = (uint32_t)value;
}

void gt_streams_forget(void *handle)
{
    if (handle)
        store(handle_key(handle), DESTROYED);
    generation++;
}

void gt_streams_name(void *handle, const char *name)
{
    uint64_t value = look_up(handle_key(handle));
    if (!value)
        return;
    struct gt_wire_stream_name record = {.context = (uint32_t)(value >> 32),
                                         .stream = (uint32_t)value,
                                         .name = gt_inject_string(name)};
    gt_inject_emit(GT_WIRE_STREAM_NAME, &record, sizeof record, NULL);
}

bool gt_streams_follow_capture(const struct gt_open_call *open, int result)
{
    enum gt_action action = open->function->signature->action;
    if (action == GT_BEGIN_CAPTURE || action == GT_END_CAPTURE) {
        if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
            captures += action == GT_BEGIN_CAPTURE ? 1 : -1;
        return false;
    }
    if (!atomic_load_explicit(&captures, memory_order_relaxed) || result != CUDA_SUCCESS)
        return false;
    /* Other streams join a capture through events, so only the driver knows which are in it. */
    enum gt_wire_stream_kind kind = default_kind(open);
    return kind != GT_WIRE_STREAM_LEGACY &&
           gt_driver_is_capturing(kind ? CU_STREAM_PER_THREAD : open->arguments.stream);
}
