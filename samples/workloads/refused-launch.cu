// Every other batch needs more threads than a block can have, so CUDA refuses its launch. Nothing
// checks the result, and the program runs on with half of its work undone.
#include "samples/sample.h"

constexpr int STEPS = 40;
constexpr int MOST_THREADS = 1024;

static void run(bool split)
{
    Worker worker(cudaStreamNonBlocking, 2 * MOST_THREADS);
    for (int step = 0; step < STEPS; step++) {
        int items = step % 2 ? 2 * MOST_THREADS : MOST_THREADS;
        int blocks = split ? items / MOST_THREADS : 1, threads = items / blocks;
        relax<<<blocks, threads, 0, worker.stream>>>(worker.data, rounds_for(100)); // culprit
    }
    CHECK(cudaStreamSynchronize(worker.stream));
    printf("refused: %d\n", cudaGetLastError() == cudaSuccess ? 0 : STEPS / 2);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", [] { run(false); }}, {"fixed", [] { run(true); }}});
}
