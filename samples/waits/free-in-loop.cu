// Four streams should run side by side, but each task frees its scratch memory, and cudaFree waits
// for the whole GPU. The fix keeps the buffers outside the loop.
#include "samples/sample.h"

constexpr int STEPS = 100;
constexpr int STREAMS = 4;

static void faulty()
{
    Worker workers[STREAMS];
    for (Loop loop(STEPS); loop.next();) {
        for (Worker &worker : workers) {
            float *scratch;
            CHECK(cudaMalloc(&scratch, BYTES));
            relax<<<BLOCKS, THREADS, 0, worker.stream>>>(scratch, rounds_for(500));
            CHECK(cudaFree(scratch)); // culprit
        }
    }
}

static void fixed()
{
    Worker workers[STREAMS];
    for (Loop loop(STEPS); loop.next();) {
        for (Worker &worker : workers)
            relax<<<BLOCKS, THREADS, 0, worker.stream>>>(worker.data, rounds_for(500));
    }
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
