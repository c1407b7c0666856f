// One small buffer in each step is never freed, among a thousand that are.
#include "samples/sample.h"

#include <gputrace.h>

#include <vector>

constexpr int STEPS = 100;
constexpr int TEMPORARIES = 10;

enum class Result {
    lost,
    kept,
    freed
};

static void solve(Result result)
{
    // Held until the program ends, on purpose.
    float *table = device_floats(1 << 22);
    std::vector<float *> history;
    for (Loop loop(STEPS, 0); loop.next();) {
        if (loop.step() % (STEPS / 2) == 0)
            gputrace_checkpoint(loop.step() ? "halfway" : "start");
        float *temporaries[TEMPORARIES], *residual;
        for (float *&temporary : temporaries)
            CHECK(cudaMalloc(&temporary, BYTES));
        CHECK(cudaMalloc(&residual, BYTES)); // culprit
        relax<<<BLOCKS, THREADS>>>(table, rounds_for(50));
        relax<<<BLOCKS, THREADS>>>(residual, rounds_for(50));
        CHECK(cudaDeviceSynchronize());
        for (float *temporary : temporaries)
            CHECK(cudaFree(temporary));
        if (result == Result::kept)
            history.push_back(residual);
        if (result == Result::freed)
            CHECK(cudaFree(residual));
    }
    for (float *residual : history)
        CHECK(cudaFree(residual));
    printf("piled_bytes: %zu\nhalf_bytes: %zu\n", STEPS * BYTES, STEPS / 2 * BYTES);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"faulty", [] { solve(Result::lost); }},
                      {"history", [] { solve(Result::kept); }},
                      {"fixed", [] { solve(Result::freed); }}});
}
