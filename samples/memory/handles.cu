// What library handles cost, and making them again in every step.
#include "samples/sample.h"

#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <dlfcn.h>

constexpr int STEPS = 20;
constexpr int POINTS = 1 << 20;

// cuDNN is not part of the toolkit, so it is used only where it can be found.
static void with_cudnn()
{
    void *library = dlopen("libcudnn.so.9", RTLD_LAZY);
    printf("cudnn: %d\n", library != nullptr);
    void *handle;
    if (library)
        CHECK(((int (*)(void **))dlsym(library, "cudnnCreate"))(&handle));
}

static void one_of_each()
{
    cublasHandle_t blas;
    cusparseHandle_t sparse;
    cufftHandle plan;
    cusolverDnHandle_t solver;
    CHECK(cublasCreate(&blas));
    CHECK(cusparseCreate(&sparse));
    CHECK(cufftPlan1d(&plan, POINTS, CUFFT_C2C, 1));
    CHECK(cusolverDnCreate(&solver));
    with_cudnn();
}

static void scale(cublasHandle_t handle, float *data)
{
    const float half = 0.5f;
    CHECK(cublasSscal(handle, ITEMS, &half, data, 1));
    CHECK(cudaDeviceSynchronize());
}

static void transform(cufftHandle plan, float *data)
{
    CHECK(cufftExecC2C(plan, (cufftComplex *)data, (cufftComplex *)data, CUFFT_FORWARD));
    CHECK(cudaDeviceSynchronize());
}

static void faulty()
{
    Worker worker;
    for (Loop loop(STEPS); loop.next();) {
        cublasHandle_t handle;
        CHECK(cublasCreate(&handle)); // culprit
        scale(handle, worker.data);
        CHECK(cublasDestroy(handle));
    }
}

static void plans()
{
    Worker worker(cudaStreamNonBlocking, 2 * POINTS);
    for (Loop loop(STEPS); loop.next();) {
        cufftHandle plan;
        CHECK(cufftPlan1d(&plan, POINTS, CUFFT_C2C, 1)); // culprit: plan
        transform(plan, worker.data);
        CHECK(cufftDestroy(plan));
    }
}

static void fixed()
{
    Worker worker;
    cublasHandle_t handle;
    CHECK(cublasCreate(&handle));
    for (Loop loop(STEPS); loop.next();)
        scale(handle, worker.data);
    CHECK(cublasDestroy(handle));
}

int main(int argc, char **argv)
{
    return run_modes(
        argc, argv,
        {{"one-of-each", one_of_each}, {"faulty", faulty}, {"plans", plans}, {"fixed", fixed}});
}
