// Two waits follow the same kernel. Fixing either alone gains nothing, because the other takes
// over; together they let the CPU's work overlap the GPU's.
#include "samples/sample.h"

constexpr int STEPS = 100;

static void run(bool free_scratch, bool blocking_copy)
{
    Worker gpu(cudaStreamDefault);
    float *residuals = pinned_floats(STEPS);
    for (Loop loop(STEPS); loop.next();) {
        float *entry = &residuals[loop.step()];
        float *scratch = free_scratch ? device_floats() : gpu.data;
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(scratch, rounds_for(900));
        if (blocking_copy)
            CHECK(cudaMemcpy(entry, scratch, sizeof(float), cudaMemcpyDefault)); // culprit
        else
            CHECK(cudaMemcpyAsync(entry, scratch, sizeof(float), cudaMemcpyDefault, gpu.stream));
        if (free_scratch)
            CHECK(cudaFree(scratch)); // culprit: free
        host_work(600);
    }
    CHECK(cudaFreeHost(residuals));
}

static void faulty()
{
    run(true, true);
}

static void half_fixed()
{
    run(true, false);
}

static void fixed()
{
    run(false, false);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"faulty", faulty}, {"half-fixed", half_fixed}, {"fixed", fixed}});
}
