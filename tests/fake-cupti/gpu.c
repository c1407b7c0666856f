/* A GPU that runs nothing: each stream only knows until when it is busy, on the real clock. */
#include "tests/fake-cupti/fake.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum {
    BILLION = 1000000000,
    START_DELAY_NS = 3000,
    CONTEXT_NS = 2000000
};

const struct fake_tool *_Atomic fake_tool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t context_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic CUcontext primary[FAKE_DEVICES];
static _Atomic uint32_t last_correlation, last_context, last_stream = 6;

static _Thread_local struct {
    CUcontext context;
    CUstream per_thread;
    uint32_t correlation;
    unsigned depth;
    struct fake_op meeting; /* launched, and not yet reported, if it has `meet` */
} self;

int64_t fake_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * (int64_t)BILLION + now.tv_nsec;
}

int64_t fake_setting(const char *name, int64_t otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtoll(text, NULL, 0) : otherwise;
}

static void announce(CUpti_CallbackId id, CUcontext context);

static void inject(void)
{
    last_correlation = (uint32_t)fake_setting("FAKE_FIRST_CORRELATION", 1) - 1;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
    announce(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL);
}

CUresult cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, inject);
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static bool report(struct fake_call *call)
{
    const struct fake_tool *tool = fake_tool;
    call->data.context = fake_context();
    call->data.contextUid = call->data.context ? call->data.context->id : 0;
    return tool && tool->callback(call->domain, call->id, &call->data);
}

/* A nested call shares the id of the call around it. */
void fake_enter(struct fake_call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                const char *name, const void *parameters)
{
    if (!self.depth++)
        do
            self.correlation = ++last_correlation;
        while (!self.correlation);
    *call = (struct fake_call){.domain = domain, .id = id};
    call->data = (CUpti_CallbackData){
        .callbackSite = CUPTI_API_ENTER,
        .functionName = name,
        .functionParams = parameters,
        .correlationData = &call->user_data,
        .correlationId = self.correlation,
    };
    call->reported = report(call);
}

int fake_exit(struct fake_call *call, int result)
{
    call->data.callbackSite = CUPTI_API_EXIT;
    call->data.functionReturnValue = &result;
    if (call->reported)
        report(call);
    call->data.functionReturnValue = NULL;
    self.depth--;
    return result;
}

uint32_t fake_correlation(void)
{
    return self.correlation;
}

CUcontext fake_context(void)
{
    return self.context && !self.context->destroyed ? self.context : NULL;
}

void fake_make_current(CUcontext context)
{
    self.context = context;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    FAKE_TRACED(DRIVER, cuCtxSetCurrent, (self.context = ctx, CUDA_SUCCESS), ctx);
}

static void announce(CUpti_CallbackId id, CUcontext context)
{
    const struct fake_tool *tool = fake_tool;
    if (tool)
        tool->callback(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){.context = context});
}

/* Contexts and streams are never freed, since other threads and queued records point to them. */
CUcontext fake_primary_context(int device)
{
    static struct CUctx_st contexts[1024];
    pthread_mutex_lock(&context_lock);
    CUcontext context = primary[device];
    if (!context) {
        context = &contexts[++last_context % 1024];
        *context = (struct CUctx_st){.id = last_context, .device = device};
        context->legacy = (struct CUstream_st){.context = context, .id = ++last_stream};
        fake_wait_until(fake_now() + CONTEXT_NS);
        primary[device] = context;
        fake_charge(device, fake_tool ? FAKE_CUPTI_MIB << 20 : 0);
        announce(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, context);
    }
    pthread_mutex_unlock(&context_lock);
    return context;
}

CUresult fake_end_context(int device)
{
    pthread_mutex_lock(&context_lock);
    CUcontext context = primary[device];
    if (context) {
        fake_wait_for_device();
        announce(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context);
        fake_free_context(context);
        fake_reset_charges(device);
        context->destroyed = true;
        primary[device] = NULL;
    }
    pthread_mutex_unlock(&context_lock);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    *flags = 0;
    *active = primary[dev] != NULL;
    return CUDA_SUCCESS;
}

