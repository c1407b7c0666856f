// cudaMemset returns at once for device memory, but for pinned memory it waits for the legacy
// stream and every blocking one. The fix is cudaMemsetAsync on the kernel's stream.
#include "samples/sample.h"

constexpr int STEPS = 150;

static void run(bool asynchronous)
{
    Worker gpu(cudaStreamDefault);
    float *status = pinned_floats(ITEMS);
    for (Loop loop(STEPS); loop.next();) {
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(800));
        if (asynchronous)
            CHECK(cudaMemsetAsync(status, 0, BYTES, gpu.stream));
        else
            CHECK(cudaMemset(status, 0, BYTES)); // culprit
        host_work(300);
    }
    CHECK(cudaFreeHost(status));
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
