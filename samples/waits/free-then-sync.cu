// Each step needs its kernel's result before the next, so it synchronizes. A cudaFree just before
// takes the blame, but without it the wait only moves one line down: the fix gains nothing.
#include "samples/sample.h"

constexpr int STEPS = 60;

static void faulty()
{
    Worker worker;
    for (Loop loop(STEPS); loop.next();) {
        float *scratch = device_floats();
        relax<<<BLOCKS, THREADS, 0, worker.stream>>>(scratch, rounds_for(2500));
        CHECK(cudaFree(scratch)); // culprit
        CHECK(cudaStreamSynchronize(worker.stream));
    }
}

static void fixed()
{
    Worker worker;
    for (Loop loop(STEPS); loop.next();) {
        relax<<<BLOCKS, THREADS, 0, worker.stream>>>(worker.data, rounds_for(2500));
        CHECK(cudaStreamSynchronize(worker.stream));
    }
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
