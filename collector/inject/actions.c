#include "collector/inject/actions.h"

#include "collector/inject/activity.h"
#include "collector/inject/allocate.h"
#include "collector/inject/blocks.h"
#include "collector/inject/cupti.h"
#include "collector/inject/driver.h"
#include "collector/inject/graphs.h"
#include "collector/inject/managed.h"
#include "collector/inject/shared.h"
#include "collector/inject/thread.h"
#include "collector/inject/window.h"

#include <string.h>

/* One end of a 2D or 3D copy. */
static uint8_t shaped_end(CUmemorytype type, const void *host, CUdeviceptr device,
                          uint64_t *address)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return GT_WIRE_MEMORY_ARRAY;
    *address = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device;
    return type == CU_MEMORYTYPE_HOST     ? GT_WIRE_MEMORY_PAGEABLE
           : type == CU_MEMORYTYPE_DEVICE ? GT_WIRE_MEMORY_DEVICE
                                          : GT_WIRE_MEMORY_UNKNOWN;
}

#define READ_SHAPE(call, arguments, shape, depth)                                                  \
    do {                                                                                           \
        (call)->source = shaped_end((shape)->srcMemoryType, (shape)->srcHost, (shape)->srcDevice,  \
                                    &(arguments)->source);                                         \
        (call)->target = shaped_end((shape)->dstMemoryType, (shape)->dstHost, (shape)->dstDevice,  \
                                    &(arguments)->target);                                         \
        (arguments)->size = (shape)->WidthInBytes * (shape)->Height * (depth);                     \
    } while (0)

_Static_assert(offsetof(CUDA_MEMCPY3D, Depth) == offsetof(CUDA_MEMCPY3D_PEER, Depth),
               "copies between peers are read as plain 3D copies");

static void describe_transfer(struct gt_wire_call *call, struct gt_open_call *open)
{
    const struct gt_signature *signature = open->function->signature;
    struct gt_call_arguments *arguments = &open->arguments;
    const CUDA_MEMCPY2D *flat = arguments->more;
    const CUDA_MEMCPY3D *deep = arguments->more;
    call->source = (uint8_t)signature->source;
    call->target = (uint8_t)signature->target;
    if (signature->action == GT_COPY_2D && flat)
        READ_SHAPE(call, arguments, flat, 1);
    else if (signature->action == GT_COPY_3D && deep)
        READ_SHAPE(call, arguments, deep, deep->Depth);
    call->bytes += arguments->size;
    call->source = gt_blocks_memory_at(arguments->source, call->source);
    call->target = gt_blocks_memory_at(arguments->target, call->target);
    arguments->has_stream = true;
}

void gt_actions_before(struct gt_thread *thread, struct gt_open_call *open)
{
    const struct gt_signature *signature = open->function->signature;
    struct gt_wire_call *call = &thread->slot->call;
    struct gt_call_arguments *arguments = &open->arguments;
    switch (signature->action) {
    case GT_LAUNCH_WITH_CONFIG:
        arguments->has_stream = arguments->more != NULL;
        if (arguments->more)
            arguments->stream = ((const CUlaunchConfig *)arguments->more)->hStream;
        break;
    case GT_COPY:
    case GT_COPY_2D:
    case GT_COPY_3D:
    case GT_SET:
        describe_transfer(call, open);
        break;
    case GT_FREE:
    case GT_RELEASE_PHYSICAL:
        gt_allocate_before_free(call, open);
        break;
    case GT_END_CONTEXT:
        gt_activity_flush(false);
        break;
    default:
        break;
    }
    if (open->function->launches) {
        thread->calls.launches++;
        thread->calls.last_launch = call->correlation;
    }
    if (signature->target == GT_WIRE_MEMORY_MANAGED)
        gt_managed_start(false);
    if (arguments->handle && signature->action != GT_ALLOCATE_PITCHED)
        call->handle = arguments->handle;
    if (arguments->has_stream)
        gt_streams_identify(&thread->streams, open, false, call);
    if (signature->action == GT_DESTROY_STREAM)
        gt_streams_forget(arguments->stream);
}

