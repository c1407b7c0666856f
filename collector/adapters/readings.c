/* A reading takes ten times as long as a small cudaMalloc. So a
 * line gets them the first times it is run, and after that only when it takes memory to a new high.
 * What other calls change shows in the next reading, which then has their cause. */
#include "collector/adapters/readings.h"

#include "collector/adapters/host.h"
#include "collector/adapters/own_usage.h"
#include "collector/inject/cupti.h"
#include "collector/inject/driver.h"
#include "collector/inject/hash_table.h"
#include "collector/inject/spool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    READ_VISITS = 2,
    /* The driver cannot take or give back device memory in a shorter call. */
    QUICK_NS = 20000,
    /* A reading this recent stands for one before a call, or before a line's first launch. */
    FRESH_NS = 50000,
    FRESH_FOR_LAUNCH_NS = 5000000,
    /* Past this age, any call that can change memory is read around. */
    STALE_NS = 100000000,
    /* Readings may take this long, and one part in so many of the run. */
    ALLOWANCE_NS = 500000000,
    SHARE = 50,
    GRANULE_BYTES = 2 << 20,
    DEFAULT_STACK_BYTES = 1024,
    CAUSES = GT_SINCE_OBJECT + 1,
};

/* Where calls of several kinds came between two readings, the first of these names it. Allocations
 * come last because their own records tell their sizes. */
static const gt_reading_cause ranking[] = {GT_SINCE_CONTEXT, GT_SINCE_LIMIT,  GT_SINCE_FIRST_USE,
                                           GT_SINCE_MODULE,  GT_SINCE_OBJECT, GT_SINCE_ALLOCATION};

static struct gpu_readings {
    bool unread[CAUSES];      /* such a call has ended since the last reading */
    unsigned running[CAUSES]; /* threads that are in one */
    bool is_due, may_have_context, made_context;
    int contexts;
    uint64_t stack_bytes; /* of each GPU thread */
    int64_t read_ns;
    int64_t live_bytes, high_bytes; /* the second is the most that was live at a reading */
} gpus[GT_ADAPTER_DEVICES];

/* The call with a cause that this thread is in; one inside it is part of it. */
static _Thread_local struct {
    const void *parameters;
    const char *name;
    int device;
    bool is_read;
    int64_t start_ns;
} open_call;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_hash_table visits;
static int last_device = -1;
static int64_t started_ns, spent_ns, loaded_tracer_bytes;
static struct gt_cupti_buffers cupti_buffers;
static int all_contexts;
static atomic_bool is_due;

static gt_reading_cause cause_of(enum gt_hook_cause cause)
{
    switch (cause) {
    case GT_HOOK_CONTEXT:
        return GT_SINCE_CONTEXT;
    case GT_HOOK_MODULE:
    case GT_HOOK_SLOW_QUERY:
        return GT_SINCE_MODULE;
    case GT_HOOK_LIMIT:
        return GT_SINCE_LIMIT;
    case GT_HOOK_ALLOCATE:
    case GT_HOOK_FREE:
    case GT_HOOK_POOL:
        return GT_SINCE_ALLOCATION;
    case GT_HOOK_OBJECT:
        return GT_SINCE_OBJECT;
    case GT_HOOK_SLOW_LAUNCH:
        return GT_SINCE_FIRST_USE;
    default:
        return GT_SINCE_NOTHING;
    }
}

static int64_t host_total(const struct gt_wire_reading *reading)
{
    int64_t parts[] = {reading->anonymous_bytes, reading->file_bytes, reading->shared_bytes};
    int64_t total = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        total += parts[i] > 0 ? parts[i] : 0;
    return total;
}

static struct gt_wire_reading read_host(gt_reading_cause cause, gt_reading_occasion occasion)
{
    struct gt_wire_reading reading = {
        .device = -1,
        .time_ns = gt_inject_now(),
        .process_bytes = -1,
        .device_used_bytes = -1,
        .device_free_bytes = -1,
        .device_reserved_bytes = -1,
        .tracer_device_bytes = -1,
        .thread = gt_inject_thread_id(),
        .occasion = (uint8_t)occasion,
        .cause = (uint8_t)cause,
    };
    gt_host_read(&reading);
    if (cause != GT_SINCE_LAUNCH)
        reading.tracer_bytes = loaded_tracer_bytes + all_contexts * cupti_buffers.host_bytes +
                               (int64_t)gt_spool->chunk_count * GT_WIRE_CHUNK_BYTES;
    return reading;
}

static void take(int device, gt_reading_occasion occasion, uint32_t stack, int64_t allocated_bytes)
{
    struct gpu_readings *gpu = &gpus[device];
    gt_reading_cause cause = GT_SINCE_NOTHING;
    for (size_t i = 0; !cause && i < sizeof ranking / sizeof *ranking; i++)
        if (gpu->unread[ranking[i]] || gpu->running[ranking[i]])
            cause = ranking[i];
    struct gt_wire_reading reading = read_host(cause, occasion);
    reading.device = device;
    reading.stack = stack;
    reading.tracer_device_bytes = gpu->contexts * cupti_buffers.device_bytes;
    gt_nvml_device(&reading);
    gt_own_usage_write(&reading, (struct gt_own_usage_evidence){
                                     gpu->may_have_context, gpu->made_context, allocated_bytes});
    memset(gpu->unread, 0, sizeof gpu->unread);
    gpu->is_due = false;
    if (gpu->live_bytes > gpu->high_bytes)
        gpu->high_bytes = gpu->live_bytes;
    gpu->read_ns = gt_inject_now();
    spent_ns += gpu->read_ns - reading.time_ns;
}

