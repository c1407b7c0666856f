// The same fault as free-in-loop, but each kernel fills the GPU, so the streams could not overlap
// anyway. The CPU is blocked nearly all the time, and the fix gains next to nothing.
#include "samples/sample.h"

constexpr int STEPS = 20;
constexpr int STREAMS = 2;

// Only the first block uses the scratch memory.
static __global__ void smooth(float *data, float *scratch, int rounds)
{
    float *item = &data[blockIdx.x * blockDim.x + threadIdx.x];
    float value = *item;
#pragma unroll 64
    for (int round = 0; round < rounds; round++)
        value = value * 0.999f + 0.001f;
    *item = value;
    if (blockIdx.x == 0)
        scratch[threadIdx.x] = value;
}

static void run(bool keep_scratch)
{
    FullGrid grid(4000);
    Worker workers[STREAMS];
    size_t count = (size_t)grid.blocks * THREADS;
    float *fields = device_floats(STREAMS * count);
    for (Loop loop(STEPS); loop.next();) {
        for (int i = 0; i < STREAMS; i++) {
            float *field = fields + i * count;
            float *scratch = keep_scratch ? workers[i].data : device_floats();
            smooth<<<grid.blocks, THREADS, 0, workers[i].stream>>>(field, scratch, grid.rounds);
            if (!keep_scratch)
                CHECK(cudaFree(scratch)); // culprit
        }
    }
    CHECK(cudaFree(fields));
}

static void faulty()
{
    run(false);
}

static void fixed()
{
    run(true);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
