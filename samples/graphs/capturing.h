// Runs a step eagerly, or captures it as a CUDA graph and replays that. A step is a class with a
// `stream`, a `launch()` that returns whether CUDA took all of its calls, and `WAITS`, which says
// whether the loop waits for each step's result.
#pragma once

#include "samples/sample.h"

template <typename Step> void run_eagerly()
{
    Step step;
    for (Loop loop(30); loop.next();) {
        CHECK(!step.launch());
        if (Step::WAITS)
            CHECK(cudaStreamSynchronize(step.stream));
    }
}

// Prints whether the step could be captured, and if so times its graph.
template <typename Step> void run_graph()
{
    Step step;
    CHECK(!step.launch());
    CHECK(cudaStreamSynchronize(step.stream));
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(step.stream, cudaStreamCaptureModeGlobal));
    bool launched = step.launch();
    bool captured = cudaStreamEndCapture(step.stream, &graph) == cudaSuccess && launched;
    printf("captured: %d\n", captured);
    if (!captured) {
        printf("error: %s\n", cudaGetErrorString(cudaGetLastError()));
        return;
    }
    cudaGraphExec_t replay;
    CHECK(cudaGraphInstantiate(&replay, graph, 0));
    for (Loop loop(200); loop.next();) {
        CHECK(cudaGraphLaunch(replay, step.stream));
        if (Step::WAITS)
            CHECK(cudaStreamSynchronize(step.stream));
    }
    CHECK(cudaGraphExecDestroy(replay));
    CHECK(cudaGraphDestroy(graph));
}
