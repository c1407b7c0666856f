// Allocates and frees its scratch memory in each call, as cuSPARSE's old gtsv did.
#include "samples/waits/tridiag.h"

int tridiag_solve(cusparseHandle_t handle, int size, double *system)
{
    double *lower = system, *main = lower + size, *upper = main + size, *rhs = upper + size;
    size_t bytes;
    void *scratch;
    if (cusparseDgtsv2_nopivot_bufferSizeExt(handle, size, 1, lower, main, upper, rhs, size,
                                             &bytes) != CUSPARSE_STATUS_SUCCESS ||
        cudaMalloc(&scratch, bytes) != cudaSuccess)
        return 1;
    int status = cusparseDgtsv2_nopivot(handle, size, 1, lower, main, upper, rhs, size, scratch);
    return cudaFree(scratch) != cudaSuccess || status != 0;
}
