// Streams, events and graphs that each step makes, and does or does not destroy.
#include "samples/sample.h"

enum Lost {
    NOTHING,
    STREAM,
    EVENT,
    GRAPH
};

static size_t free_bytes()
{
    size_t free, total;
    CHECK(cudaMemGetInfo(&free, &total));
    return free;
}

static void serve(float *data, Lost lost)
{
    cudaStream_t stream;
    cudaEvent_t done;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); // culprit: stream
    CHECK(cudaEventCreate(&done));                                    // culprit: event
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 4; i++)
        relax<<<BLOCKS, THREADS, 0, stream>>>(data, rounds_for(100));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0)); // culprit: graph
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaEventRecord(done, stream));
    CHECK(cudaEventSynchronize(done));
    if (lost != GRAPH)
        CHECK(cudaGraphExecDestroy(executable));
    if (lost != EVENT)
        CHECK(cudaEventDestroy(done));
    if (lost != STREAM)
        CHECK(cudaStreamDestroy(stream));
}

template <Lost lost> static void run()
{
    float *data = device_floats();
    serve(data, NOTHING);
    size_t before = free_bytes();
    for (int request = 0; request < 200; request++)
        serve(data, lost);
    printf("lost_bytes: %zu\n", before - free_bytes());
    CHECK(cudaFree(data));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"streams", run<STREAM>},
                      {"events", run<EVENT>},
                      {"graphs", run<GRAPH>},
                      {"fixed", run<NOTHING>}});
}
