// A thrust::device_vector goes out of scope in every step. Its destructor calls cudaFree, which
// waits for the kernel, so CPU and GPU take turns. The fix keeps the vector outside the loop.
#include <thrust/device_vector.h>

#include "samples/sample.h"

constexpr int STEPS = 150;

static void solve_block()
{
    thrust::device_vector<float> scratch(ITEMS);
    relax<<<BLOCKS, THREADS>>>(scratch.data().get(), rounds_for(800));
} // culprit

static void faulty()
{
    Worker rest_of_program;
    for (Loop loop(STEPS); loop.next();) {
        solve_block();
        host_work(600);
    }
}

static void fixed()
{
    Worker rest_of_program;
    thrust::device_vector<float> scratch(ITEMS);
    for (Loop loop(STEPS); loop.next();) {
        relax<<<BLOCKS, THREADS>>>(scratch.data().get(), rounds_for(800));
        host_work(600);
    }
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv, {{"faulty", faulty}, {"fixed", fixed}});
}
