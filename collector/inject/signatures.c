/* The arguments of the driver functions, and how they are read. */
#include "collector/inject/functions.h"

#include <string.h>

#define UNKNOWN GT_WIRE_MEMORY_UNKNOWN
#define HOST GT_WIRE_MEMORY_PAGEABLE
#define PINNED GT_WIRE_MEMORY_PINNED
#define DEVICE GT_WIRE_MEMORY_DEVICE
#define ARRAY GT_WIRE_MEMORY_ARRAY
#define MANAGED GT_WIRE_MEMORY_MANAGED
#define CALL(name, arguments, action)                                                              \
    {                                                                                              \
        name, arguments, action, UNKNOWN, UNKNOWN, 1                                               \
    }
#define MEMORY(name, arguments, action, target)                                                    \
    {                                                                                              \
        name, arguments, action, UNKNOWN, target, 1                                                \
    }
#define COPY(name, arguments, source, target)                                                      \
    {                                                                                              \
        name, arguments, GT_COPY, source, target, 1                                                \
    }
#define SET(name, arguments, element_bytes)                                                        \
    {                                                                                              \
        name, arguments, GT_SET, UNKNOWN, DEVICE, element_bytes                                    \
    }

static const struct gt_signature signatures[] = {
    CALL("cuLaunchKernel", "_.......s", GT_NO_ACTION),
    CALL("cuLaunchCooperativeKernel", "_.......s", GT_NO_ACTION),
    CALL("cuLaunchKernelEx", "p", GT_LAUNCH_WITH_CONFIG),
    CALL("cuLaunchHostFunc", "s", GT_NO_ACTION),
    CALL("cuLaunchHostFunc_v2", "s", GT_NO_ACTION),
    CALL("cuStreamAddCallback", "s", GT_NO_ACTION),
    CALL("cuGraphLaunch", "hs", GT_NO_ACTION),
    CALL("cuGraphInstantiate", "op", GT_INSTANTIATE_GRAPH),
    CALL("cuGraphInstantiate_v2", "op", GT_INSTANTIATE_GRAPH),
    CALL("cuGraphInstantiateWithFlags", "op", GT_INSTANTIATE_GRAPH),
    CALL("cuGraphInstantiateWithParams", "op", GT_INSTANTIATE_GRAPH),
    CALL("cuGraphUpload", "hs", GT_NO_ACTION),
    CALL("cuGraphExecDestroy", "h", GT_NO_ACTION),
    CALL("cuGraphCreate", "o", GT_MAKE_OBJECT),
    CALL("cuGraphClone", "o", GT_MAKE_OBJECT),
    CALL("cuGraphDestroy", "h", GT_NO_ACTION),
    MEMORY("cuGraphAddMemAllocNode", "____p", GT_ALLOCATE_IN_GRAPH, DEVICE),
    MEMORY("cuGraphAddMemFreeNode", "____h", GT_FREE, DEVICE),

    CALL("cuEventCreate", "o", GT_MAKE_OBJECT),
    CALL("cuEventDestroy_v2", "h", GT_NO_ACTION),
    CALL("cuEventRecord", "hs", GT_NO_ACTION),
    CALL("cuEventRecordWithFlags", "hs", GT_NO_ACTION),
    CALL("cuCtxRecordEvent", "_h", GT_NO_ACTION),
    CALL("cuGreenCtxRecordEvent", "_h", GT_NO_ACTION),
    CALL("cuEventQuery", "h", GT_NO_ACTION),
    CALL("cuEventSynchronize", "h", GT_NO_ACTION),
    CALL("cuStreamWaitEvent", "sh", GT_NO_ACTION),
    CALL("cuStreamQuery", "s", GT_NO_ACTION),
    CALL("cuStreamSynchronize", "s", GT_NO_ACTION),
    CALL("cuStreamAttachMemAsync", "s", GT_NO_ACTION),
    CALL("cuStreamWaitValue32_v2", "s", GT_NO_ACTION),
    CALL("cuStreamWaitValue64_v2", "s", GT_NO_ACTION),
    CALL("cuStreamWriteValue32_v2", "s", GT_NO_ACTION),
    CALL("cuStreamWriteValue64_v2", "s", GT_NO_ACTION),
    CALL("cuStreamBatchMemOp_v2", "s", GT_NO_ACTION),
    CALL("cuStreamCreate", "oi", GT_MAKE_STREAM),
    CALL("cuStreamCreateWithPriority", "oij", GT_MAKE_STREAM),
    CALL("cuGreenCtxStreamCreate", "o_ij", GT_MAKE_STREAM),
    CALL("cuStreamDestroy_v2", "s", GT_DESTROY_STREAM),
    CALL("cuStreamBeginCapture", "s", GT_BEGIN_CAPTURE),
    CALL("cuStreamBeginCapture_v2", "s", GT_BEGIN_CAPTURE),
    CALL("cuStreamBeginCaptureToGraph", "s", GT_BEGIN_CAPTURE),
    CALL("cuStreamBeginCaptureToCig", "s", GT_BEGIN_CAPTURE),
    CALL("cuStreamEndCapture", "so", GT_END_CAPTURE),
    CALL("cuStreamEndCaptureToCig", "s", GT_END_CAPTURE),

    COPY("cuMemcpy", "tfn", UNKNOWN, UNKNOWN),
    COPY("cuMemcpyAsync", "tfns", UNKNOWN, UNKNOWN),
    COPY("cuMemcpyWithAttributesAsync", "tfns", UNKNOWN, UNKNOWN),
    COPY("cuMemcpyHtoD_v2", "tfn", HOST, DEVICE),
    COPY("cuMemcpyHtoDAsync_v2", "tfns", HOST, DEVICE),
    COPY("cuMemcpyDtoH_v2", "tfn", DEVICE, HOST),
    COPY("cuMemcpyDtoHAsync_v2", "tfns", DEVICE, HOST),
    COPY("cuMemcpyDtoD_v2", "tfn", DEVICE, DEVICE),
    COPY("cuMemcpyDtoDAsync_v2", "tfns", DEVICE, DEVICE),
    COPY("cuMemcpyPeer", "t_f_n", DEVICE, DEVICE),
    COPY("cuMemcpyPeerAsync", "t_f_ns", DEVICE, DEVICE),
    COPY("cuMemcpyHtoA_v2", "__fn", HOST, ARRAY),
    COPY("cuMemcpyHtoAAsync_v2", "__fns", HOST, ARRAY),
    COPY("cuMemcpyAtoH_v2", "t__n", ARRAY, HOST),
    COPY("cuMemcpyAtoHAsync_v2", "t__ns", ARRAY, HOST),
    COPY("cuMemcpyDtoA_v2", "__fn", DEVICE, ARRAY),
    COPY("cuMemcpyAtoD_v2", "t__n", ARRAY, DEVICE),
    COPY("cuMemcpyAtoA_v2", "____n", ARRAY, ARRAY),
    CALL("cuMemcpy2D_v2", "p", GT_COPY_2D),
    CALL("cuMemcpy2DUnaligned_v2", "p", GT_COPY_2D),
    CALL("cuMemcpy2DAsync_v2", "ps", GT_COPY_2D),
    CALL("cuMemcpy3D_v2", "p", GT_COPY_3D),
    CALL("cuMemcpy3DAsync_v2", "ps", GT_COPY_3D),
    CALL("cuMemcpy3DWithAttributesAsync", "__s", GT_NO_ACTION),
    CALL("cuMemcpy3DPeer", "p", GT_COPY_3D),
    CALL("cuMemcpy3DPeerAsync", "ps", GT_COPY_3D),
    CALL("cuMemcpyBatchAsync", "__pn____s", GT_COPY_BATCH),
    CALL("cuMemcpyBatchAsync_v2", "__pn___s", GT_COPY_BATCH),
    CALL("cuMemcpy3DBatchAsync", "____s", GT_NO_ACTION),
    CALL("cuMemcpy3DBatchAsync_v2", "___s", GT_NO_ACTION),

    SET("cuMemsetD8_v2", "t.n", 1),
    SET("cuMemsetD16_v2", "t.n", 2),
    SET("cuMemsetD32_v2", "t.n", 4),
    SET("cuMemsetD8Async", "t.ns", 1),
    SET("cuMemsetD16Async", "t.ns", 2),
    SET("cuMemsetD32Async", "t.ns", 4),
    SET("cuMemsetD2D8_v2", "t_.nn", 1),
    SET("cuMemsetD2D16_v2", "t_.nn", 2),
    SET("cuMemsetD2D32_v2", "t_.nn", 4),
    SET("cuMemsetD2D8Async", "t_.nns", 1),
    SET("cuMemsetD2D16Async", "t_.nns", 2),
    SET("cuMemsetD2D32Async", "t_.nns", 4),

    MEMORY("cuMemAlloc_v2", "on", GT_ALLOCATE, DEVICE),
    MEMORY("cuMemAllocPitch_v2", "opnh", GT_ALLOCATE_PITCHED, DEVICE),
    MEMORY("cuMemAllocManaged", "on", GT_ALLOCATE, MANAGED),
    MEMORY("cuMemAllocAsync", "ons", GT_ALLOCATE, DEVICE),
    MEMORY("cuMemAllocFromPoolAsync", "onhs", GT_ALLOCATE, DEVICE),
    MEMORY("cuMemAllocHost_v2", "on", GT_ALLOCATE, PINNED),
    MEMORY("cuMemHostAlloc", "on", GT_ALLOCATE, PINNED),
    MEMORY("cuMemHostRegister", "tn", GT_REGISTER, PINNED),
    MEMORY("cuMemHostRegister_v2", "tn", GT_REGISTER, PINNED),
    MEMORY("cuArrayCreate_v2", "op", GT_ALLOCATE_ARRAY, ARRAY),
    MEMORY("cuArray3DCreate_v2", "op", GT_ALLOCATE_ARRAY, ARRAY),
    MEMORY("cuMipmappedArrayCreate", "opi", GT_ALLOCATE_ARRAY, ARRAY),
    MEMORY("cuMemCreate", "onp", GT_ALLOCATE_PHYSICAL, DEVICE),
    MEMORY("cuMemFree_v2", "h", GT_FREE, DEVICE),
    MEMORY("cuMemFreeAsync", "hs", GT_FREE, DEVICE),
    MEMORY("cuMemFreeHost", "h", GT_FREE, PINNED),
    MEMORY("cuMemHostUnregister", "h", GT_FREE, PINNED),
    MEMORY("cuArrayDestroy", "h", GT_FREE, ARRAY),
    MEMORY("cuMipmappedArrayDestroy", "h", GT_FREE, ARRAY),
    MEMORY("cuMemRelease", "h", GT_RELEASE_PHYSICAL, DEVICE),
    CALL("cuMemRetainAllocationHandle", "o", GT_RETAIN_PHYSICAL),
    CALL("cuMemMap", "tn_h", GT_MAP),
    CALL("cuMemUnmap", "tn", GT_UNMAP),

    /* j is the device; in the later forms, k says what kind of place it names. */
    MEMORY("cuMemPrefetchAsync", "tnjs", GT_PREFETCH, MANAGED),
    MEMORY("cuMemPrefetchAsync_v2", "tnkj.s", GT_PREFETCH, MANAGED),
    MEMORY("cuMemAdvise", "tnij", GT_ADVISE, MANAGED),
    MEMORY("cuMemAdvise_v2", "tnikj", GT_ADVISE, MANAGED),

    /* j is the device. */
    CALL("cuCtxCreate_v2", "_.j", GT_MAKE_CONTEXT),
    CALL("cuCtxCreate_v3", "__..j", GT_MAKE_CONTEXT),
    CALL("cuCtxCreate_v4", "__.j", GT_MAKE_CONTEXT),
    CALL("cuDevicePrimaryCtxRetain", "_j", GT_MAKE_CONTEXT),
    CALL("cuCtxDestroy_v2", "", GT_END_CONTEXT),
    CALL("cuDevicePrimaryCtxRelease", "j", GT_END_CONTEXT),
    CALL("cuDevicePrimaryCtxRelease_v2", "j", GT_END_CONTEXT),
    CALL("cuDevicePrimaryCtxReset", "j", GT_END_CONTEXT),
    CALL("cuDevicePrimaryCtxReset_v2", "j", GT_END_CONTEXT),
    CALL("cuCtxSetLimit", "in", GT_SET_LIMIT),
    CALL("cuProfilerStart", "", GT_START_PROFILER),
    CALL("cuProfilerStop", "", GT_STOP_PROFILER),
};