static bool can_afford(int64_t now_ns)
{
    return spent_ns < ALLOWANCE_NS + (now_ns - started_ns) / SHARE;
}

static bool has_unread(const struct gpu_readings *gpu)
{
    return memchr(gpu->unread, true, sizeof gpu->unread) != NULL;
}

static bool is_worth_reading(const struct gt_hook_call *call, const struct gpu_readings *gpu,
                             int64_t now_ns)
{
    /* Libraries retain and release the primary context all the time, which changes nothing. */
    if (call->cause == GT_HOOK_CONTEXT &&
        (!gpu->contexts || !strstr(call->name, "CtxRe") || strstr(call->name, "Reset")))
        return true;
    uint64_t key = gt_hash_mix(call->call->stack, (uintptr_t)call->name);
    uint64_t count = gt_hash_table_get(&visits, key);
    bool is_new = count < READ_VISITS && gt_hash_table_put(&visits, key, count + 1);
    return now_ns - gpu->read_ns > STALE_NS || (is_new && can_afford(now_ns));
}

/* A launch that needs more local memory raises the limit by itself, even where it is not traced.
 * The lock is let go meanwhile: the driver tells of contexts while it holds locks of its own. */
static void check_stacks(const struct gt_hook_call *call, struct gpu_readings *gpu)
{
    if (call->device < 0 || call->cause == GT_HOOK_CONTEXT)
        return;
    pthread_mutex_unlock(&lock);
    uint64_t bytes = gt_driver_stack_bytes();
    pthread_mutex_lock(&lock);
    gpu->unread[GT_SINCE_LIMIT] |= bytes > gpu->stack_bytes;
    gpu->stack_bytes = bytes ? bytes : gpu->stack_bytes;
}

/* Code is loaded for no device in particular when no context is current. */
static int device_of(const struct gt_hook_call *call)
{
    if (gt_adapter_knows_device(call->device))
        last_device = call->device;
    return last_device;
}

static void before(const struct gt_hook_call *call)
{
    gt_reading_cause cause = cause_of(call->cause);
    if (open_call.name || (!cause && call->cause != GT_HOOK_FIRST_LAUNCH))
        return;
    pthread_mutex_lock(&lock);
    int device = device_of(call);
    if (device >= 0) {
        struct gpu_readings *gpu = &gpus[device];
        int64_t now_ns = gt_inject_now(), age_ns = now_ns - gpu->read_ns;
        bool is_read = cause ? is_worth_reading(call, gpu, now_ns)
                             : age_ns > FRESH_FOR_LAUNCH_NS && can_afford(now_ns);
        if (is_read)
            check_stacks(call, gpu);
        if (is_read && (age_ns > FRESH_NS || has_unread(gpu)))
            take(device, GT_READING_BEFORE, call->call->stack, 0);
        if (cause) {
            gpu->running[cause]++;
            gpu->may_have_context = true;
            open_call = (__typeof__(open_call)){call->parameters, call->name, device, is_read,
                                                gt_inject_now()};
        }
    }
    pthread_mutex_unlock(&lock);
}

/* Gives the bytes that the call took straight from the driver. */
static int64_t count_allocation(const struct gt_hook_call *call, struct gpu_readings *gpu)
{
    const struct gt_wire_allocation *allocation = call->allocation;
    if (!allocation || !allocation->id || allocation->flags & GT_WIRE_STREAM_ORDERED ||
        (allocation->memory != GT_WIRE_MEMORY_DEVICE && allocation->memory != GT_WIRE_MEMORY_ARRAY))
        return 0;
    int64_t bytes = (int64_t)allocation->bytes;
    gpu->live_bytes += call->cause == GT_HOOK_ALLOCATE ? bytes : -bytes;
    return call->cause == GT_HOOK_ALLOCATE ? bytes : 0;
}

static void finish_call(const struct gt_hook_call *call, gt_reading_cause cause, int64_t now_ns)
{
    struct gpu_readings *gpu = &gpus[open_call.device];
    bool is_slow = now_ns - open_call.start_ns >= QUICK_NS;
    int64_t allocated_bytes = count_allocation(call, gpu);
    int64_t rise = gpu->live_bytes - gpu->high_bytes;
    bool is_high = allocated_bytes && rise > 0 && (is_slow || rise >= GRANULE_BYTES);
    bool was_refused = call->allocation && !call->allocation->id;
    if (cause == GT_SINCE_LIMIT)
        check_stacks(call, gpu);
    gpu->running[cause]--;
    gpu->unread[cause] |= (is_slow && cause != GT_SINCE_CONTEXT) || is_high || open_call.is_read;
    if (open_call.is_read || gpu->unread[GT_SINCE_CONTEXT] ||
        ((is_high || was_refused) && can_afford(now_ns)))
        take(open_call.device, GT_READING_AFTER, call->call->stack,
             open_call.is_read ? allocated_bytes : 0);
    open_call.name = NULL;
}

