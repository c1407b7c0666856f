#include "schemas/calls.h"

#include <fnmatch.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"

/* The first match wins. */
static const gt_call_type types[] = {
    {"cudaLaunchHostFunc", GT_ROLE_HOST_FUNCTION, GT_SCOPE_NOTHING},
    {"cuLaunchHostFunc", GT_ROLE_HOST_FUNCTION, GT_SCOPE_NOTHING},
    {"cu*StreamAddCallback", GT_ROLE_HOST_FUNCTION, GT_SCOPE_NOTHING},
    {"cudaLaunch*", GT_ROLE_LAUNCH, GT_SCOPE_NOTHING},
    {"cuLaunch*", GT_ROLE_LAUNCH, GT_SCOPE_NOTHING},
    {"cu*GraphLaunch*", GT_ROLE_LAUNCH, GT_SCOPE_NOTHING},
    {"cuSubgridScheduleLaunch", GT_ROLE_LAUNCH, GT_SCOPE_NOTHING},

    {"cu*Memcpy*Async", GT_ROLE_COPY_ASYNC, GT_SCOPE_STREAM},
    {"cudaMemcpyPeer", GT_ROLE_COPY, GT_SCOPE_NOTHING},
    {"cuMemcpyPeer", GT_ROLE_COPY, GT_SCOPE_NOTHING},
    {"cuMemcpyDtoD", GT_ROLE_COPY, GT_SCOPE_NOTHING},
    {"cudaMemcpy*", GT_ROLE_COPY, GT_SCOPE_STREAM},
    {"cuMemcpy*", GT_ROLE_COPY, GT_SCOPE_STREAM},
    {"cu*Memset*Async", GT_ROLE_MEMSET_ASYNC, GT_SCOPE_NOTHING},
    {"cudaMemset*", GT_ROLE_MEMSET, GT_SCOPE_STREAM},
    {"cuMemset*", GT_ROLE_MEMSET, GT_SCOPE_STREAM},

    {"cudaMalloc*Async", GT_ROLE_ALLOCATE_ASYNC, GT_SCOPE_NOTHING},
    {"cuMemAlloc*Async", GT_ROLE_ALLOCATE_ASYNC, GT_SCOPE_NOTHING},
    {"cudaMalloc*", GT_ROLE_ALLOCATE, GT_SCOPE_NOTHING},
    {"cuMemAlloc*", GT_ROLE_ALLOCATE, GT_SCOPE_NOTHING},
    {"cu*HostAlloc", GT_ROLE_ALLOCATE, GT_SCOPE_NOTHING},
    {"cu*HostRegister", GT_ROLE_ALLOCATE, GT_SCOPE_NOTHING},
    {"cu*Array*Create", GT_ROLE_ALLOCATE, GT_SCOPE_NOTHING},
    {"cuMemCreate", GT_ROLE_ALLOCATE, GT_SCOPE_NOTHING},
    {"cuMemMap", GT_ROLE_ALLOCATE, GT_SCOPE_NOTHING},
    {"cuMemSetAccess", GT_ROLE_ALLOCATE, GT_SCOPE_NOTHING},

    {"cu*FreeAsync", GT_ROLE_FREE_ASYNC, GT_SCOPE_NOTHING},
    {"cudaFree*", GT_ROLE_FREE, GT_SCOPE_DEVICE},
    {"cuMemFree*", GT_ROLE_FREE, GT_SCOPE_DEVICE},
    {"cu*HostUnregister", GT_ROLE_FREE, GT_SCOPE_DEVICE},
    {"cu*ArrayDestroy", GT_ROLE_FREE, GT_SCOPE_DEVICE},
    {"cuMemUnmap", GT_ROLE_FREE, GT_SCOPE_NOTHING},
    {"cuMemRelease", GT_ROLE_FREE, GT_SCOPE_NOTHING},

    {"cu*MemPrefetch*Async", GT_ROLE_PREFETCH, GT_SCOPE_NOTHING},
    {"cu*MemAdvise", GT_ROLE_ADVISE, GT_SCOPE_NOTHING},

    {"cudaDeviceSynchronize", GT_ROLE_SYNCHRONIZE, GT_SCOPE_DEVICE},
    {"cudaThreadSynchronize", GT_ROLE_SYNCHRONIZE, GT_SCOPE_DEVICE},
    {"cu*CtxSynchronize", GT_ROLE_SYNCHRONIZE, GT_SCOPE_DEVICE},
    {"cu*StreamSynchronize", GT_ROLE_SYNCHRONIZE, GT_SCOPE_STREAM},
    {"cu*EventSynchronize", GT_ROLE_SYNCHRONIZE, GT_SCOPE_EVENT},
    {"cu*StreamQuery", GT_ROLE_QUERY, GT_SCOPE_STREAM},
    {"cu*EventQuery", GT_ROLE_QUERY, GT_SCOPE_EVENT},
    {"cudaEventRecord*", GT_ROLE_EVENT_RECORD, GT_SCOPE_NOTHING},
    {"cuEventRecord*", GT_ROLE_EVENT_RECORD, GT_SCOPE_NOTHING},
    {"cu*CtxRecordEvent", GT_ROLE_EVENT_RECORD, GT_SCOPE_DEVICE},
    {"cu*CtxWaitEvent", GT_ROLE_STREAM_WAIT, GT_SCOPE_NOTHING},
    {"cu*StreamWaitEvent", GT_ROLE_STREAM_WAIT, GT_SCOPE_NOTHING},

    {"cuModuleLoad*", GT_ROLE_LOAD_CODE, GT_SCOPE_DEVICE},
    {"cu*LibraryLoad*", GT_ROLE_LOAD_CODE, GT_SCOPE_NOTHING},
    {"cu*LibraryGet*", GT_ROLE_LOAD_CODE, GT_SCOPE_NOTHING},
    {"cuModuleGet*", GT_ROLE_LOAD_CODE, GT_SCOPE_NOTHING},
    {"cuKernelGetFunction", GT_ROLE_LOAD_CODE, GT_SCOPE_NOTHING},
    {"cuFuncLoad", GT_ROLE_LOAD_CODE, GT_SCOPE_NOTHING},
    {"cuModuleUnload", GT_ROLE_OTHER, GT_SCOPE_DEVICE},
    {"cu*LibraryUnload", GT_ROLE_OTHER, GT_SCOPE_DEVICE},
    {"cu*SetLimit", GT_ROLE_OTHER, GT_SCOPE_DEVICE},

    {"cuCtxCreate", GT_ROLE_CREATE_CONTEXT, GT_SCOPE_NOTHING},
    {"cuDevicePrimaryCtxRetain", GT_ROLE_CREATE_CONTEXT, GT_SCOPE_NOTHING},
    {"cudaInitDevice", GT_ROLE_CREATE_CONTEXT, GT_SCOPE_NOTHING},
    {"cudaDeviceReset", GT_ROLE_DESTROY_CONTEXT, GT_SCOPE_DEVICE},
    {"cudaThreadExit", GT_ROLE_DESTROY_CONTEXT, GT_SCOPE_DEVICE},
    {"cuCtxDestroy", GT_ROLE_DESTROY_CONTEXT, GT_SCOPE_DEVICE},
    {"cuDevicePrimaryCtxReset", GT_ROLE_DESTROY_CONTEXT, GT_SCOPE_DEVICE},
    {"cuDevicePrimaryCtxRelease", GT_ROLE_DESTROY_CONTEXT, GT_SCOPE_NOTHING},
};

