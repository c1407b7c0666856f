// A memory peak known to the byte. The faulty mode still holds its input when it allocates its
// output; the fixed mode has freed it by then. The odd sizes show up any rounding.
#include "samples/sample.h"

constexpr size_t INPUT = 300000001;
constexpr size_t GRID = 200000003;
constexpr size_t OUTPUT = 100000007;
constexpr size_t STAGING = 5000011;

static void run(bool free_early)
{
    float *input, *grid, *output, *staging;
    CHECK(cudaMallocHost(&staging, STAGING));
    CHECK(cudaMalloc(&input, INPUT)); // culprit
    CHECK(cudaMalloc(&grid, GRID));
    CHECK(cudaMemcpy(input, staging, STAGING, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(grid, input, GRID, cudaMemcpyDeviceToDevice));
    CHECK(cudaDeviceSynchronize());
    if (free_early)
        CHECK(cudaFree(input));
    CHECK(cudaMalloc(&output, OUTPUT));
    for (Loop loop(100); loop.next();) {
        relax<<<BLOCKS, THREADS>>>(grid, rounds_for(500));
        CHECK(cudaMemcpyAsync(output, grid, OUTPUT, cudaMemcpyDeviceToDevice));
    }
    if (!free_early)
        CHECK(cudaFree(input));
    CHECK(cudaFree(output));
    CHECK(cudaFree(grid));
    CHECK(cudaFreeHost(staging));
    printf("peak_bytes: %zu\n", INPUT + GRID + (free_early ? 0 : OUTPUT));
    printf("pinned_peak_bytes: %zu\n", STAGING);
}

static void faulty()
{
    run(false);
}

static void fixed()
{
    run(true);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
