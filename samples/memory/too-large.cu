// cudaMalloc fails, for three different reasons.
#include "samples/sample.h"

#include <sys/wait.h>
#include <unistd.h>

static size_t share_of_gpu(double share)
{
    size_t free_bytes, total_bytes;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    return (size_t)(share * total_bytes);
}

static void ask_for(size_t bytes)
{
    void *data = nullptr;
    cudaError_t status = cudaMalloc(&data, bytes); // culprit
    size_t free_bytes, total_bytes;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    printf("asked_bytes: %zu\nfree_bytes: %zu\n", bytes, free_bytes);
    printf("refused: %d\n", status == cudaErrorMemoryAllocation);
    CHECK(cudaFree(data));
}

static void behind_own_buffer()
{
    void *held;
    CHECK(cudaMalloc(&held, share_of_gpu(0.3))); // culprit: owner
    ask_for(share_of_gpu(0.8));
    CHECK(cudaFree(held));
}

// The child stands for somebody else's job, so it is not traced. This mode must come first: CUDA
// does not survive a fork.
static void behind_neighbour()
{
    int ready[2], done[2];
    char byte = 0;
    CHECK(pipe(ready) || pipe(done));
    if (fork() == 0) {
        unsetenv("CUDA_INJECTION64_PATH");
        close(done[1]);
        void *held;
        CHECK(cudaMalloc(&held, share_of_gpu(0.3)));
        _exit(write(ready[1], &byte, 1) != 1 || read(done[0], &byte, 1) != 0);
    }
    close(ready[1]);
    CHECK(read(ready[0], &byte, 1) != 1);
    ask_for(share_of_gpu(0.8));
    close(done[1]);
    wait(nullptr);
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"faulty", [] { ask_for(share_of_gpu(2)); }},
                      {"own-buffer", behind_own_buffer},
                      {"neighbour", behind_neighbour},
                      {"fixed", [] { ask_for(share_of_gpu(0.1)); }}});
}
