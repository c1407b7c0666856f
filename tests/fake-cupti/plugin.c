/* A library that the test program loads, calls and unloads. */
#include <cuda_runtime_api.h>

int plugin_work(void);

int plugin_work(void)
{
    void *scratch = NULL;
    cudaError_t result = cudaMalloc(&scratch, 4096); /* line: plugin-malloc */
    return (int)(result ? result : cudaFree(scratch));
}
