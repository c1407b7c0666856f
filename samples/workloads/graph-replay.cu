// A graph that forks over two streams is captured once and replayed, so one call owns many GPU
// operations, and the captured launches own none.
#include "samples/sample.h"

constexpr int STEPS = 100;
constexpr int WARM_UP = 2;
constexpr int KERNELS_PER_BRANCH = 3;

static cudaGraph_t capture(Worker &trunk, Worker &branch, float *result)
{
    cudaEvent_t fork, join;
    CHECK(cudaEventCreateWithFlags(&fork, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&join, cudaEventDisableTiming));
    CHECK(cudaStreamBeginCapture(trunk.stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemsetAsync(trunk.data, 0, BYTES, trunk.stream));
    CHECK(cudaEventRecord(fork, trunk.stream));
    CHECK(cudaStreamWaitEvent(branch.stream, fork));
    for (int i = 0; i < KERNELS_PER_BRANCH; i++) {
        relax<<<BLOCKS, THREADS, 0, trunk.stream>>>(trunk.data, rounds_for(300));
        relax<<<BLOCKS, THREADS, 0, branch.stream>>>(branch.data, rounds_for(200));
    }
    CHECK(cudaEventRecord(join, branch.stream));
    CHECK(cudaStreamWaitEvent(trunk.stream, join));
    CHECK(cudaMemcpyAsync(result, trunk.data, BYTES, cudaMemcpyDeviceToHost, trunk.stream));
    cudaGraph_t graph;
    CHECK(cudaStreamEndCapture(trunk.stream, &graph));
    CHECK(cudaEventDestroy(fork));
    CHECK(cudaEventDestroy(join));
    return graph;
}

static void replay()
{
    Worker trunk, branch;
    float *result = pinned_floats(ITEMS);
    cudaGraph_t graph = capture(trunk, branch, result);
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph));
    for (Loop loop(STEPS, WARM_UP); loop.next();)
        CHECK(cudaGraphLaunch(executable, trunk.stream));
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaFreeHost(result));
    printf("kernels: %d\n", (WARM_UP + STEPS) * 2 * KERNELS_PER_BRANCH);
}

// The graph is never launched: under CUPTI, that could fault.
static void nest()
{
    Worker trunk, branch;
    float *result = pinned_floats(ITEMS);
    cudaGraph_t inner = capture(trunk, branch, result), outer;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    CHECK(cudaGraphCreate(&outer, 0));
    CHECK(cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, inner));
    CHECK(cudaGraphInstantiate(&executable, outer));
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(outer));
    CHECK(cudaGraphDestroy(inner));
    CHECK(cudaFreeHost(result));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"replay", replay}, {"nested", nest}});
}
