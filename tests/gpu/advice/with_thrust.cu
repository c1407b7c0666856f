// The advice for Thrust, followed: it must compile, and on a GPU give the same results.
#include <cub/device/device_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/mr/allocator.h>
#include <thrust/mr/disjoint_pool.h>
#include <thrust/mr/new.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/memory_resource.h>

using Pool = thrust::mr::disjoint_unsynchronized_pool_resource<thrust::cuda::memory_resource,
                                                               thrust::mr::new_delete_resource>;

int main()
{
    const int count = 1 << 16;
    Pool pool;
    thrust::mr::allocator<char, Pool> allocator(&pool);
    thrust::device_vector<int> vector(count), sum(1);
    thrust::device_vector<char> scratch(1 << 20);
    cudaStream_t stream = nullptr;
    int *host;
    cudaMallocHost(&host, count * sizeof(int));
    for (int i = 0; i < count; i++)
        host[i] = (count - i) % 100;

    cudaMemcpyAsync(thrust::raw_pointer_cast(vector.data()), host, count * sizeof(int),
                    cudaMemcpyHostToDevice, stream);
    thrust::sort(thrust::cuda::par_nosync(allocator), vector.begin(), vector.end());
    thrust::fill(thrust::cuda::par_nosync.on(stream), vector.begin(), vector.end() - 1, 1);
    size_t bytes = scratch.size();
    cub::DeviceReduce::Sum(thrust::raw_pointer_cast(scratch.data()), bytes, vector.begin(),
                           sum.begin(), count, stream);
    cudaStreamSynchronize(stream);
    return sum[0] == count - 1 + 99 ? 0 : 1;
}
