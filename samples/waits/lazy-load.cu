// Loading code waits for the GPU. A library's first kernel is launched in mid-run, behind other
// work; the fix launches it once at start-up. The sample prints how many waits it saw.
#include <cuda.h>

#include "samples/empty-ptx.h"
#include "samples/sample.h"

extern "C" int filter_apply(float *data, int count, cudaStream_t stream);

constexpr int STEPS = 4;

static void run(bool preload)
{
    Worker gpu;
    int waits = 0;
    relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, 1);
    if (preload) {
        CHECK(cudaStreamSynchronize(gpu.stream));
        CHECK(filter_apply(gpu.data, THREADS, gpu.stream));
    }
    for (Loop loop(STEPS, 0); loop.next();) {
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(30000));
        double start_ms = now_ms();
        CHECK(filter_apply(gpu.data, THREADS, gpu.stream)); // culprit
        waits += now_ms() - start_ms > 20;
        host_work(25000);
    }
    printf("waits: %d\n", waits);
}

static void faulty()
{
    run(false);
}

static void fixed()
{
    run(true);
}

// The program loads a module itself in each step, as code generators do.
static void by_hand()
{
    Worker gpu;
    CUmodule modules[STEPS];
    for (Loop loop(STEPS, 0); loop.next();) {
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(40000));
        CHECK(cuModuleLoadData(&modules[loop.step()], EMPTY_PTX)); // culprit: by-hand
        host_work(10000);
    }
    for (CUmodule module : modules)
        CHECK(cuModuleUnload(module));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}, {"by-hand", by_hand}});
}
