/* The script's CUDA calls. Each has a function of its own, do_COMMAND, to be found in stacks. */
#include "samples/empty-ptx.h"
#include "tests/fake-cupti/app.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

/* Their header comes in a package of its own. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

void *stream(const char *word)
{
    return !word || strcmp(word, "legacy") == 0 ? NULL
           : strcmp(word, "per-thread") == 0    ? cudaStreamPerThread
                                                : *variable(word);
}

static cudaEvent_t event(const char *word)
{
    if (!*variable(word))
        cudaEventCreate((cudaEvent_t *)variable(word));
    return *variable(word);
}

/* clang-format off */
COMMAND(init) { return cuInit(0); }
COMMAND(device) { return cudaSetDevice((int)NUMBER(1)); }
COMMAND(get_device) { return cudaGetDevice(&(int){0}); }
COMMAND(reset) { return cudaDeviceReset(); }
COMMAND(context_destroy) { return cuCtxDestroy(VALUE(1)); }
COMMAND(load) { return cuModuleLoadData(&(CUmodule){NULL}, EMPTY_PTX); }
COMMAND(limit) { return cuCtxSetLimit(CU_LIMIT_STACK_SIZE, SIZE(1)); }
COMMAND(profiler_start) { return cudaProfilerStart(); }
COMMAND(profiler_stop) { return cudaProfilerStop(); }

COMMAND(malloc) { return cudaMalloc(&VALUE(1), SIZE(2)); }
COMMAND(malloc_async) { return cudaMallocAsync(&VALUE(1), SIZE(2), stream(s->words[3])); }
COMMAND(pinned) { return cudaMallocHost(&VALUE(1), SIZE(2)); }
COMMAND(pageable) { return !(VALUE(1) = malloc(SIZE(2))); }
COMMAND(register) { return cudaHostRegister(VALUE(1), SIZE(2), 0); }
COMMAND(free) { return cudaFree(VALUE(1)); }
COMMAND(free_async) { return cudaFreeAsync(VALUE(1), stream(s->words[2])); }
COMMAND(free_pinned) { return cudaFreeHost(VALUE(1)); }
COMMAND(free_array) { return cuArrayDestroy(VALUE(1)); }
COMMAND(unregister) { return cudaHostUnregister(VALUE(1)); }
COMMAND(release) { return cuMemRelease(ADDRESS(1)); }
COMMAND(reserve) { return app_reserve(&VALUE(1), SIZE(2)); }
COMMAND(map) { return cuMemMap(ADDRESS(1), SIZE(2), 0, ADDRESS(3), 0); }
COMMAND(unmap) { return cuMemUnmap(ADDRESS(1), SIZE(2)); }

COMMAND(stream_destroy) { return cudaStreamDestroy(VALUE(1)); }
COMMAND(record) { return cudaEventRecord(event(s->words[1]), stream(s->words[2])); }
COMMAND(wait) { return cudaStreamWaitEvent(stream(s->words[1]), event(s->words[2]), 0); }
COMMAND(event_sync) { return cudaEventSynchronize(event(s->words[1])); }
COMMAND(launch) { return app_launch(s->words[1], (int)NUMBER(2), stream(s->words[3])); }
COMMAND(capture) { return cudaStreamBeginCapture(stream(s->words[1]), cudaStreamCaptureModeGlobal); }
COMMAND(graph) { return cudaGraphLaunch(VALUE(1), stream(s->words[2])); }
/* clang-format on */

COMMAND(context)
{
#if CUDA_VERSION >= 13000
    return cuCtxCreate((CUcontext *)&VALUE(1), NULL, 0, 0);
#else
    return cuCtxCreate((CUcontext *)&VALUE(1), 0, 0);
#endif
}

COMMAND(pitched)
{
    return cuMemAllocPitch((CUdeviceptr *)&VALUE(1), &(size_t){0}, SIZE(2), SIZE(3), 4);
}

COMMAND(array)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {SIZE(2), SIZE(3), 0, CU_AD_FORMAT_FLOAT, 1, 0};
    return cuArray3DCreate((CUarray *)&VALUE(1), &shape);
}

COMMAND(physical)
{
    CUmemAllocationProp properties = {.location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    cudaGetDevice(&properties.location.id);
    return cuMemCreate((CUmemGenericAllocationHandle *)&VALUE(1), SIZE(2), &properties, 0);
}

COMMAND(stream)
{
    return cudaStreamCreateWithFlags((cudaStream_t *)&VALUE(1),
                                     s->words[2] ? cudaStreamNonBlocking : cudaStreamDefault);
}

COMMAND(sync)
{
    return (int)(s->words[1] ? cudaStreamSynchronize(stream(s->words[1]))
                             : cudaDeviceSynchronize());
}

COMMAND(poll)
{
    cudaError_t result;
    do
        result = cudaEventQuery(event(s->words[1]));
    while (result == cudaErrorNotReady);
    return result;
}

COMMAND(driver_launch)
{
    return app_driver_launch(s->words[1], (int)NUMBER(2), stream(s->words[3]));
}

COMMAND(end_capture)
{
    cudaError_t result = cudaStreamEndCapture(stream(s->words[1]), (cudaGraph_t *)&VALUE(2));
    return result ? (int)result : app_instantiate(&VALUE(2));
}

COMMAND(copy)
{
    if (s->words[4])
        return cudaMemcpyAsync(VALUE(1), VALUE(2), SIZE(3), cudaMemcpyDefault, stream(s->words[4]));
    return cudaMemcpy(VALUE(1), VALUE(2), SIZE(3), cudaMemcpyDefault);
}

COMMAND(memset)
{
    if (s->words[3])
        return cudaMemsetAsync(VALUE(1), 0, SIZE(2), stream(s->words[3]));
    return cudaMemset(VALUE(1), 0, SIZE(2));
}

const struct command cuda_commands[] = {
    {"init", do_init, 0},
    {"device", do_device, 1},
    {"get-device", do_get_device, 0},
    {"reset", do_reset, 0},
    {"context", do_context, 1},
    {"context-destroy", do_context_destroy, 1},
    {"load", do_load, 0},
    {"limit", do_limit, 1},
    {"profiler-start", do_profiler_start, 0},
    {"profiler-stop", do_profiler_stop, 0},
    {"malloc", do_malloc, 2},
    {"malloc-async", do_malloc_async, 2},
    {"pinned", do_pinned, 2},
    {"pageable", do_pageable, 2},
    {"register", do_register, 2},
    {"pitched", do_pitched, 3},
    {"array", do_array, 3},
    {"physical", do_physical, 2},
    {"free", do_free, 1},
    {"free-async", do_free_async, 1},
    {"free-pinned", do_free_pinned, 1},
    {"free-array", do_free_array, 1},
    {"unregister", do_unregister, 1},
    {"release", do_release, 1},
    {"reserve", do_reserve, 2},
    {"map", do_map, 3},
    {"unmap", do_unmap, 2},
    {"stream", do_stream, 1},
    {"stream-destroy", do_stream_destroy, 1},
    {"sync", do_sync, 0},
    {"record", do_record, 1},
    {"wait", do_wait, 2},
    {"event-sync", do_event_sync, 1},
    {"poll", do_poll, 1},
    {"launch", do_launch, 2},
    {"driver-launch", do_driver_launch, 2},
    {"copy", do_copy, 3},
    {"memset", do_memset, 2},
    {"capture", do_capture, 1},
    {"end-capture", do_end_capture, 2},
    {"graph", do_graph, 1},
    {NULL, NULL, 0},
};