static void write_advice(struct gt_thread *thread, const struct gt_call_arguments *arguments)
{
    struct gt_wire_call *call = &thread->slot->call;
    bool on_device = arguments->k == 0 || arguments->k == CU_MEM_LOCATION_TYPE_DEVICE;
    struct gt_wire_advice advice = {
        .advice = (uint32_t)arguments->i,
        .time_ns = call->start_ns,
        .correlation = call->correlation,
        .address = arguments->target,
        .bytes = arguments->size,
        .device = on_device && arguments->j >= 0 ? arguments->j : -1,
    };
    call->bytes = arguments->size;
    call->target = GT_WIRE_MEMORY_MANAGED;
    gt_spool_write(&thread->writer, GT_WIRE_ADVICE, &advice, sizeof advice, NULL);
}

static void name_made_object(struct gt_wire_call *call, const struct gt_call_arguments *arguments)
{
    if (arguments->out)
        memcpy(&call->handle, arguments->out, sizeof call->handle);
}

/* What only a call that worked can tell: its arguments are then known to be sound. */
static void after_success(struct gt_thread *thread, struct gt_open_call *open)
{
    struct gt_wire_call *call = &thread->slot->call;
    const struct gt_call_arguments *arguments = &open->arguments;
    switch (open->function->signature->action) {
    case GT_COPY:
    case GT_COPY_2D:
    case GT_COPY_3D:
        if (!call->source)
            call->source = gt_driver_memory_at(arguments->source);
        if (!call->target)
            call->target = gt_driver_memory_at(arguments->target);
        break;
    case GT_COPY_BATCH:
        for (size_t i = 0; i < arguments->size; i++)
            call->bytes += ((const size_t *)arguments->more)[i];
        break;
    case GT_PREFETCH:
    case GT_ADVISE:
        write_advice(thread, arguments);
        break;
    case GT_MAKE_STREAM:
        gt_streams_made(open, call);
        break;
    case GT_MAKE_OBJECT:
    case GT_END_CAPTURE:
        name_made_object(call, arguments);
        break;
    case GT_INSTANTIATE_GRAPH:
        name_made_object(call, arguments);
        gt_graphs_instantiated(arguments->more);
        break;
    case GT_SET_LIMIT:
        call->handle = (uint64_t)arguments->i + 1;
        call->bytes = arguments->size;
        break;
    case GT_MAKE_CONTEXT:
        gt_managed_start(true);
        break;
    case GT_START_PROFILER:
    case GT_STOP_PROFILER:
        gt_window_profiler(open->function->signature->action == GT_START_PROFILER);
        break;
    default:
        break;
    }
}

bool gt_actions_after(struct gt_thread *thread, struct gt_open_call *open, int result,
                      int64_t end_ns, struct gt_wire_allocation *allocation)
{
    struct gt_wire_call *call = &thread->slot->call;
    enum gt_action action = open->function->signature->action;
    if (open->arguments.has_stream && action != GT_DESTROY_STREAM) {
        if (!call->stream && (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY))
            gt_streams_identify(&thread->streams, open, true, call);
        if (gt_streams_follow_capture(open, result))
            call->flags |= GT_WIRE_CAPTURED;
    }
    if (action == GT_NO_ACTION)
        return false;
    if (result == CUDA_SUCCESS)
        after_success(thread, open);
    else if (action == GT_COPY || action == GT_COPY_2D || action == GT_COPY_3D || action == GT_SET)
        call->bytes -= open->arguments.size; /* The runtime may make a context and try again. */
    return gt_allocate_after(thread, open, result, end_ns, allocation);
}

int gt_actions_context(struct gt_thread *thread, CUcontext context, bool destroyed)
{
    const struct gt_call_state *state = &thread->calls;
    const struct gt_open_call *open = state->depth ? &state->open[state->depth - 1] : NULL;
    bool in_context_call = open && open->function->cause == GT_HOOK_CONTEXT;
    struct gt_wire_context record = {
        .time_ns = gt_inject_now(),
        .correlation = open ? thread->slot->call.correlation : 0,
        .device = gt_cupti_device(context),
        .thread = thread->id,
        .stack = gt_thread_call_stack(thread),
        .destroyed = destroyed,
        .primary = !in_context_call || strstr(open->function->name, "Primary"),
    };
    record.begun_ns = in_context_call ? open->start_ns
                      : open          ? thread->slot->call.start_ns
                                      : record.time_ns;
    gt_cupti.GetContextId(context, &record.context);
    if (destroyed) {
        gt_blocks_release_context(&record);
        gt_streams_forget(NULL);
    }
    gt_inject_emit(GT_WIRE_CONTEXT, &record, sizeof record, NULL);
    return record.device;
}
