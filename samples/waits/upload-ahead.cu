// A blocking upload waits for the last step's kernel, but the CPU has done its own work by then
// and the GPU is the bottleneck. Pinned memory and an asynchronous copy gain next to nothing.
#include <vector>

#include "samples/sample.h"

constexpr int STEPS = 60;

static void faulty()
{
    Worker gpu(cudaStreamDefault);
    std::vector<float> inputs(STEPS * ITEMS);
    for (Loop loop(STEPS); loop.next();) {
        float *input = &inputs[loop.step() * ITEMS];
        host_work(500);
        CHECK(cudaMemcpy(gpu.data, input, BYTES, cudaMemcpyHostToDevice)); // culprit
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(2500));
    }
}

static void fixed()
{
    Worker gpu(cudaStreamDefault);
    float *inputs = pinned_floats(STEPS * ITEMS);
    for (Loop loop(STEPS); loop.next();) {
        float *input = &inputs[loop.step() * ITEMS];
        host_work(500);
        CHECK(cudaMemcpyAsync(gpu.data, input, BYTES, cudaMemcpyHostToDevice, gpu.stream));
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(2500));
    }
    CHECK(cudaFreeHost(inputs));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
