// Snapshots are copied out with cudaMemcpyAsync, but into pageable memory, so each copy blocks
// until the kernel before it has ended. The fix pins the destination.
#include <vector>

#include "samples/sample.h"

constexpr int STEPS = 150;
constexpr size_t COUNT = 16384;
constexpr size_t SIZE = COUNT * sizeof(float);

static void simulate(float *snapshots)
{
    Worker gpu(cudaStreamNonBlocking, COUNT);
    for (Loop loop(STEPS); loop.next();) {
        float *out = snapshots + loop.step() * COUNT;
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(700));
        CHECK(cudaMemcpyAsync(out, gpu.data, SIZE, cudaMemcpyDeviceToHost, gpu.stream)); // culprit
        host_work(500);
    }
}

static void faulty()
{
    std::vector<float> snapshots(STEPS * COUNT);
    simulate(snapshots.data());
}

static void fixed()
{
    float *snapshots = pinned_floats(STEPS * COUNT);
    simulate(snapshots);
    CHECK(cudaFreeHost(snapshots));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
