// Steps with something between two runs of small kernels. NAME-graph tries to capture one as a CUDA
// graph, and prints the outcome. `malloc` takes scratch memory from cudaMalloc, and `pool` in
// stream order; `read` waits for a value, and `download` only queues its copy; `legacy`
// launches one kernel without a stream.
#include "samples/graphs/capturing.h"

struct Kernels : Worker {
    static constexpr bool WAITS = true;

    Kernels() : Worker(cudaStreamDefault)
    {
    }

    bool sweep(float *values)
    {
        for (int i = 0; i < 10; i++)
            relax<<<BLOCKS, THREADS, 0, stream>>>(values, rounds_for(1));
        return cudaPeekAtLastError() == cudaSuccess;
    }
};

struct Malloc : Kernels {
    bool launch()
    {
        float *scratch;
        if (!sweep(data) || cudaMalloc(&scratch, BYTES)) // culprit: malloc
            return false;
        return sweep(scratch) && !cudaFree(scratch); // culprit: free
    }
};

struct Pool : Kernels {
    bool launch()
    {
        float *scratch;
        if (!sweep(data) || cudaMallocAsync(&scratch, BYTES, stream))
            return false;
        return sweep(scratch) && !cudaFreeAsync(scratch, stream);
    }
};

template <bool READS> struct Download : Kernels {
    float *residual = pinned_floats(1);

    ~Download()
    {
        CHECK(cudaFreeHost(residual));
    }

    bool launch()
    {
        if (!sweep(data) || cudaMemcpyAsync(residual, data, 4, cudaMemcpyDeviceToHost, stream))
            return false;
        if (READS && cudaStreamSynchronize(stream)) // culprit: read
            return false;
        return sweep(data);
    }
};

struct Legacy : Kernels {
    bool launch()
    {
        if (!sweep(data))
            return false;
        relax<<<BLOCKS, THREADS>>>(data, rounds_for(1)); // culprit: legacy
        return sweep(data);
    }
};

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"malloc", run_eagerly<Malloc>},
                      {"malloc-graph", run_graph<Malloc>},
                      {"pool", run_eagerly<Pool>},
                      {"pool-graph", run_graph<Pool>},
                      {"read", run_eagerly<Download<true>>},
                      {"read-graph", run_graph<Download<true>>},
                      {"download", run_eagerly<Download<false>>},
                      {"download-graph", run_graph<Download<false>>},
                      {"legacy", run_eagerly<Legacy>},
                      {"legacy-graph", run_graph<Legacy>}});
}
