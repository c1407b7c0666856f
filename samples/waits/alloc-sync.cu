// An allocation waits only when it needs memory that queued work has yet to give back. Here a
// stream-ordered buffer holds most of the GPU until its kernel ends, and cudaMalloc asks for as
// much again. Driver 580 refuses that rather than waiting, so the sample prints what it saw.
#include "samples/sample.h"

constexpr int STEPS = 2;

static void run(double share_of_free_memory)
{
    Worker gpu;
    size_t free_bytes, total_bytes;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    size_t bytes = free_bytes * share_of_free_memory;
    int waits = 0;
    relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, 1);
    for (Loop loop(STEPS, 0); loop.next();) {
        float *first, *second;
        CHECK(cudaMallocAsync(&first, bytes, gpu.stream));
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(first, rounds_for(150000));
        CHECK(cudaFreeAsync(first, gpu.stream));
        cudaError_t status = cudaMalloc(&second, bytes); // culprit
        waits += gpu.idle();
        CHECK(cudaStreamSynchronize(gpu.stream));
        if (status == cudaSuccess)
            CHECK(cudaFree(second));
        else
            cudaGetLastError();
    }
    printf("waits: %d\n", waits);
}

static void faulty()
{
    run(0.55);
}

static void fixed()
{
    run(0.001);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
