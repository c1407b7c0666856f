// A large scratch buffer is made and freed in every step. The GPU is idle by then, so the free
// waits for nothing: the cost is the driver's own.
#include "samples/sample.h"

#include <cstdint>

constexpr int STEPS = 100;
constexpr size_t SCRATCH_BYTES = 256 << 20;

static void work(float *scratch)
{
    relax<<<BLOCKS, THREADS>>>(scratch, rounds_for(500));
    CHECK(cudaStreamSynchronize(0));
}

static void faulty()
{
    for (Loop loop(STEPS); loop.next();) {
        float *scratch;
        CHECK(cudaMalloc(&scratch, SCRATCH_BYTES)); // culprit
        work(scratch);
        CHECK(cudaFree(scratch));
    }
}

static void fixed()
{
    float *scratch = device_floats(SCRATCH_BYTES / sizeof(float));
    for (Loop loop(STEPS); loop.next();)
        work(scratch);
    CHECK(cudaFree(scratch));
}

// The same calls in every step, but from a pool that keeps its memory.
static void pooled()
{
    cudaMemPool_t pool;
    uint64_t threshold = UINT64_MAX;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    for (Loop loop(STEPS); loop.next();) {
        float *scratch;
        CHECK(cudaMallocAsync(&scratch, SCRATCH_BYTES, 0));
        work(scratch);
        CHECK(cudaFreeAsync(scratch, 0));
    }
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}, {"pooled", pooled}});
}
