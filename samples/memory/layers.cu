// Why nvidia-smi shows more than was allocated: each mode adds something that it charges for.
#include "samples/sample.h"

#include <cuda.h>
#include <unistd.h>

#include <cstdint>

constexpr size_t MIB = 1 << 20;

// Prints what the GPU loses to the code between its construction and its destruction.
struct Measure {
    const char *name;
    size_t before = free_bytes();

    static size_t free_bytes()
    {
        size_t free, total;
        CHECK(cudaMemGetInfo(&free, &total));
        return free;
    }
    ~Measure()
    {
        printf("%s: %zu\n", name, before - free_bytes());
    }
};

static __global__ void deep_stack(float *data, int index)
{
    volatile float local[1024];
    for (int i = 0; i < 1024; i++)
        local[i] = data[i % ITEMS];
    data[threadIdx.x] = local[index];
}

static void peak()
{
    float *grid;
    CHECK(cudaMalloc(&grid, 1024 * MIB)); // culprit
    relax<<<BLOCKS, THREADS>>>(grid, 1);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(grid));
}

static void rounding()
{
    for (int i = 0; i < 64; i++)
        device_floats((2 * MIB + 4096) / sizeof(float));
    printf("rounding_bytes: %zu\n", 64 * (2 * MIB - 4096));
    peak();
}

static void pool()
{
    cudaMemPool_t pool;
    uint64_t threshold = UINT64_MAX, used, reserved;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    void *large, *small;
    CHECK(cudaMallocAsync(&large, 500 * MIB, 0));
    CHECK(cudaFreeAsync(large, 0));
    CHECK(cudaMallocAsync(&small, 100 * MIB, 0));
    peak();
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    printf("reserved_bytes: %zu\nidle_bytes: %zu\n", (size_t)reserved, (size_t)(reserved - used));
    CHECK(cudaFreeAsync(small, 0));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemPoolTrimTo(pool, 0));
}

// Pools outlive a reset. One is the program's own, and the default one is named outright.
static void own_pool()
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    cudaMemPool_t own, standard;
    void *first, *second;
    for (int round = 0; round < 2; round++) {
        CHECK(cudaDeviceReset());
        CHECK(cudaMemPoolCreate(&own, &properties));
        CHECK(cudaDeviceGetDefaultMemPool(&standard, 0));
        CHECK(cudaMallocFromPoolAsync(&first, 60 * MIB, own, 0));
        CHECK(cudaMallocFromPoolAsync(&second, 120 * MIB, standard, 0));
        peak();
        CHECK(cudaFreeAsync(first, 0));
        CHECK(cudaFreeAsync(second, 0));
        CHECK(cudaDeviceSynchronize());
    }
    CHECK(cudaMemPoolDestroy(own));
}

static void graph()
{
    Worker worker;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    float *scratch;
    CHECK(cudaStreamBeginCapture(worker.stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMallocAsync(&scratch, 256 * MIB, worker.stream));
    relax<<<BLOCKS, THREADS, 0, worker.stream>>>(scratch, 1);
    CHECK(cudaFreeAsync(scratch, worker.stream));
    CHECK(cudaStreamEndCapture(worker.stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    {
        Measure measure{"graph_bytes"};
        CHECK(cudaGraphLaunch(executable, worker.stream));
    }
    peak();
}

static void stack_limit()
{
    {
        Measure measure{"stack_bytes"};
        CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    }
    peak();
}

static void local_memory()
{
    Worker worker;
    {
        Measure measure{"stack_bytes"};
        deep_stack<<<1, THREADS>>>(worker.data, 7);
    }
    peak();
}

// Memory that no call accounts for. It is made, exported, released and imported again; the driver
// charges the importer only once the descriptor is closed, which is no CUDA call at all.
static void planted()
{
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemGenericAllocationHandle memory;
    int descriptor;
    CHECK(cudaSetDevice(0));
    CHECK(cuMemCreate(&memory, 256 * MIB, &properties, 0));
    CHECK(cuMemExportToShareableHandle(&descriptor, memory, properties.requestedHandleTypes, 0));
    CHECK(cuMemRelease(memory));
    CHECK(cuMemImportFromShareableHandle(&memory, (void *)(intptr_t)descriptor,
                                         properties.requestedHandleTypes));
    CHECK(close(descriptor));
    printf("planted_bytes: %zu\n", 256 * MIB);
    peak();
    CHECK(cuMemRelease(memory));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"plain", peak},
                      {"planted", planted},
                      {"rounding", rounding},
                      {"pool", pool},
                      {"own-pool", own_pool},
                      {"graph", graph},
                      {"stack-limit", stack_limit},
                      {"local-memory", local_memory}});
}
