// A small kernel launched with no stream goes to the legacy one, which waits for every blocking
// stream and makes them all wait for it. The CPU never blocks. The fix names the stream.
#include "samples/sample.h"

constexpr int STEPS = 80;
constexpr int STREAMS = 3;

static __global__ void count_task(float *counter)
{
    atomicAdd(counter, 1);
}

static void run(unsigned flags, bool name_stream)
{
    Worker workers[STREAMS] = {Worker(flags), Worker(flags), Worker(flags)};
    float *counter = device_floats(1);
    for (Loop loop(STEPS); loop.next();) {
        for (Worker &worker : workers) {
            relax<<<BLOCKS, THREADS, 0, worker.stream>>>(worker.data, rounds_for(600));
            if (name_stream)
                count_task<<<1, 1, 0, worker.stream>>>(counter);
            else
                count_task<<<1, 1>>>(counter); // culprit
        }
    }
    CHECK(cudaFree(counter));
}

static void faulty()
{
    run(cudaStreamDefault, false);
}

static void fixed()
{
    run(cudaStreamDefault, true);
}

// A near miss: the legacy stream does not hold back non-blocking streams.
static void non_blocking()
{
    run(cudaStreamNonBlocking, false);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"faulty", faulty}, {"fixed", fixed}, {"non-blocking", non_blocking}});
}