const struct gt_signature *gt_function_signature(const char *full_name, size_t length)
{
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (strncmp(signatures[i].name, full_name, length) == 0 && !signatures[i].name[length])
            return &signatures[i];
    return NULL;
}

static void *place_of(char letter, struct gt_call_arguments *arguments)
{
    switch (letter) {
    case 's':
        arguments->has_stream = true;
        return &arguments->stream;
    case 'h':
        return &arguments->handle;
    case 't':
        return &arguments->target;
    case 'f':
        return &arguments->source;
    case 'o':
        return &arguments->out;
    case 'p':
        return &arguments->more;
    default:
        return NULL;
    }
}

int8_t gt_function_stream_offset(const struct gt_signature *signature)
{
    const char *letter = signature && signature->action == GT_NO_ACTION ? signature->arguments : "";
    int offset = 0;
    for (; *letter == '.' || *letter == '_'; letter++)
        offset = *letter == '.' ? offset + 4 : (offset + 15) & ~7;
    return (int8_t)(strcmp(letter, "s") == 0 ? (offset + 7) & ~7 : -1);
}

void gt_function_read(const struct gt_function *function, const void *parameters,
                      struct gt_call_arguments *arguments)
{
    const struct gt_signature *signature = function->signature;
    *arguments = (struct gt_call_arguments){.j = signature->action == GT_END_CONTEXT ? -1 : 0};
    if (function->stream_offset >= 0 && parameters) {
        memcpy(&arguments->stream, (const char *)parameters + function->stream_offset,
               sizeof arguments->stream);
        arguments->has_stream = true;
        return;
    }
    bool has_size = false;
    size_t offset = 0;
    for (const char *letter = signature->arguments; *letter && parameters; letter++) {
        if (*letter == '.') {
            offset += sizeof(int);
        } else if (*letter >= 'i' && *letter <= 'k') {
            int *place = *letter == 'i'   ? &arguments->i
                         : *letter == 'j' ? &arguments->j
                                          : &arguments->k;
            memcpy(place, (const char *)parameters + offset, sizeof *place);
            offset += sizeof *place;
        } else {
            uint64_t value;
            offset = (offset + 7) & ~(size_t)7;
            memcpy(&value, (const char *)parameters + offset, sizeof value);
            offset += sizeof value;
            void *place = place_of(*letter, arguments);
            if (place)
                memcpy(place, &value, sizeof value);
            if (*letter == 'n') {
                arguments->size = value * (has_size ? arguments->size : signature->element_bytes);
                has_size = true;
            }
        }
    }
}
