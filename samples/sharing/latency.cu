// A latency-bound service: launch a short kernel, wait for it, repeat. Given the same file as
// `neighbour`, it has that process work during the middle third of its loop. It prints the time
// that it lost, against its own pace in the first third.
#include "samples/sharing/meeting.h"

constexpr int THIRD = 500;

int main(int argc, char **argv)
{
    if (argc > 2) {
        fprintf(stderr, "usage: %s [FILE]\n", argv[0]);
        return 2;
    }
    Worker gpu;
    std::atomic<Phase> alone(NEIGHBOUR_READY);
    std::atomic<Phase> *phase = argc == 2 ? map_phase(argv[1]) : &alone;
    await_phase(phase, NEIGHBOUR_READY);

    double third_ms[3] = {};
    for (Loop loop(3 * THIRD, 20); loop.next();) {
        int step = loop.step();
        if (step == THIRD)
            *phase = NEIGHBOUR_WORKS;
        if (step == 2 * THIRD)
            *phase = NEIGHBOUR_RESTS;
        double start_ms = now_ms();
        relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(100));
        CHECK(cudaStreamSynchronize(gpu.stream));
        if (step > 0)
            third_ms[step / THIRD] += now_ms() - start_ms;
    }
    *phase = FINISHED;

    double quiet_ms = third_ms[0] / (THIRD - 1);
    printf("quiet_step_us: %.1f\n", quiet_ms * 1e3);
    printf("shared_step_us: %.1f\n", third_ms[1] / THIRD * 1e3);
    printf("slowdown_ns: %.0f\n", (third_ms[1] + third_ms[2] - 2 * THIRD * quiet_ms) * 1e6);
    return 0;
}
