// Graphs with allocation nodes share memory on one stream, and need their own on several.
#include "samples/sample.h"

#include <algorithm>

constexpr size_t SCRATCH_BYTES = 64 << 20;
constexpr int GRAPHS = 6;

static cudaGraphExec_t build(bool frees, void **scratch)
{
    cudaGraph_t graph;
    cudaGraphNode_t allocation, kernel, release;
    CHECK(cudaGraphCreate(&graph, 0));
    cudaMemAllocNodeParams request = {};
    request.bytesize = SCRATCH_BYTES;
    request.poolProps.allocType = cudaMemAllocationTypePinned;
    request.poolProps.location.type = cudaMemLocationTypeDevice;
    CHECK(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &request)); // culprit
    *scratch = request.dptr;

    int rounds = rounds_for(20000);
    void *arguments[] = {scratch, &rounds};
    cudaKernelNodeParams launch = {(void *)relax, BLOCKS, THREADS, 0, arguments, nullptr};
    CHECK(cudaGraphAddKernelNode(&kernel, graph, &allocation, 1, &launch));
    if (frees)
        CHECK(cudaGraphAddMemFreeNode(&release, graph, &kernel, 1, *scratch));
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return executable;
}

static void run(int stream_count, bool frees)
{
    cudaStream_t streams[GRAPHS];
    cudaGraphExec_t graphs[GRAPHS];
    void *scratch[GRAPHS];
    for (int i = 0; i < GRAPHS; i++) {
        CHECK(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking));
        graphs[i] = build(frees, &scratch[i]);
    }
    size_t most = 0;
    for (int i = 0; i < GRAPHS; i++) {
        size_t reserved;
        CHECK(cudaGraphLaunch(graphs[i], streams[i % stream_count]));
        CHECK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &reserved));
        most = std::max(most, reserved);
    }
    CHECK(cudaDeviceSynchronize());
    host_work(150000);
    printf("reserved_bytes: %zu\n", most);
    for (int i = 0; i < GRAPHS; i++) {
        if (!frees)
            CHECK(cudaFree(scratch[i]));
        CHECK(cudaGraphExecDestroy(graphs[i]));
        CHECK(cudaStreamDestroy(streams[i]));
    }
    CHECK(cudaDeviceGraphMemTrim(0));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"one-stream", [] { run(1, true); }},
                      {"many-streams", [] { run(GRAPHS, true); }},
                      {"unfreed", [] { run(1, false); }}});
}
