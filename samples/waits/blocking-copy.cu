// A solver logs its residual with cudaMemcpy in every step, though it reads the log only at the
// end. The fix is an asynchronous copy into pinned memory.
#include "samples/sample.h"

constexpr int STEPS = 150;

static void faulty()
{
    Worker gpu(cudaStreamDefault);
    float residuals[STEPS];
    for (Loop loop(STEPS); loop.next();) {
        float *entry = &residuals[loop.step()];
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(400));
        CHECK(cudaMemcpy(entry, gpu.data, sizeof(float), cudaMemcpyDeviceToHost)); // culprit
        host_work(700);
    }
}

static void fixed()
{
    Worker gpu(cudaStreamDefault);
    float *residuals = pinned_floats(STEPS);
    for (Loop loop(STEPS); loop.next();) {
        float *entry = &residuals[loop.step()];
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(400));
        CHECK(cudaMemcpyAsync(entry, gpu.data, sizeof(float), cudaMemcpyDeviceToHost, gpu.stream));
        host_work(700);
    }
    CHECK(cudaFreeHost(residuals));
}

// A near miss: the same call does not wait when both ends are on the device.
static void on_device()
{
    Worker gpu(cudaStreamDefault);
    float *residuals = device_floats(STEPS);
    for (Loop loop(STEPS); loop.next();) {
        float *entry = &residuals[loop.step()];
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(400));
        CHECK(cudaMemcpy(entry, gpu.data, sizeof(float), cudaMemcpyDeviceToDevice));
        host_work(200);
    }
    CHECK(cudaFree(residuals));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}, {"on-device", on_device}});
}
