// What the scripted test program needs to run on a real GPU: see tests/fake-cupti/README.md.
#include <cuda.h>

extern "C" {
#include "tests/fake-cupti/app.h"
}

// A kernel that is asked never to end does so after this long: the GPU may be shared.
static const int longest_microseconds = 3000000;

static __device__ unsigned long long now_ns()
{
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

extern "C" __global__ void k(int microseconds)
{
    unsigned long long end = now_ns() + 1000ULL * microseconds;
    while (now_ns() < end)
        continue;
}

int app_launch(const char *, int microseconds, void *stream)
{
    k<<<4, 128, 0, (cudaStream_t)stream>>>(microseconds < 0 ? longest_microseconds : microseconds);
    return cudaGetLastError();
}

int app_driver_launch(const char *, int microseconds, void *stream)
{
    cudaFunction_t function;
    cudaGetFuncBySymbol(&function, (const void *)k);
    CUlaunchConfig config = {4, 1, 1, 128, 1, 1, 0, (CUstream)stream, nullptr, 0};
    void *arguments[] = {&microseconds};
    return cuLaunchKernelEx(&config, function, arguments, nullptr);
}

int app_instantiate(void **graph)
{
    return cudaGraphInstantiateWithFlags((cudaGraphExec_t *)graph, (cudaGraph_t)*graph, 0);
}

int app_reserve(void **address, uint64_t bytes)
{
    return cuMemAddressReserve((CUdeviceptr *)address, bytes, 0, 0, 0);
}

const command managed_commands[] = {{nullptr, nullptr, 0}};
