// A kernel that calls malloc, under a heap limit far above what it needs, or under the default.
#include "samples/sample.h"

static __global__ void use_heap(float *data)
{
    volatile float *item = (float *)malloc(sizeof *item);
    if (item) {
        *item = data[threadIdx.x];
        data[threadIdx.x] = *item + 1;
    }
    free((void *)item);
}

static void work()
{
    Worker worker;
    use_heap<<<1, THREADS, 0, worker.stream>>>(worker.data);
    CHECK(cudaDeviceSynchronize());
}

static void large_heap()
{
    size_t bytes = size_t(2) << 30;
    CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes)); // culprit
    printf("heap_bytes: %zu\n", bytes);
    work();
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", large_heap}, {"fixed", work}});
}
