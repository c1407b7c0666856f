/* The driver's devices, contexts, streams, events, launches and graphs. */
#include "tests/fake-cupti/fake.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRACED(...) FAKE_TRACED(DRIVER, __VA_ARGS__)

enum {
    LOAD_NS = 300000
};

struct CUevent_st {
    _Atomic int64_t done_ns;
};

CUresult cuDriverGetVersion(int *driverVersion)
{
    TRACED(cuDriverGetVersion,
           (*driverVersion = (int)fake_setting("FAKE_DRIVER_VERSION", 13000), 0), driverVersion);
}

CUresult cuDeviceGetCount(int *count)
{
    TRACED(cuDeviceGetCount,
           fake_setting("FAKE_NO_DEVICE", 0) ? CUDA_ERROR_NO_DEVICE : (*count = FAKE_DEVICES, 0),
           count);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    TRACED(cuDeviceGet, (*device = ordinal, 0), device, ordinal);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    TRACED(cuDeviceGetName, snprintf(name, (size_t)len, "Stand-in GPU") < 0, name, len, dev);
}

#if CUDA_VERSION < 13000
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev);
#endif
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    TRACED(cuDeviceGetUuid_v2, !memset(uuid, 0xa0 + dev, sizeof *uuid), uuid, dev);
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    TRACED(cuDeviceTotalMem_v2, (*bytes = (size_t)FAKE_MEMORY_MIB << 20, 0), bytes, dev);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 233472,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = 3,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1980000,
    };
    TRACED(cuDeviceGetAttribute, (*pi = values[attrib], 0), pi, attrib, dev);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    TRACED(cuDevicePrimaryCtxRetain, !(*pctx = fake_primary_context(dev)), pctx, dev);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice dev)
{
    TRACED(cuDevicePrimaryCtxReset_v2, fake_end_context(dev), dev);
}

static CUresult synchronize(void)
{
    if (fake_context())
        fake_pool_change(fake_context()->device, 0, true);
    return fake_wait_for_device();
}

/* A device has one context at a time, primary or not. */
static CUresult create_context(CUcontext *context, CUdevice device)
{
    fake_make_current(*context = fake_primary_context(device));
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate_v4(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags,
                        CUdevice dev)
{
    TRACED(cuCtxCreate_v4, create_context(pctx, dev), pctx, ctxCreateParams, flags, dev);
}
#else
CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned flags, CUdevice dev)
{
    TRACED(cuCtxCreate_v2, create_context(pctx, dev), pctx, flags, dev);
}
#endif

CUresult cuCtxDestroy_v2(CUcontext ctx)
{
    TRACED(cuCtxDestroy_v2, fake_end_context(ctx->device), ctx);
}

CUresult cuCtxSynchronize(void)
{
    FAKE_TRACED_WITH(DRIVER, cuCtxSynchronize, synchronize(), NULL);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    TRACED(cuCtxSetLimit, (fake_set_stack(value), fake_wait_for_device()), limit, value);
}

CUresult cuProfilerStart(void)
{
    FAKE_TRACED_WITH(DRIVER, cuProfilerStart, CUDA_SUCCESS, NULL);
}

CUresult cuProfilerStop(void)
{
    FAKE_TRACED_WITH(DRIVER, cuProfilerStop, CUDA_SUCCESS, NULL);
}

static CUresult load_module(void)
{
    int64_t start = fake_now();
    fake_wait_for_device();
    fake_wait_until(fake_now() + LOAD_NS);
    if (fake_context())
        fake_charge(fake_context()->device, FAKE_MODULE_MIB << 20);
    const struct fake_tool *tool = fake_tool;
    if (tool) /* ..._LAZY_FUNCTION_LOADING, which CUDA 12.0's headers lack */
        tool->overhead((CUpti_ActivityOverheadKind)(5 << 16), start, fake_correlation());
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    TRACED(cuModuleLoadData, load_module(), module, image);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    TRACED(cuStreamCreate, !(*phStream = fake_new_stream(!(Flags & CU_STREAM_NON_BLOCKING))),
           phStream, Flags);
}

CUresult cuStreamDestroy_v2(CUstream hStream)
{
    TRACED(cuStreamDestroy_v2, (fake_end_stream(hStream), 0), hStream);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    TRACED(cuStreamSynchronize, fake_wait_until(fake_busy_until(hStream)), hStream);
}

