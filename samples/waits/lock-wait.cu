// One thread's launches are held up by another thread's call, which keeps a lock in the driver.
// Which calls do so depends on the driver, so the sample prints how many slow launches it saw.
#include <atomic>
#include <thread>

#include "samples/sample.h"

constexpr int STEPS = 60;
constexpr size_t BATCH_FLOATS = 16 << 20;

static void launch_beside(void (*load_batch)(Worker &))
{
    Worker gpu, loader;
    relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, 1);
    CHECK(cudaDeviceSynchronize());
    std::atomic<bool> stop(false);
    std::thread thread([&] {
        while (!stop) {
            host_work(10000);
            load_batch(loader);
        }
    });
    int waits = 0;
    for (Loop loop(STEPS, 0); loop.next();) {
        double start_ms = now_ms();
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(200)); // culprit
        waits += now_ms() - start_ms > 2;
        host_work(1500);
    }
    stop = true;
    thread.join();
    printf("waits: %d\n", waits);
}

// The loader pins a new buffer for each batch.
static void faulty()
{
    launch_beside([](Worker &) { CHECK(cudaFreeHost(pinned_floats(BATCH_FLOATS))); });
}

// The loader sits in cudaFree until its own long kernel ends.
static void behind_free()
{
    launch_beside([](Worker &loader) {
        float *scratch = device_floats();
        relax<<<BLOCKS, THREADS, 0, loader.stream>>>(scratch, rounds_for(15000));
        CHECK(cudaFree(scratch));
    });
}

// A near miss: the loader waits just as long, in a call that keeps no lock.
static void fixed()
{
    launch_beside([](Worker &loader) {
        relax<<<BLOCKS, THREADS, 0, loader.stream>>>(loader.data, rounds_for(15000));
        CHECK(cudaStreamSynchronize(loader.stream));
    });
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"faulty", faulty}, {"behind-free", behind_free}, {"fixed", fixed}});
}
