// What the CUDA samples share: modes, a timed loop with NVTX ranges, and work for GPU and CPU.
// A sample prints what it measured as "key: value" lines, which tests compare with the analyzer.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

// The runtime, the driver and CUDA's libraries all return zero for success.
#define CHECK(call) check_status((int)(call), #call, __FILE__, __LINE__)

inline void check_status(int status, const char *call, const char *file, int line)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s:%d: %s failed with status %d\n", file, line, call, status);
    exit(1);
}

inline double now_ms()
{
    auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(now).count();
}

// Stands for CPU work that needs nothing from the GPU, such as decoding the next input.
inline void host_work(double microseconds)
{
    for (double end = now_ms() + microseconds / 1000; now_ms() < end;) {
    }
}

// A grid this small leaves room for other streams' kernels on any GPU.
constexpr int BLOCKS = 4;
constexpr int THREADS = 128;
constexpr int ITEMS = BLOCKS * THREADS;
constexpr size_t BYTES = ITEMS * sizeof(float);

// Each round depends on the last, so the time grows with `rounds` whatever the memory's speed.
static __global__ void relax(float *data, int rounds)
{
    float *item = &data[blockIdx.x * blockDim.x + threadIdx.x];
    float value = *item;
#pragma unroll 64
    for (int round = 0; round < rounds; round++)
        value = value * 0.999f + 0.001f;
    *item = value;
}

// About the rounds that a small grid of relax() does in this time: four cycles each, near 2 GHz.
constexpr int rounds_for(int microseconds)
{
    return microseconds * 450;
}

// A grid of relax() that fills the GPU several times over, and runs for about the time asked.
struct FullGrid {
    int blocks;
    int rounds;

    explicit FullGrid(int microseconds) : rounds(rounds_for(microseconds) / 32)
    {
        CHECK(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0));
        blocks *= 128;
    }
};

inline float *device_floats(size_t count = ITEMS)
{
    float *data;
    CHECK(cudaMalloc(&data, count * sizeof(float)));
    return data;
}

inline float *pinned_floats(size_t count)
{
    float *data;
    CHECK(cudaMallocHost(&data, count * sizeof(float)));
    return data;
}

// A stream and the buffer that its kernels work on.
struct Worker {
    cudaStream_t stream;
    float *data;

    explicit Worker(unsigned flags = cudaStreamNonBlocking, size_t count = ITEMS)
        : data(device_floats(count))
    {
        CHECK(cudaStreamCreateWithFlags(&stream, flags));
    }
    Worker(const Worker &) = delete;
    ~Worker()
    {
        CHECK(cudaStreamDestroy(stream));
        CHECK(cudaFree(data));
    }

    // Straight after a call, this tells whether the call outlasted the stream's work.
    bool idle() const
    {
        return cudaStreamQuery(stream) == cudaSuccess;
    }
};

// `for (Loop loop(100); loop.next();)` runs its body a few times to warm up, then 100 times in the
// NVTX range "loop", each in a range "step". The time that it prints covers just that range, from
// an idle GPU to an idle GPU.
class Loop
{
  public:
    explicit Loop(int steps, int warm_up = 2) : steps(steps), first(-warm_up), index(first - 1)
    {
    }

    bool next()
    {
        if (index++ >= first)
            nvtxRangePop();
        if (index == 0) {
            CHECK(cudaDeviceSynchronize());
            nvtxRangePushA("loop");
            start_ms = now_ms();
        }
        if (index < steps) {
            nvtxRangePushA(index < 0 ? "warm-up" : "step");
            return true;
        }
        CHECK(cudaDeviceSynchronize());
        double elapsed_ms = now_ms() - start_ms;
        nvtxRangePop();
        CHECK(cudaGetLastError());
        printf("steps: %d\nloop_ms: %.3f\n", steps, elapsed_ms);
        return false;
    }

    // From 0 to steps - 1; the warm-up repeats step 0.
    int step() const
    {
        return index < 0 ? 0 : index;
    }

  private:
    int steps, first, index;
    double start_ms = 0;
};

struct Mode {
    const char *name;
    void (*run)();
};

// Runs each mode named on the command line in turn, so one process can time several.
inline int run_modes(int argc, char **argv, std::initializer_list<Mode> modes)
{
    auto find = [&](const char *name) -> const Mode * {
        for (const Mode &mode : modes)
            if (strcmp(mode.name, name) == 0)
                return &mode;
        return nullptr;
    };
    bool valid = argc > 1;
    for (int i = 1; i < argc; i++)
        valid = valid && find(argv[i]);
    if (!valid) {
        fprintf(stderr, "usage: %s MODE...\nmodes:", argv[0]);
        for (const Mode &mode : modes)
            fprintf(stderr, " %s", mode.name);
        fprintf(stderr, "\n");
        return 2;
    }
    for (int i = 1; i < argc; i++) {
        printf("mode: %s\n", argv[i]);
        find(argv[i])->run();
    }
    return 0;
}
