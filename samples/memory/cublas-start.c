/* A program that does next to nothing with cuBLAS, and takes hundreds of megabytes for it.
 *
 * faulty    multiplies two small matrices with cuBLAS
 * fixed     does a job this small on the CPU, and copies the result to the GPU
 * working   uses cuBLAS beside gigabytes of its own, so that start-up no longer matters */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#define CHECK(call) check((int)(call), #call)

enum {
    SIDE = 64,
    ITEMS = SIDE * SIDE
};

static void check(int status, const char *call)
{
    if (status != 0) {
        fprintf(stderr, "%s failed with status %d\n", call, status);
        exit(1);
    }
}

static void print_totals(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmRSS:", 6) == 0)
            printf("host_bytes: %lld\n", strtoll(line + 6, NULL, 10) * 1024);
    if (status)
        fclose(status);
    size_t free_bytes, total_bytes;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    printf("device_bytes: %zu\n", total_bytes - free_bytes);
}

static void square_with_cublas(size_t bytes)
{
    const float one = 1, zero = 0;
    float *in;
    cublasHandle_t handle;
    CHECK(cublasCreate(&handle)); // culprit
    CHECK(cudaMalloc((void **)&in, bytes));
    CHECK(cudaMemset(in, 0, ITEMS * sizeof *in));
    CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, in, SIDE, in, SIDE,
                      &zero, in + ITEMS, SIDE));
    CHECK(cudaDeviceSynchronize());
    print_totals();
    CHECK(cudaFree(in));
    CHECK(cublasDestroy(handle));
}

static void square_on_cpu(void)
{
    static float in[SIDE][SIDE], out[SIDE][SIDE];
    for (int i = 0; i < ITEMS; i++)
        for (int k = 0; k < SIDE; k++)
            out[i / SIDE][i % SIDE] += in[i / SIDE][k] * in[k][i % SIDE];
    void *result;
    CHECK(cudaMalloc(&result, sizeof out));
    CHECK(cudaMemcpy(result, out, sizeof out, cudaMemcpyHostToDevice));
    print_totals();
    CHECK(cudaFree(result));
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    if (strcmp(mode, "faulty") == 0) {
        square_with_cublas(sizeof(float) * 2 * ITEMS);
    } else if (strcmp(mode, "working") == 0) {
        square_with_cublas((size_t)3 << 30);
    } else if (strcmp(mode, "fixed") == 0) {
        square_on_cpu();
    } else {
        fprintf(stderr, "usage: %s faulty|fixed|working\n", argv[0]);
        return 2;
    }
    return 0;
}
