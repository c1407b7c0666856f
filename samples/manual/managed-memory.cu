// Managed memory that migrates on demand, with its fix, and pages that go back and forth.
//
// Page faults on managed memory can hang a GPU that is shared or virtualized, so no target or
// script builds or runs this. On a GPU of your own, from the top of the source tree:
//
//     nvcc -O2 -g -I. samples/manual/managed-memory.cu -o managed-memory
//     gputrace record ./managed-memory --this-gpu-is-mine faulty
#include "samples/sample.h"

constexpr int STEPS = 10;
constexpr int COUNT = 4 << 20;
constexpr size_t SIZE = COUNT * sizeof(float);

static void fill(float *data)
{
    for (int i = 0; i < COUNT; i++)
        data[i] = i;
}

static void prefetch_to_gpu(float *data)
{
#if CUDART_VERSION >= 13000
    CHECK(cudaMemPrefetchAsync(data, SIZE, {cudaMemLocationTypeDevice, 0}, 0));
#else
    CHECK(cudaMemPrefetchAsync(data, SIZE, 0));
#endif
}

// Each step's input is written on the CPU and then used once on the GPU.
static void stream_inputs(bool prefetch)
{
    float *inputs;
    CHECK(cudaMallocManaged(&inputs, STEPS * SIZE)); // culprit
    for (Loop loop(STEPS, 0); loop.next();) {
        float *input = inputs + (size_t)loop.step() * COUNT;
        fill(input);
        if (prefetch)
            prefetch_to_gpu(input);
        relax<<<COUNT / THREADS, THREADS>>>(input, 1);
        CHECK(cudaDeviceSynchronize());
    }
    CHECK(cudaFree(inputs));
}

static void faulty()
{
    stream_inputs(false);
}

static void fixed()
{
    stream_inputs(true);
}

// CPU and GPU take turns to write the same pages.
static void ping_pong()
{
    float *data;
    CHECK(cudaMallocManaged(&data, SIZE)); // culprit: ping-pong
    for (Loop loop(STEPS, 0); loop.next();) {
        fill(data);
        relax<<<COUNT / THREADS, THREADS>>>(data, 1);
        CHECK(cudaDeviceSynchronize());
    }
    CHECK(cudaFree(data));
}

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "--this-gpu-is-mine") != 0) {
        fprintf(stderr,
                "Managed memory can hang a shared or virtualized GPU. If nobody else uses yours:\n"
                "    %s --this-gpu-is-mine faulty|fixed|ping-pong\n",
                argv[0]);
        return 2;
    }
    argv[1] = argv[0];
    return run_modes(argc - 1, argv + 1,
                     {{"faulty", faulty}, {"fixed", fixed}, {"ping-pong", ping_pong}});
}
