// Loops whose GPU starves because of the CPU: it computes, sleeps, waits for another thread, or has
// to share its core. In `hidden` the CPU is as busy, but the GPU has enough queued.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <sched.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "samples/sample.h"

constexpr int STEPS = 100;
constexpr int KERNEL_US = 4000;

// Unlike host_work(), it takes longer when the thread has no core.
static void compute(int rounds)
{
    volatile float value = 1;
    for (int round = 0; round < rounds; round++)
        value = value * 0.999f + 0.001f;
}

static void launch(Worker &worker, int microseconds = KERNEL_US)
{
    relax<<<BLOCKS, THREADS, 0, worker.stream>>>(worker.data, rounds_for(microseconds));
}

template <int WORK_US, int GPU_US> static void working()
{
    Worker worker;
    for (Loop loop(STEPS); loop.next();) {
        host_work(WORK_US); // culprit: work
        launch(worker, GPU_US);
    }
}

template <bool SLEEPS> static void sleeping()
{
    Worker worker;
    for (Loop loop(STEPS); loop.next();) {
        launch(worker);
        CHECK(cudaStreamSynchronize(worker.stream));
        if (SLEEPS)
            usleep(6000); // culprit: sleep
    }
}

template <int PRODUCERS> static void consuming()
{
    std::mutex lock;
    std::condition_variable changed;
    int ready = 0;
    bool done = false;
    auto produce = [&] {
        for (std::unique_lock<std::mutex> held(lock); !done; ready++, changed.notify_all()) {
            held.unlock();
            host_work(3 * KERNEL_US);
            held.lock();
            changed.wait(held, [&] { return ready < 2 || done; });
        }
    };
    Worker worker;
    std::vector<std::thread> producers;
    for (int i = 0; i < PRODUCERS; i++)
        producers.emplace_back(produce);
    for (Loop loop(STEPS); loop.next();) {
        std::unique_lock<std::mutex> held(lock);
        while (ready == 0)
            changed.wait(held); // culprit: lock
        ready--;
        changed.notify_all();
        held.unlock();
        launch(worker);
    }
    std::unique_lock<std::mutex> held(lock);
    done = true;
    changed.notify_all();
    held.unlock();
    for (std::thread &producer : producers)
        producer.join();
}

template <int RIVALS> static void sharing_a_core()
{
    Worker worker;
    cpu_set_t before, one;
    CHECK(sched_getaffinity(0, sizeof before, &before));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one));
    std::atomic<bool> done{false};
    std::vector<std::thread> rivals;
    for (int i = 0; i < RIVALS; i++)
        rivals.emplace_back([&] {
            while (!done)
                compute(1000);
        });
    for (Loop loop(STEPS); loop.next();) {
        compute(600000); // culprit: core
        launch(worker);
    }
    done = true;
    for (std::thread &rival : rivals)
        rival.join();
    CHECK(sched_setaffinity(0, sizeof before, &before));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"work", working<10000, KERNEL_US>},
                      {"no-work", working<0, KERNEL_US>},
                      {"hidden", working<3000, KERNEL_US>},
                      {"sleep", sleeping<true>},
                      {"no-sleep", sleeping<false>},
                      {"one-producer", consuming<1>},
                      {"four-producers", consuming<4>},
                      {"shared-core", sharing_a_core<6>},
                      {"own-core", sharing_a_core<0>}});
}
