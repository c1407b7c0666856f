// Spinning on cudaEventQuery is a synchronize by another name. The fixed mode, a near miss, asks
// once per step and carries on whatever the answer.
#include "samples/sample.h"

constexpr int STEPS = 12;

static void run(bool spin)
{
    Worker gpu;
    cudaEvent_t done;
    CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
    for (Loop loop(STEPS, 1); loop.next();) {
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(800));
        CHECK(cudaEventRecord(done, gpu.stream));
        while (cudaEventQuery(done) == cudaErrorNotReady && spin) { // culprit
        }
        host_work(600);
    }
    CHECK(cudaEventDestroy(done));
}

static void faulty()
{
    run(true);
}

static void fixed()
{
    run(false);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
