// Tridiagonal solves on four streams never overlap, because the solver library frees scratch
// memory inside each call. The fix is cuSPARSE's gtsv2, which takes the caller's buffer.
#include "samples/sample.h"
#include "samples/waits/tridiag.h"

constexpr int STEPS = 50;
constexpr int STREAMS = 4;
constexpr int SIZE = ITEMS;

// One implicit step of heat flow along a rod, with a conductivity that is costly to work out.
static __global__ void assemble(double *system, int rounds)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float conductivity = row;
#pragma unroll 64
    for (int round = 0; round < rounds; round++)
        conductivity = conductivity * 0.999f + 0.001f;
    system[row] = row == 0 ? 0 : -conductivity;
    system[SIZE + row] = 1 + 2 * conductivity;
    system[2 * SIZE + row] = row == SIZE - 1 ? 0 : -conductivity;
    system[3 * SIZE + row] = row;
}

struct Rod {
    cudaStream_t stream;
    cusparseHandle_t handle;
    double *system;

    Rod()
    {
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CHECK(cusparseCreate(&handle));
        CHECK(cusparseSetStream(handle, stream));
        CHECK(cudaMalloc(&system, 4 * SIZE * sizeof(double)));
    }
    ~Rod()
    {
        CHECK(cudaFree(system));
        CHECK(cusparseDestroy(handle));
        CHECK(cudaStreamDestroy(stream));
    }
};

static void faulty()
{
    Rod rods[STREAMS];
    for (Loop loop(STEPS); loop.next();) {
        for (Rod &rod : rods) {
            assemble<<<BLOCKS, THREADS, 0, rod.stream>>>(rod.system, rounds_for(800));
            CHECK(tridiag_solve(rod.handle, SIZE, rod.system)); // culprit
        }
    }
}

static void fixed()
{
    Rod rods[STREAMS];
    void *scratch[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        double *s = rods[i].system;
        size_t bytes;
        CHECK(cusparseDgtsv2_nopivot_bufferSizeExt(rods[i].handle, SIZE, 1, s, s + SIZE,
                                                   s + 2 * SIZE, s + 3 * SIZE, SIZE, &bytes));
        CHECK(cudaMalloc(&scratch[i], bytes));
    }
    for (Loop loop(STEPS); loop.next();) {
        for (int i = 0; i < STREAMS; i++) {
            double *s = rods[i].system;
            assemble<<<BLOCKS, THREADS, 0, rods[i].stream>>>(s, rounds_for(800));
            CHECK(cusparseDgtsv2_nopivot(rods[i].handle, SIZE, 1, s, s + SIZE, s + 2 * SIZE,
                                         s + 3 * SIZE, SIZE, scratch[i]));
        }
    }
    for (void *buffer : scratch)
        CHECK(cudaFree(buffer));
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
