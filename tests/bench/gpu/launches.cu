// Launches empty kernels for overhead.py. For each line "THREADS LAUNCHES" read from the first
// file, it writes the wall time per launch, in microseconds, to the second. Its last line there is
// the time at which it left main.
#include <chrono>
#include <cstdio>
#include <sched.h>
#include <thread>
#include <vector>

__global__ void empty()
{
}

static double now()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

static void launch(cudaStream_t stream, int launches)
{
    for (int i = 0; i < launches; i++)
        empty<<<1, 1, 0, stream>>>();
}

// Cores differ more than tracers do, so a lone thread always gets the same one.
static void choose_cores(int threads)
{
    static cpu_set_t all;
    if (!CPU_COUNT(&all))
        sched_getaffinity(0, sizeof all, &all);
    cpu_set_t chosen = all;
    for (int core = 0; threads == 1 && CPU_COUNT(&chosen) > 1; core++)
        CPU_CLR(core, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
}

static double time_batch(const std::vector<cudaStream_t> &streams, int threads, int launches)
{
    choose_cores(threads);
    std::vector<std::thread> others;
    double start = now();
    for (int i = 1; i < threads; i++)
        others.emplace_back(launch, streams.at(i), launches / threads);
    launch(streams[0], launches / threads);
    for (std::thread &thread : others)
        thread.join();
    return (now() - start) / launches * 1e6;
}

int main(int count, char **arguments)
{
    FILE *orders = count == 3 ? fopen(arguments[1], "r") : nullptr;
    FILE *answers = orders ? fopen(arguments[2], "w") : nullptr;
    if (!answers)
        return 2;
    std::vector<cudaStream_t> streams(8);
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (int threads, launches; fscanf(orders, "%d %d", &threads, &launches) == 2;) {
        double microseconds = time_batch(streams, threads, launches);
        if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess)
            return 1;
        fprintf(answers, "%f\n", microseconds);
        fflush(answers);
    }
    fprintf(answers, "%f\n", now());
    return 0;
}
