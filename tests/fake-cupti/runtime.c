/* The runtime: each call makes a context if the thread has none, and then calls the driver. */
#include "tests/fake-cupti/fake.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define TRACED(name, work, ...)                                                                    \
    cuInit(0);                                                                                     \
    FAKE_TRACED(RUNTIME, name, (use_context(), work), __VA_ARGS__)
#define TRACED_WITHOUT_ARGUMENTS(name, work)                                                       \
    cuInit(0);                                                                                     \
    FAKE_TRACED_WITH(RUNTIME, name, work, NULL)
#define ADDRESS(pointer) ((CUdeviceptr)(pointer))
#define PLACE(pointer) ((CUdeviceptr *)(pointer))

static _Thread_local int current_device;

static void use_context(void)
{
    CUcontext context = fake_context();
    if (context && context->device == current_device)
        return;
    cuDevicePrimaryCtxRetain(&context, current_device);
    cuCtxSetCurrent(context);
}

cudaError_t cudaSetDevice(int device)
{
    if (device < 0 || device >= FAKE_DEVICES)
        return cudaErrorInvalidDevice;
    current_device = device;
    TRACED(cudaSetDevice_v3020, 0, device);
}

cudaError_t cudaGetDevice(int *device)
{
    TRACED(cudaGetDevice_v3020, (*device = current_device, 0), device);
}

cudaError_t cudaDeviceSynchronize(void)
{
    TRACED_WITHOUT_ARGUMENTS(cudaDeviceSynchronize_v3020, (use_context(), cuCtxSynchronize()));
}

cudaError_t cudaDeviceReset(void)
{
    TRACED_WITHOUT_ARGUMENTS(cudaDeviceReset_v3020, cuDevicePrimaryCtxReset(current_device));
}

cudaError_t cudaProfilerStart(void)
{
    TRACED_WITHOUT_ARGUMENTS(cudaProfilerStart_v4000, (use_context(), cuProfilerStart()));
}

cudaError_t cudaProfilerStop(void)
{
    TRACED_WITHOUT_ARGUMENTS(cudaProfilerStop_v4000, (use_context(), cuProfilerStop()));
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    TRACED(cudaMalloc_v3020, cuMemAlloc(PLACE(devPtr), size), devPtr, size);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    TRACED(cudaMallocManaged_v6000, cuMemAllocManaged(PLACE(devPtr), size, flags), devPtr, size,
           flags);
}

/* As the real one does, it tries before it has a context. */
static CUresult allocate_async(void **address, size_t bytes, cudaStream_t stream)
{
    if (!fake_context())
        cuMemAllocAsync(PLACE(address), bytes, stream);
    use_context();
    return cuMemAllocAsync(PLACE(address), bytes, stream);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    cuInit(0);
    FAKE_TRACED(RUNTIME, cudaMallocAsync_v11020, allocate_async(devPtr, size, hStream), devPtr,
                size, hStream);
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    TRACED(cudaMallocHost_v3020, cuMemHostAlloc(ptr, size, 0), ptr, size);
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    TRACED(cudaHostRegister_v4000, cuMemHostRegister(ptr, size, flags), ptr, size, flags);
}

cudaError_t cudaFree(void *devPtr)
{
    TRACED(cudaFree_v3020, devPtr ? cuMemFree(ADDRESS(devPtr)) : 0, devPtr);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    TRACED(cudaFreeAsync_v11020, cuMemFreeAsync(ADDRESS(devPtr), hStream), devPtr, hStream);
}

cudaError_t cudaFreeHost(void *ptr)
{
    TRACED(cudaFreeHost_v3020, cuMemFreeHost(ptr), ptr);
}

cudaError_t cudaHostUnregister(void *ptr)
{
    TRACED(cudaHostUnregister_v4000, cuMemHostUnregister(ptr), ptr);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    TRACED(cudaMemcpy_v3020, cuMemcpy(ADDRESS(dst), ADDRESS(src), count), dst, src, count, kind);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    TRACED(cudaMemcpyAsync_v3020, cuMemcpyAsync(ADDRESS(dst), ADDRESS(src), count, stream), dst,
           src, count, kind, stream);
}

/* Like the real runtime, it tries first and makes a context only if that fails. */
static CUresult set_or_retry(void *address, unsigned char value, size_t count)
{
    CUresult result =
        fake_context() ? CUDA_ERROR_INVALID_CONTEXT : cuMemsetD8(ADDRESS(address), value, count);
    use_context();
    return result ? cuMemsetD8(ADDRESS(address), value, count) : result;
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    cuInit(0);
    FAKE_TRACED(RUNTIME, cudaMemset_v3020, set_or_retry(devPtr, (unsigned char)value, count),
                devPtr, value, count);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    TRACED(cudaMemsetAsync_v3020,
           cuMemsetD8Async(ADDRESS(devPtr), (unsigned char)value, count, stream), devPtr, value,
           count, stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    TRACED(cudaStreamCreateWithFlags_v5000, cuStreamCreate(pStream, flags), pStream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    TRACED(cudaStreamDestroy_v5050, cuStreamDestroy(stream), stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    TRACED(cudaStreamSynchronize_v3020, cuStreamSynchronize(stream), stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    TRACED(cudaStreamWaitEvent_v3020, cuStreamWaitEvent(stream, event, flags), stream, event,
           flags);
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    TRACED(cudaEventCreate_v3020, cuEventCreate(event, 0), event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    TRACED(cudaEventRecord_v3020, cuEventRecord(event, stream), event, stream);
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    TRACED(cudaEventQuery_v3020, cuEventQuery(event), event);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    TRACED(cudaEventSynchronize_v3020, cuEventSynchronize(event), event);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    TRACED(cudaStreamBeginCapture_v10000, cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode),
           stream, mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    TRACED(cudaStreamEndCapture_v10000, cuStreamEndCapture(stream, pGraph), stream, pGraph);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    TRACED(cudaGraphLaunch_v10000, cuGraphLaunch(graphExec, stream), graphExec, stream);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    TRACED(cudaLaunchKernel_v7000,
           cuLaunchKernel((CUfunction)func, gridDim.x, 1, 1, blockDim.x, 1, 1, (unsigned)sharedMem,
                          stream, args, NULL),
           func, gridDim, blockDim, args, sharedMem, stream);
}

/* CUPTI's records point to the name long after the launch. */
static const char *keep(const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct kept {
        struct kept *older;
        char text[];
    } * names;
    pthread_mutex_lock(&lock);
    struct kept *kept = names;
    while (kept && strcmp(kept->text, name) != 0)
        kept = kept->older;
    if (!kept) {
        size_t size = strlen(name) + 1;
        kept = malloc(sizeof *kept + size);
        memcpy(kept->text, name, size);
        kept->older = names;
        names = kept;
    }
    pthread_mutex_unlock(&lock);
    return kept->text;
}

int fake_launch(const char *name, int microseconds, void *stream)
{
    struct CUfunc_st kernel = {keep(name), .duration_ns = microseconds < 0 ? FAKE_FOREVER
                                                          : microseconds
                                                              ? microseconds * INT64_C(1000)
                                                              : 1};
    return cudaLaunchKernel(&kernel, (dim3){4, 1, 1}, (dim3){128, 1, 1}, NULL, 0, stream);
}