/* Calls that neither launch work nor are expected to wait, by the name after "cuda" or "cu". They
 * are listed so that a test can tell them from calls that a new CUDA adds. */
// clang-format off
static const char *const inert[] = {
    "*Get*", "*Attribute*", "*Occupancy*", "PeekAtLastError", "Init", "ChooseDevice", "SetDevice*",
    "SetValidDevices", "SetDoubleFor*", "DeviceCanAccessPeer", "DeviceComputeCapability",
    "DeviceTotalMem", "*ablePeerAccess", "*Peer*egister", "*AsyncNotification", "*Config",
    "*SetFlags", "*SetMemPool", "*FlushGPUDirectRDMAWrites", "DevResource*", "DevSmResource*",
    "Ctx??tach", "Ctx*Current", "CtxFromGreenCtx", "CtxResetPersistingL2Cache", "GreenCtx*",
    "ExecutionCtxDestroy", "*StreamCreate*", "StreamDestroy", "Stream*Captur*", "StreamW*Value*",
    "StreamBatchMemOp", "StreamAttachMemAsync", "EventCreate*", "EventDestroy", "EventElapsedTime",
    "Graph*", "DeviceGraphMemTrim", "UserObject*", "MemAddress*", "MemPool*", "Mem*Handle",
    "MemMapArrayAsync", "MemDiscard*", "MemBatchDecompressAsync", "Multicast*", "Ipc*", "*External*",
    "Semaphore*", "Func*", "Param*", "ConfigureCall", "SetupArgument", "*Enumerate*", "Link*",
    "BinaryFree", "CompilePtx", "Tex*", "Surf*", "*Texture*", "*Surface*", "CreateChannelDesc",
    "TensorMap*", "GL*", "EGL*", "D3D*", "VDPAU*", "Profiler*", "Logs*", "Coredump*", "Checkpoint*",
    "ThreadExchangeStreamCaptureMode", "MultiKernelCooperativeDomain*", "NNSetAllocator", "Subgrid*",
};
// clang-format on

static bool is_inert(const char *name)
{
    const char *stem = name + (gt_text_starts(name, "cuda") ? 4 : 2);
    for (size_t i = 0; i < GT_COUNT(inert); i++)
        if (fnmatch(inert[i], stem, 0) == 0)
            return true;
    return false;
}

const gt_call_type *gt_calls_find(const char *name)
{
    static const gt_call_type known = {"cu*", GT_ROLE_OTHER, GT_SCOPE_NOTHING};
    static const gt_call_type other = {"*", GT_ROLE_OTHER, GT_SCOPE_NOTHING};
    for (size_t i = 0; name && i < GT_COUNT(types); i++)
        if (fnmatch(types[i].name, name, 0) == 0)
            return &types[i];
    return gt_text_starts(name, "cu") && is_inert(name) ? &known : &other;
}

static bool is_suffix(const char *part)
{
    if (strcmp(part, "_ptsz") == 0 || strcmp(part, "_ptds") == 0)
        return true;
    return part[1] == 'v' && part[2] && part[2 + strspn(part + 2, "0123456789")] == '\0';
}

char *gt_calls_plain_name(const char *symbol)
{
    /* nvcc 13 compiles <<<>>> to __cudaLaunchKernel. */
    char *name = gt_strdup(gt_text_starts(symbol, "__cudaLaunch") ? symbol + 2 : symbol);
    for (char *part; (part = strrchr(name, '_')) != NULL && part > name && is_suffix(part);)
        *part = '\0';
    return name;
}
