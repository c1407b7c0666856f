#include "collector/inject/allocate.h"

#include "collector/inject/blocks.h"
#include "collector/inject/shared.h"
#include "collector/inject/thread.h"

#include <string.h>

static uint64_t handle_at(const void *place)
{
    uint64_t handle;
    memcpy(&handle, place, sizeof handle);
    return handle;
}

/* The newer, packed formats are taken to have a byte for each channel. */
static uint64_t channel_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 1;
    }
}

static uint64_t shrunk(size_t extent, int level)
{
    return extent >> level ? extent >> level : 1;
}

/* The elements that were asked for, without the driver's padding. */
static uint64_t array_bytes(const struct gt_open_call *open)
{
    if (!open->arguments.more)
        return 0;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    if (strcmp(open->function->name, "cuArrayCreate") == 0) {
        const CUDA_ARRAY_DESCRIPTOR *flat = open->arguments.more;
        shape = (CUDA_ARRAY3D_DESCRIPTOR){flat->Width,  flat->Height,      0,
                                          flat->Format, flat->NumChannels, 0};
    } else {
        shape = *(const CUDA_ARRAY3D_DESCRIPTOR *)open->arguments.more;
    }
    bool layered = shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    uint64_t elements = 0;
    for (int level = 0; level == 0 || (level < open->arguments.i && level < 32); level++)
        elements += shrunk(shape.Width, level) * shrunk(shape.Height, level) *
                    shrunk(shape.Depth, layered ? 0 : level);
    return elements * shape.NumChannels * channel_bytes(shape.Format);
}