static CUresult ready(int64_t time_ns)
{
    return time_ns <= fake_now() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamQuery(CUstream hStream)
{
    TRACED(cuStreamQuery, ready(fake_busy_until(hStream)), hStream);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    TRACED(cuEventCreate, !(*phEvent = calloc(1, sizeof **phEvent)), phEvent, Flags);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    TRACED(cuEventRecord, (atomic_store(&hEvent->done_ns, fake_busy_until(hStream)), 0), hEvent,
           hStream);
}

CUresult cuEventQuery(CUevent hEvent)
{
    TRACED(cuEventQuery, ready(hEvent->done_ns), hEvent);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    TRACED(cuEventSynchronize, fake_wait_until(hEvent->done_ns), hEvent);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    TRACED(cuStreamWaitEvent, (fake_hold_until(hStream, hEvent->done_ns), 0), hStream, hEvent,
           Flags);
}

static CUresult launch(CUfunction function, unsigned grid, unsigned block, CUstream stream)
{
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (strcmp(function->name, "deep_stack") == 0) {
        fake_set_stack(4096);
        fake_wait_until(fake_now() + LOAD_NS);
    }
    fake_submit(stream, (struct fake_op){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                         .name = function->name,
                                         .duration_ns = function->duration_ns,
                                         .meet = function->meet,
                                         .grid = grid,
                                         .block = block});
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    TRACED(cuLaunchKernel, launch(f, gridDimX, blockDimX, hStream), f, gridDimX, gridDimY, gridDimZ,
           blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream, kernelParams, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    TRACED(cuLaunchKernelEx, launch(f, config->gridDimX, config->blockDimX, config->hStream),
           config, f, kernelParams, extra);
}

static atomic_int captures;
static atomic_bool capture_spoiled;
static _Thread_local CUstreamCaptureMode capture_mode;

void fake_unsafe_call(void)
{
    if (captures && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        capture_spoiled = true;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = capture_mode;
    capture_mode = *mode;
    TRACED(cuThreadExchangeStreamCaptureMode, (*mode = before, 0), mode);
}

static CUresult begin_capture(CUstream stream)
{
    static _Atomic uint32_t last_graph;
    stream->capture = calloc(1, sizeof *stream->capture);
    stream->capture->id = ++last_graph;
    captures++;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode)
{
    TRACED(cuStreamBeginCapture_v2, begin_capture(fake_stream(hStream)), hStream, mode);
}

static CUresult end_capture(CUstream stream, CUgraph *graph)
{
    *graph = stream->capture;
    stream->capture = NULL;
    if (!*graph)
        return CUDA_ERROR_ILLEGAL_STATE;
    captures--;
    return atomic_exchange(&capture_spoiled, false) ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : 0;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    TRACED(cuStreamEndCapture, end_capture(fake_stream(hStream), phGraph), hStream, phGraph);
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    TRACED(cuStreamIsCapturing, (*captureStatus = fake_stream(hStream)->capture != NULL, 0),
           hStream, captureStatus);
}

/* A graph is its own executable. */
static CUresult launch_graph(const struct CUgraph_st *graph, CUstream stream)
{
    struct fake_op whole = {.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE, .graph = graph->id};
    const struct fake_tool *tool = fake_tool;
    bool by_node = !tool || !tool->is_enabled(whole.kind);
    for (unsigned i = 0; i < graph->count; i++) {
        whole.duration_ns += graph->ops[i].duration_ns;
        if (by_node)
            fake_submit(stream, graph->ops[i]);
    }
    if (!by_node)
        fake_submit(stream, whole);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    TRACED(cuGraphLaunch, launch_graph((CUgraph)hGraphExec, hStream), hGraphExec, hStream);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    TRACED(cuGraphInstantiateWithFlags, (*phGraphExec = (CUgraphExec)hGraph, hGraph ? 0 : 1),
           phGraphExec, hGraph, flags);
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    for (unsigned i = 0; nodes && i < hGraph->count && i < *numNodes; i++)
        nodes[i] = (CUgraphNode)&hGraph->ops[i];
    *numNodes = hGraph->count;
    return CUDA_SUCCESS;
}

/* A kernel named "child" stands for a child graph. */
CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    const char *name = ((const struct fake_op *)hNode)->name;
    *type =
        name && strcmp(name, "child") == 0 ? CU_GRAPH_NODE_TYPE_GRAPH : CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}
