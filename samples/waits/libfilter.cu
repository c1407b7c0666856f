// A library with a module of its own, which CUDA loads when its kernel is first launched.
#include <cuda_runtime.h>

static __global__ void clamp(float *data)
{
    data[threadIdx.x] = fminf(data[threadIdx.x], 1);
}

extern "C" int filter_apply(float *data, int count, cudaStream_t stream)
{
    clamp<<<1, count, 0, stream>>>(data);
    return cudaGetLastError();
}
