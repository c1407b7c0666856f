// Two programs of many small kernels. NAME runs one eagerly, and NAME-graph as a CUDA graph.
// `heat` diffuses heat over a grid, and `mlp` answers one batch at a time with cuBLAS.
#include "samples/graphs/capturing.h"

#include <cublas_v2.h>

static __global__ void diffuse(const float *from, float *to, int side)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int at = y * side + x;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
        to[at] = 0.25f * (from[at - 1] + from[at + 1] + from[at - side] + from[at + side]);
}

struct Heat : Worker {
    static constexpr bool WAITS = false;
    static constexpr int SIDE = 512, CELLS = SIDE * SIDE, SWEEPS = 100;

    Heat() : Worker(cudaStreamNonBlocking, 2 * CELLS)
    {
        CHECK(cudaMemsetAsync(data, 0, 2 * CELLS * sizeof(float), stream));
    }

    bool launch()
    {
        for (int sweep = 0; sweep < SWEEPS; sweep++)
            diffuse<<<dim3(SIDE / 32, SIDE / 8), dim3(32, 8), 0, stream>>>(
                data + sweep % 2 * CELLS, data + (sweep + 1) % 2 * CELLS, SIDE);
        return cudaPeekAtLastError() == cudaSuccess;
    }
};

static __global__ void rectify(float *values)
{
    float *value = &values[blockIdx.x * blockDim.x + threadIdx.x];
    *value = fmaxf(*value + 0.1f, 0);
}

struct Mlp : Worker {
    static constexpr bool WAITS = true;
    static constexpr int WIDTH = 256, BATCH = 16, LAYERS = 24;
    static constexpr int VALUES = WIDTH * BATCH, WEIGHTS = WIDTH * WIDTH;
    static constexpr int FLOATS = 2 * VALUES + LAYERS * WEIGHTS;
    cublasHandle_t blas;

    Mlp() : Worker(cudaStreamNonBlocking, FLOATS)
    {
        CHECK(cudaMemsetAsync(data, 0, FLOATS * sizeof(float), stream));
        CHECK(cublasCreate(&blas));
        CHECK(cublasSetStream(blas, stream));
    }
    ~Mlp()
    {
        CHECK(cublasDestroy(blas));
    }

    bool launch()
    {
        const float one = 1, zero = 0, *weights = data + 2 * VALUES;
        for (int layer = 0; layer < LAYERS; layer++) {
            float *in = data + layer % 2 * VALUES, *out = data + (layer + 1) % 2 * VALUES;
            if (cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, WIDTH, BATCH, WIDTH, &one,
                            weights + layer * WEIGHTS, WIDTH, in, WIDTH, &zero, out, WIDTH))
                return false;
            rectify<<<VALUES / THREADS, THREADS, 0, stream>>>(out);
        }
        return cudaPeekAtLastError() == cudaSuccess;
    }
};

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"heat", run_eagerly<Heat>},
                      {"heat-graph", run_graph<Heat>},
                      {"mlp", run_eagerly<Mlp>},
                      {"mlp-graph", run_graph<Mlp>}});
}