/* Like the real driver, it gives a new stream the handle of one that was destroyed. */
static CUstream spare_streams;

CUstream fake_new_stream(bool blocking)
{
    CUcontext context = fake_context();
    pthread_mutex_lock(&lock);
    CUstream stream = spare_streams ? spare_streams : calloc(1, sizeof *stream);
    spare_streams = stream->next;
    *stream = (struct CUstream_st){
        .context = context, .id = ++last_stream, .blocking = blocking, .next = context->streams};
    context->streams = stream;
    pthread_mutex_unlock(&lock);
    return stream;
}

void fake_end_stream(CUstream stream)
{
    pthread_mutex_lock(&lock);
    CUstream *link = &stream->context->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    stream->next = spare_streams;
    spare_streams = stream;
    pthread_mutex_unlock(&lock);
}

CUstream fake_stream(CUstream handle)
{
    if (handle != CU_STREAM_PER_THREAD)
        return handle && handle != CU_STREAM_LEGACY ? handle : &fake_context()->legacy;
    if (!self.per_thread || self.per_thread->context != fake_context())
        self.per_thread = fake_new_stream(true);
    return self.per_thread;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The legacy stream and the blocking streams wait for each other. */
static int64_t ready_at(CUstream stream, bool all_streams)
{
    CUcontext context = stream->context;
    int64_t time = stream->busy_until;
    if (stream != &context->legacy)
        return stream->blocking ? later(time, context->legacy.busy_until) : time;
    for (CUstream other = context->streams; other; other = other->next)
        if (other->blocking || all_streams)
            time = later(time, other->busy_until);
    return time;
}

/* Takes the lock held, and gives it up. */
static int64_t run_and_unlock(const struct fake_op *op)
{
    int64_t end = op->start_ns + op->duration_ns;
    op->stream->busy_until = end > FAKE_FOREVER ? FAKE_FOREVER : end;
    pthread_mutex_unlock(&lock);
    const struct fake_tool *tool = fake_tool;
    if (tool)
        tool->op(op);
    return end;
}

static void finish_meeting(void)
{
    struct fake_op op = self.meeting;
    if (!op.meet)
        return;
    self.meeting.meet = NULL;
    op.duration_ns += later(op.meet(), op.start_ns) - op.start_ns;
    pthread_mutex_lock(&lock);
    run_and_unlock(&op);
}

int64_t fake_submit(CUstream handle, struct fake_op op)
{
    finish_meeting();
    CUstream stream = fake_stream(handle);
    struct CUgraph_st *graph = stream->capture;
    if (graph) {
        op.graph = graph->id;
        op.graph_node = (uint64_t)graph->id << 32 | graph->count;
        graph->ops[graph->count++] = op;
        return 0;
    }
    op.stream = stream;
    op.correlation = self.correlation;
    pthread_mutex_lock(&lock);
    op.start_ns = later(fake_now() + START_DELAY_NS, ready_at(stream, false));
    if (!op.meet)
        return run_and_unlock(&op);
    pthread_mutex_unlock(&lock);
    self.meeting = op;
    return op.start_ns;
}

static int64_t busy_until(CUstream stream, bool all_streams)
{
    finish_meeting();
    pthread_mutex_lock(&lock);
    int64_t time = ready_at(stream, all_streams);
    pthread_mutex_unlock(&lock);
    return time;
}

int64_t fake_busy_until(CUstream handle)
{
    return busy_until(fake_stream(handle), false);
}

void fake_hold_until(CUstream handle, int64_t time_ns)
{
    CUstream stream = fake_stream(handle);
    pthread_mutex_lock(&lock);
    stream->busy_until = later(stream->busy_until, time_ns);
    pthread_mutex_unlock(&lock);
}

CUresult fake_wait_until(int64_t time_ns)
{
    struct timespec until = {time_ns / BILLION, time_ns % BILLION};
    while (fake_now() < time_ns)
        if (time_ns - fake_now() > 20000)
            clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL);
    return CUDA_SUCCESS;
}

CUresult fake_wait_for_device(void)
{
    CUcontext context = fake_context();
    return fake_wait_until(context ? busy_until(&context->legacy, true) : 0);
}
