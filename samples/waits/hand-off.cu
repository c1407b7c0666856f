// Each step has a second thread do its later half, as PyTorch's backward pass does. That thread
// frees scratch memory and so waits for the GPU, while the main thread, in no CUDA call, waits for
// it. The fix keeps the buffer.
#include <condition_variable>
#include <mutex>
#include <thread>

#include "samples/sample.h"

constexpr int STEPS = 100;

// Lets two threads run strictly in turn.
class Turns
{
  public:
    enum Turn {
        FORWARD,
        BACKWARD,
        STOP
    };

    void give(Turn next)
    {
        std::lock_guard<std::mutex> lock(mutex);
        turn = next;
        changed.notify_all();
    }

    Turn await_end_of(Turn current)
    {
        std::unique_lock<std::mutex> lock(mutex);
        changed.wait(lock, [&] { return turn != current; });
        return turn;
    }

  private:
    std::mutex mutex;
    std::condition_variable changed;
    Turn turn = FORWARD;
};

static void run(bool keep_scratch)
{
    Worker gpu;
    Turns turns;
    std::thread backward([&] {
        while (turns.await_end_of(Turns::FORWARD) != Turns::STOP) {
            float *scratch = keep_scratch ? gpu.data : device_floats();
            relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(scratch, rounds_for(700));
            if (!keep_scratch)
                CHECK(cudaFree(scratch)); // culprit
            turns.give(Turns::FORWARD);
        }
    });
    for (Loop loop(STEPS); loop.next();) {
        host_work(800);
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(400));
        turns.give(Turns::BACKWARD);
        turns.await_end_of(Turns::BACKWARD);
    }
    turns.give(Turns::STOP);
    backward.join();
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
