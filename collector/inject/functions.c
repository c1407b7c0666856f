#include "collector/inject/functions.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* By the name after "cuda" or "cu"; the first match counts. A function that is in no row may wait:
 * that includes those of CUDA versions to come. */
static const struct rule {
    const char *pattern;
    enum gt_interest interest;
    enum gt_hook_cause cause;
} rules[] = {
    {"Launch*|GraphLaunch|EventRecord*|StreamWaitEvent|Memset*Async|StreamAddCallback", GT_QUEUES,
     GT_HOOK_NONE},
    {"StreamWaitValue*|StreamWriteValue*|StreamBatchMemOp", GT_QUEUES, GT_HOOK_NONE},
    {"CtxCreate|CtxDestroy|DevicePrimaryCtxRe*", GT_MAY_WAIT, GT_HOOK_CONTEXT},
    {"ModuleLoad*|ModuleUnload|LibraryLoad*|LibraryUnload|FuncLoad", GT_MAY_WAIT, GT_HOOK_MODULE},
    {"CtxSetLimit", GT_MAY_WAIT, GT_HOOK_LIMIT},
    {"MemAlloc*|MemHostAlloc|MemHostRegister|MemCreate|*Array*Create", GT_MAY_WAIT,
     GT_HOOK_ALLOCATE},
    {"MemFree*|MemHostUnregister|MemRelease|MemUnmap|*ArrayDestroy", GT_MAY_WAIT, GT_HOOK_FREE},
    {"MemPoolCreate|MemPoolDestroy|MemPoolTrimTo|DeviceGraphMemTrim", GT_MAY_WAIT, GT_HOOK_POOL},
    {"StreamCreate*|StreamDestroy|GraphInstantiate*|GraphExecDestroy|GraphUpload", GT_MAY_WAIT,
     GT_HOOK_OBJECT},
    {"MemGetInfo|GetDeviceProperties", GT_MAY_WAIT, GT_HOOK_NONE},
    /* These make a context or load code, the first time. */
    {"SetDevice|GetSymbol*|FuncGetAttributes|ModuleGetFunction|ModuleGetGlobal|LibraryGetModule|"
     "LibraryGetGlobal",
     GT_QUIET, GT_HOOK_NONE},
    {"*Get*|*Attribute|*Attributes|*Occupancy*|Peek*|*Version|DeviceTotalMem|*CanAccessPeer|Init",
     GT_IGNORED, GT_HOOK_NONE},
    {"CtxSetCurrent|CtxPushCurrent|CtxPopCurrent|*CallConfiguration|ConfigureCall|SetupArgument",
     GT_IGNORED, GT_HOOK_NONE},
    {"StreamIsCapturing|ThreadExchangeStreamCaptureMode|EventCreate*|EventDestroy|EventElapsedTime",
     GT_IGNORED, GT_HOOK_NONE},
    {"TensorMap*|CreateChannelDesc|FuncSet*|FuncIsLoaded|KernelSet*|Register*|Unregister*|"
     "InitModule|UserObject*|DeviceComputeCapability",
     GT_IGNORED, GT_HOOK_NONE},
};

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
    CALL("cuStreamAddCallback", "s", GT_NO_ACTION),
    CALL("cuGraphLaunch", "hs", GT_NO_ACTION),
    CALL("cuGraphUpload", "hs", GT_NO_ACTION),
    CALL("cuGraphExecDestroy", "h", GT_NO_ACTION),

    CALL("cuEventRecord", "hs", GT_NO_ACTION),
    CALL("cuEventRecordWithFlags", "hs", GT_NO_ACTION),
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
    CALL("cuStreamEndCapture", "s", GT_END_CAPTURE),

    COPY("cuMemcpy", "tfn", UNKNOWN, UNKNOWN),
    COPY("cuMemcpyAsync", "tfns", UNKNOWN, UNKNOWN),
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
    CALL("cuProfilerStart", "", GT_START_PROFILER),
    CALL("cuProfilerStop", "", GT_STOP_PROFILER),
};

static bool matches(const char *patterns, const char *stem)
{
    while (*patterns) {
        int length = (int)strcspn(patterns, "|");
        char pattern[48];
        snprintf(pattern, sizeof pattern, "%.*s", length, patterns);
        if (fnmatch(pattern, stem, 0) == 0)
            return true;
        patterns += length + (patterns[length] == '|');
    }
    return false;
}

static const struct gt_signature *find_signature(const char *full_name, size_t length)
{
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (strncmp(signatures[i].name, full_name, length) == 0 && !signatures[i].name[length])
            return &signatures[i];
    return NULL;
}

bool gt_function_describe(const char *full_name, struct gt_function *function)
{
    full_name += strspn(full_name, "_");
    function->name = strndup(full_name, strcspn(full_name, "_"));
    if (!function->name)
        return false;
    bool is_driver = strncmp(full_name, "cuda", 4) != 0;
    const char *stem = function->name + strnlen(function->name, is_driver ? 2 : 4);
    const char *per_thread = strstr(full_name, "_pt");
    function->flags = (is_driver ? GT_WIRE_DRIVER_API : 0) | (per_thread ? GT_WIRE_PER_THREAD : 0);
    function->launches = matches("Launch*Kernel*|GraphLaunch", stem);
    function->interest = GT_MAY_WAIT;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (matches(rules[i].pattern, stem)) {
            function->interest = (uint8_t)rules[i].interest;
            function->cause = (uint8_t)(is_driver ? rules[i].cause : GT_HOOK_NONE);
            break;
        }
    if (is_driver)
        function->signature = find_signature(
            full_name, per_thread ? (size_t)(per_thread - full_name) : strlen(full_name));
    return true;
}

static void *place_of(char letter, struct gt_arguments *arguments)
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

void gt_function_read(const struct gt_signature *signature, const void *parameters,
                      struct gt_arguments *arguments)
{
    *arguments = (struct gt_arguments){.j = signature->action == GT_END_CONTEXT ? -1 : 0};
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
