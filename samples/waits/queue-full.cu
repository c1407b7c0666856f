// The CPU launches far faster than the GPU runs, until the launch queue is full and launches block.
// That is a sign of a busy GPU, not a fault: the same work in fewer launches is no faster.
#include "samples/sample.h"

constexpr int STEPS = 20;

static void run(int launches, int microseconds)
{
    Worker gpu;
    int rounds = rounds_for(microseconds);
    for (Loop loop(STEPS, 1); loop.next();) {
        for (int i = 0; i < launches; i++)
            relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds); // culprit
    }
}

static void faulty()
{
    run(80, 120);
}

static void fixed()
{
    run(20, 480);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