/* For what shows only afterwards. */
static void notice(const struct gt_hook_call *call, gt_reading_cause cause, int64_t now_ns)
{
    int device = device_of(call);
    if (device < 0)
        return;
    struct gpu_readings *gpu = &gpus[device];
    gpu->unread[cause] = true;
    if (!is_worth_reading(call, gpu, now_ns))
        return;
    check_stacks(call, gpu);
    take(device, GT_READING_AFTER, call->call->stack, 0);
}

static void count_context(const struct gt_hook_call *call, bool is_made)
{
    if (!gt_adapter_knows_device(call->device))
        return;
    struct gpu_readings *gpu = &gpus[call->device];
    gpu->contexts += is_made ? 1 : -1;
    all_contexts += is_made ? 1 : -1;
    gpu->unread[GT_SINCE_CONTEXT] = gpu->may_have_context = gpu->made_context = true;
    if (gpu->contexts == is_made) {
        gpu->live_bytes = gpu->high_bytes = 0;
        gpu->stack_bytes = DEFAULT_STACK_BYTES;
    }
}

static void take_due(uint32_t stack, int64_t now_ns)
{
    is_due = false;
    for (int device = 0; device < GT_ADAPTER_DEVICES; device++)
        if (gpus[device].is_due && can_afford(now_ns))
            take(device, GT_READING_AFTER, stack, 0);
}

static void write_host(gt_reading_cause cause, uint32_t stack)
{
    static int64_t launch_bytes;
    struct gt_wire_reading reading =
        read_host(cause, cause == GT_SINCE_LAUNCH ? GT_READING_BEFORE : GT_READING_AFTER);
    if (cause == GT_SINCE_LAUNCH)
        launch_bytes = host_total(&reading);
    if (cause == GT_SINCE_TRACER) {
        loaded_tracer_bytes = host_total(&reading) - launch_bytes - reading.tracer_bytes;
        reading.tracer_bytes += loaded_tracer_bytes;
    }
    reading.stack = stack;
    gt_inject_emit(GT_WIRE_READING, &reading, sizeof reading, NULL);
}

static void after(const struct gt_hook_call *call)
{
    gt_reading_cause cause = cause_of(call->cause);
    if (call->cause == GT_HOOK_SYNCHRONIZE && !is_due)
        return;
    int64_t now_ns = gt_inject_now();
    pthread_mutex_lock(&lock);
    if (call->cause == GT_HOOK_CUDA_STARTED)
        write_host(GT_SINCE_CUDA_START, gt_inject_stack());
    else if (call->cause == GT_HOOK_CONTEXT_MADE || call->cause == GT_HOOK_CONTEXT_ENDS)
        count_context(call, call->cause == GT_HOOK_CONTEXT_MADE);
    else if (open_call.name && open_call.name == call->name &&
             open_call.parameters == call->parameters)
        finish_call(call, cause, now_ns);
    else if (cause && !open_call.name)
        notice(call, cause, now_ns);
    if (is_due && call->name)
        take_due(call->call->stack, now_ns);
    pthread_mutex_unlock(&lock);
}

void gt_readings_take(int device, uint32_t stack)
{
    pthread_mutex_lock(&lock);
    if (gt_adapter_knows_device(device) && can_afford(gt_inject_now()))
        take(device, GT_READING_AFTER, stack, 0);
    pthread_mutex_unlock(&lock);
}

void gt_readings_pool_changed(int device, bool is_high)
{
    pthread_mutex_lock(&lock);
    gpus[device].unread[GT_SINCE_ALLOCATION] = true;
    if (is_high)
        is_due = gpus[device].is_due = true;
    pthread_mutex_unlock(&lock);
}

static void prepare(void)
{
    started_ns = gt_inject_now();
    write_host(GT_SINCE_LAUNCH, 0);
}

static void start(void)
{
    const char *loading = getenv("CUDA_MODULE_LOADING");
    if (loading && strcmp(loading, "EAGER") == 0)
        gt_inject_note(GT_NOTE_EAGER_LOADING, "CUDA_MODULE_LOADING was EAGER, so every kernel of "
                                              "every library was loaded, used or not.");
    gt_nvml_open();
    cupti_buffers = gt_cupti_buffers();
    write_host(GT_SINCE_TRACER, 0);
}

static void at_exit(void)
{
    pthread_mutex_lock(&lock);
    for (int device = 0; device < GT_ADAPTER_DEVICES; device++)
        if (gpus[device].read_ns)
            take(device, GT_READING_BEFORE, 0, 0);
    gt_own_usage_flush();
    pthread_mutex_unlock(&lock);
}

const struct gt_hooks gt_reading_hooks = {
    .prepare = prepare, .start = start, .before = before, .after = after, .exit = at_exit};
