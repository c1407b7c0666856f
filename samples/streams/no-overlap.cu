// Two streams that never run at the same time, for a different reason in each mode. In `fixed` and
// `both-ways`, the near misses, they do.
#include "samples/sample.h"

constexpr int STEPS = 80;
constexpr int ROUNDS = rounds_for(800);

static void fixed()
{
    Worker workers[2];
    for (Loop loop(STEPS); loop.next();) {
        for (Worker &worker : workers)
            relax<<<BLOCKS, THREADS, 0, worker.stream>>>(worker.data, ROUNDS);
    }
}

static void host_wait()
{
    Worker workers[2];
    for (Loop loop(STEPS); loop.next();) {
        for (Worker &worker : workers) {
            relax<<<BLOCKS, THREADS, 0, worker.stream>>>(worker.data, ROUNDS);
            CHECK(cudaStreamSynchronize(worker.stream)); // culprit: host-wait
        }
    }
}

// One event is shared by both streams, so each waits for the other's last kernel.
static void event()
{
    Worker workers[2];
    cudaEvent_t done;
    CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
    for (Loop loop(STEPS); loop.next();) {
        for (Worker &worker : workers) {
            CHECK(cudaStreamWaitEvent(worker.stream, done)); // culprit: event
            relax<<<BLOCKS, THREADS, 0, worker.stream>>>(worker.data, ROUNDS);
            CHECK(cudaEventRecord(done, worker.stream));
        }
    }
    CHECK(cudaEventDestroy(done));
}

static void copy(bool second_downloads)
{
    constexpr size_t COUNT = 4 << 20, SIZE = COUNT * sizeof(float);
    Worker a(cudaStreamNonBlocking, COUNT), b(cudaStreamNonBlocking, COUNT);
    float *host = pinned_floats(2 * COUNT);
    for (Loop loop(STEPS); loop.next();) {
        CHECK(cudaMemcpyAsync(a.data, host, SIZE, cudaMemcpyHostToDevice, a.stream));
        if (second_downloads)
            CHECK(cudaMemcpyAsync(host + COUNT, b.data, SIZE, cudaMemcpyDeviceToHost, b.stream));
        else
            CHECK(cudaMemcpyAsync(b.data, host + COUNT, SIZE, cudaMemcpyHostToDevice, b.stream));
    }
    CHECK(cudaFreeHost(host));
}

// Copies in one direction share an engine.
static void copy_engine()
{
    copy(false);
}

static void both_ways()
{
    copy(true);
}

static void full_gpu()
{
    FullGrid grid(800);
    size_t count = (size_t)grid.blocks * THREADS;
    Worker a(cudaStreamNonBlocking, count), b(cudaStreamNonBlocking, count);
    for (Loop loop(STEPS); loop.next();) {
        relax<<<grid.blocks, THREADS, 0, a.stream>>>(a.data, grid.rounds);
        relax<<<grid.blocks, THREADS, 0, b.stream>>>(b.data, grid.rounds);
    }
}

// Each kernel has ended before the CPU gets to the next launch.
static void slow_launch()
{
    Worker workers[2];
    for (Loop loop(4 * STEPS); loop.next();) {
        for (Worker &worker : workers) {
            relax<<<BLOCKS, THREADS, 0, worker.stream>>>(worker.data, rounds_for(10));
            host_work(40);
        }
    }
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"host-wait", host_wait},
                      {"event", event},
                      {"copy-engine", copy_engine},
                      {"full-gpu", full_gpu},
                      {"slow-launch", slow_launch},
                      {"fixed", fixed},
                      {"both-ways", both_ways}});
}
