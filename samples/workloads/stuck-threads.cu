// Three threads sit in three different calls behind a long kernel when the process gets SIGKILL.
// `killed` sends the signal itself; `hang` prints its pid and gives you ten seconds to do it.
#include <csignal>
#include <thread>
#include <unistd.h>

#include "samples/sample.h"

static void get_stuck(int kernel_microseconds, bool kill_self)
{
    Worker gpu;
    cudaEvent_t done;
    CHECK(cudaEventCreate(&done));
    for (Loop loop(20); loop.next();)
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(500));
    for (int i = 0; i < 10; i++)
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(kernel_microseconds / 10));
    CHECK(cudaEventRecord(done, gpu.stream));
    printf("pid: %d\n", (int)getpid());
    fflush(stdout);

    std::thread on_stream([&] { CHECK(cudaStreamSynchronize(gpu.stream)); });
    std::thread on_event([&] { CHECK(cudaEventSynchronize(done)); });
    std::thread killer([&] {
        usleep(300000);
        if (kill_self)
            kill(getpid(), SIGKILL);
    });
    CHECK(cudaDeviceSynchronize());
    on_stream.join();
    on_event.join();
    killer.join();
    CHECK(cudaEventDestroy(done));
}

static void killed()
{
    get_stuck(1500000, true);
}

static void hang()
{
    get_stuck(10000000, false);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"killed", killed}, {"hang", hang}});
}
