// Another process on the same GPU, which works while `latency` tells it to. Its kernels and device
// copies make the GPU switch contexts; its copies from pinned memory use a copy engine and do not.
#include <string>

#include "samples/sharing/meeting.h"

constexpr size_t COUNT = 16 << 20;
constexpr size_t SIZE = COUNT * sizeof(float);

int main(int argc, char **argv)
{
    std::string mode = argc == 3 ? argv[1] : "";
    if (mode != "kernels" && mode != "device-copies" && mode != "pinned-copies") {
        fprintf(stderr, "usage: %s kernels|device-copies|pinned-copies FILE\n", argv[0]);
        return 2;
    }
    std::atomic<Phase> *phase = map_phase(argv[2]);
    Worker gpu(cudaStreamNonBlocking, 2 * COUNT);
    float *pinned = pinned_floats(COUNT / 8);
    auto work = [&] {
        if (mode == "kernels")
            relax<<<BLOCKS, THREADS, 0, gpu.stream>>>(gpu.data, rounds_for(100));
        else if (mode == "device-copies")
            CHECK(cudaMemcpyAsync(gpu.data, gpu.data + COUNT, SIZE, cudaMemcpyDefault, gpu.stream));
        else
            CHECK(cudaMemcpyAsync(gpu.data, pinned, SIZE / 8, cudaMemcpyDefault, gpu.stream));
        CHECK(cudaStreamSynchronize(gpu.stream));
    };
    work();
    *phase = NEIGHBOUR_READY;
    await_phase(phase, NEIGHBOUR_WORKS);
    for (double deadline = now_ms() + 20000; *phase == NEIGHBOUR_WORKS && now_ms() < deadline;)
        work();
    // Closing a context disturbs the GPU too, so that has to wait.
    await_phase(phase, FINISHED);
    CHECK(cudaFreeHost(pinned));
    return 0;
}