static void describe_physical(const CUmemAllocationProp *properties,
                              struct gt_wire_allocation *allocation)
{
    allocation->flags |= GT_WIRE_PHYSICAL;
    allocation->handle = allocation->address;
    allocation->address = 0;
    if (properties && properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        allocation->device = properties->location.id;
    else if (properties)
        allocation->memory = GT_WIRE_MEMORY_PINNED;
}

static void describe_graph_node(const CUDA_MEM_ALLOC_NODE_PARAMS *node,
                                struct gt_wire_allocation *allocation)
{
    allocation->flags |= GT_WIRE_STREAM_ORDERED | GT_WIRE_IN_GRAPH;
    if (!node)
        return;
    allocation->address = allocation->result == CUDA_SUCCESS ? node->dptr : 0;
    allocation->bytes = node->bytesize;
}

static void describe(const struct gt_open_call *open, struct gt_wire_allocation *allocation)
{
    const struct gt_call_arguments *arguments = &open->arguments;
    bool succeeded = allocation->result == CUDA_SUCCESS;
    allocation->address = succeeded && arguments->out ? handle_at(arguments->out) : 0;
    allocation->bytes = arguments->size;
    switch (open->function->signature->action) {
    case GT_ALLOCATE_PITCHED: /* `handle` holds the height. */
        allocation->bytes =
            (succeeded ? handle_at(arguments->more) : arguments->size) * arguments->handle;
        break;
    case GT_ALLOCATE_ARRAY:
        allocation->bytes = array_bytes(open);
        break;
    case GT_ALLOCATE_PHYSICAL:
        describe_physical(arguments->more, allocation);
        break;
    case GT_ALLOCATE_IN_GRAPH:
        describe_graph_node(arguments->more, allocation);
        break;
    case GT_REGISTER:
        allocation->address = arguments->target;
        allocation->flags |= GT_WIRE_REGISTERED;
        break;
    default:
        allocation->handle = arguments->handle;
        allocation->flags |= arguments->has_stream ? GT_WIRE_STREAM_ORDERED : 0;
    }
}

static bool allocate(struct gt_thread *thread, const struct gt_open_call *open, int result,
                     int64_t end_ns, struct gt_wire_allocation *allocation)
{
    struct gt_wire_call *call = &thread->slot->call;
    /* The runtime may try before the thread has a context, then make one and try again. */
    if (thread->calls.depth > 1 &&
        (result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_CONTEXT_IS_DESTROYED ||
         result == CUDA_ERROR_NOT_INITIALIZED))
        return false;
    *allocation = (struct gt_wire_allocation){
        .time_ns = end_ns,
        .correlation = call->correlation,
        .name = call->name,
        .stack = gt_thread_call_stack(thread),
        .thread = thread->id,
        .context = open->context_id,
        .stream = call->stream,
        .device = gt_open_call_device(open),
        .result = result,
        .memory = (uint8_t)open->function->signature->target,
        .flags = call->flags & GT_WIRE_CAPTURED ? GT_WIRE_IN_GRAPH : 0,
    };
    describe(open, allocation);
    call->bytes = allocation->bytes;
    call->target = allocation->memory;
    if (result != CUDA_SUCCESS)
        gt_inject_emit(GT_WIRE_ALLOCATION, allocation, sizeof *allocation, NULL);
    else if (allocation->bytes)
        gt_blocks_add(allocation);
    return result != CUDA_SUCCESS || allocation->bytes;
}

void gt_allocate_before_free(struct gt_wire_call *call, struct gt_open_call *open)
{
    const struct gt_signature *signature = open->function->signature;
    bool is_handle =
        signature->action == GT_RELEASE_PHYSICAL || signature->target == GT_WIRE_MEMORY_ARRAY;
    open->freeing = gt_blocks_take(open->arguments.handle, is_handle);
    if (!open->freeing)
        return;
    const struct gt_wire_allocation *allocation = &open->freeing->allocation;
    call->bytes = allocation->bytes;
    call->target = allocation->memory;
    call->flags |= allocation->flags & GT_WIRE_STREAM_ORDERED ? GT_WIRE_POOL_MEMORY : 0;
}

/* Dated from the call's start, since another thread can be given the address before its end. */
static struct gt_wire_release release_by(struct gt_thread *thread)
{
    return (struct gt_wire_release){
        .time_ns = thread->slot->call.start_ns,
        .correlation = thread->slot->call.correlation,
        .stack = gt_thread_call_stack(thread),
        .thread = thread->id,
        .stream = thread->slot->call.stream,
    };
}

static bool after_free(struct gt_thread *thread, struct gt_open_call *open, int result,
                       struct gt_wire_allocation *allocation)
{
    if (result != CUDA_SUCCESS) {
        if (open->freeing)
            gt_blocks_put_back(open->freeing);
        return false;
    }
    if (!open->freeing) {
        if (open->arguments.handle && open->function->signature->action == GT_FREE)
            gt_spool_count(GT_WIRE_UNKNOWN_FREES, 1);
        return false;
    }
    struct gt_wire_release release = release_by(thread);
    *allocation = open->freeing->allocation;
    gt_blocks_release(open->freeing, &release);
    return true;
}

bool gt_allocate_after(struct gt_thread *thread, struct gt_open_call *open, int result,
                       int64_t end_ns, struct gt_wire_allocation *allocation)
{
    const struct gt_call_arguments *arguments = &open->arguments;
    switch (open->function->signature->action) {
    case GT_ALLOCATE:
    case GT_ALLOCATE_PITCHED:
    case GT_ALLOCATE_ARRAY:
    case GT_ALLOCATE_PHYSICAL:
    case GT_ALLOCATE_IN_GRAPH:
    case GT_REGISTER:
        return allocate(thread, open, result, end_ns, allocation);
    case GT_FREE:
    case GT_RELEASE_PHYSICAL:
        return after_free(thread, open, result, allocation);
    case GT_RETAIN_PHYSICAL:
        if (result == CUDA_SUCCESS)
            gt_blocks_retain(handle_at(arguments->out));
        return false;
    case GT_MAP:
        if (result == CUDA_SUCCESS)
            gt_blocks_map(arguments->target, arguments->size, arguments->handle);
        return false;
    case GT_UNMAP: {
        struct gt_wire_release release = release_by(thread);
        return result == CUDA_SUCCESS &&
               gt_blocks_unmap(arguments->target, arguments->size, &release, allocation);
    }
    default:
        return false;
    }
}
