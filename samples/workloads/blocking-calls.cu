// Times about a hundred CUDA calls while a long kernel runs nowhere, on the call's own stream, on
// the legacy stream, on another blocking stream or on another non-blocking one. Each measurement
// is in an NVTX range "ROW | COLUMN" and is printed as a CSV line. A call waited if the kernel had
// ended by the time it returned. With an argument, only the rows that contain it are timed.
#include <functional>
#include <string>
#include <vector>

#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>
#include <cusparse.h>
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include "samples/empty-ptx.h"
#include "samples/sample.h"

using Action = std::function<void()>;

constexpr size_t MIB = 1 << 20;
constexpr size_t LARGEST_COPY = 16 * MIB;
constexpr double KERNEL_MS = 20;

static struct {
    const char *name;
    cudaStream_t stream;
} columns[] = {{"idle", nullptr},
               {"own_stream_busy", nullptr},
               {"legacy_stream_busy", cudaStreamLegacy},
               {"other_blocking_stream_busy", nullptr},
               {"other_nonblocking_stream_busy", nullptr}};

static const char *filter = "";
static cudaStream_t own;
static volatile int *kernel_ended;
static char *device, *pinned, *pageable;
static __device__ int symbol;

static __global__ void hold_gpu(long long nanoseconds, volatile int *ended)
{
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < nanoseconds);
    *ended = 1;
    __threadfence_system();
}

template <int COPY> static __global__ void empty()
{
}

template <int KIB> static __global__ void use_stack(char *out, int index)
{
    volatile char local[KIB * 1024];
    local[index] = 1;
    *out = local[index / 2];
}

static void nothing()
{
}

// A first, untimed round takes one-off costs out. The kernel is made longer for slow calls, so
// that one which does not wait still ends well before it.
static void row(const std::string &name, Action before, Action call, Action after)
{
    if (name.find(filter) == std::string::npos)
        return;
    before();
    call();
    CHECK(cudaDeviceSynchronize());
    after();
    double kernel_ms = 0;
    for (auto &column : columns) {
        before();
        CHECK(cudaDeviceSynchronize());
        *kernel_ended = 0;
        if (column.stream)
            hold_gpu<<<1, 1, 0, column.stream>>>(kernel_ms * 1e6, kernel_ended);
        nvtxRangePushA((name + " | " + column.name).c_str());
        double start_ms = now_ms();
        call();
        double call_ms = now_ms() - start_ms;
        int waited = *kernel_ended;
        nvtxRangePop();
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaGetLastError());
        after();
        printf("\"%s\",%s,%.3f,%.3f,%d\n", name.c_str(), column.name, kernel_ms, call_ms, waited);
        if (!column.stream)
            kernel_ms = KERNEL_MS + 3 * call_ms;
    }
    fflush(stdout);
}

static void row(const std::string &name, Action call)
{
    row(name, nothing, call, nothing);
}

static void pair(const std::string &make_name, Action make, const std::string &undo_name,
                 Action undo)
{
    row(make_name, nothing, make, undo);
    row(undo_name, make, undo, nothing);
}

static void allocations()
{
    void *memory;
    for (size_t bytes : {(size_t)256, 64 * MIB}) {
        std::string size = std::to_string(bytes) + " B";
        Action allocate = [&] { CHECK(cudaMalloc(&memory, bytes)); };
        pair("cudaMalloc " + size, allocate, "cudaFree " + size, [&] { CHECK(cudaFree(memory)); });
    }
    row("cudaFree(NULL)", [] { CHECK(cudaFree(nullptr)); });

    Action allocate = [&] { CHECK(cudaMalloc(&memory, MIB)); };
    Action allocate_async = [&] { CHECK(cudaMallocAsync(&memory, MIB, own)); };
    Action free_async = [&] { CHECK(cudaFreeAsync(memory, own)); };
    pair("cudaMallocAsync", allocate_async, "cudaFreeAsync of pool memory", free_async);
    row(
        "cudaFree of pool memory", allocate_async, [&] { CHECK(cudaFree(memory)); }, nothing);
    row("cudaFreeAsync of cudaMalloc memory", allocate, free_async, nothing);

    Action allocate_host = [&] { CHECK(cudaMallocHost(&memory, MIB)); };
    Action free_host = [&] { CHECK(cudaFreeHost(memory)); };
    pair("cudaMallocHost 1 MiB", allocate_host, "cudaFreeHost 1 MiB", free_host);
    Action pin = [] { CHECK(cudaHostRegister(pageable, MIB, cudaHostRegisterDefault)); };
    Action unpin = [] { CHECK(cudaHostUnregister(pageable)); };
    pair("cudaHostRegister 1 MiB", pin, "cudaHostUnregister 1 MiB", unpin);

    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    Action allocate_array = [&] { CHECK(cudaMallocArray(&array, &format, 512, 512)); };
    pair("cudaMallocArray", allocate_array, "cudaFreeArray", [&] { CHECK(cudaFreeArray(array)); });
}

static void mappings()
{
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t bytes;
    CUdeviceptr address;
    CUmemGenericAllocationHandle handle;
    CHECK(cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CHECK(cuMemAddressReserve(&address, bytes, 0, 0, 0));
    Action map = [&] {
        CHECK(cuMemCreate(&handle, bytes, &properties, 0));
        CHECK(cuMemMap(address, bytes, 0, handle, 0));
        CHECK(cuMemSetAccess(address, bytes, &access, 1));
    };
    Action unmap = [&] {
        CHECK(cuMemUnmap(address, bytes));
        CHECK(cuMemRelease(handle));
    };
    pair("cuMemCreate+cuMemMap+cuMemSetAccess", map, "cuMemUnmap+cuMemRelease", unmap);
    CHECK(cuMemAddressFree(address, bytes));
}

static void copies()
{
    const struct {
        std::string name;
        void *to, *from;
        cudaMemcpyKind kind;
    } routes[] = {{"H2D pageable", device, pageable, cudaMemcpyHostToDevice},
                  {"D2H pageable", pageable, device, cudaMemcpyDeviceToHost},
                  {"H2D pinned", device, pinned, cudaMemcpyHostToDevice},
                  {"D2H pinned", pinned, device, cudaMemcpyDeviceToHost},
                  {"D2D", device, device + LARGEST_COPY, cudaMemcpyDeviceToDevice},
                  {"H2H", pageable, pinned, cudaMemcpyHostToHost}};
    for (auto &route : routes) {
        for (size_t bytes : {(size_t)4, (size_t)65536, MIB, LARGEST_COPY}) {
            std::string what = route.name + " " + std::to_string(bytes) + " B";
            row("cudaMemcpy " + what,
                [&] { CHECK(cudaMemcpy(route.to, route.from, bytes, route.kind)); });
            row("cudaMemcpyAsync " + what,
                [&] { CHECK(cudaMemcpyAsync(route.to, route.from, bytes, route.kind, own)); });
        }
    }
    row("cudaMemset device", [] { CHECK(cudaMemset(device, 0, 4096)); });
    row("cudaMemset pinned", [] { CHECK(cudaMemset(pinned, 0, 4096)); });
    row("cudaMemsetAsync device", [] { CHECK(cudaMemsetAsync(device, 0, 4096, own)); });
    row("cudaMemcpyToSymbol", [] { CHECK(cudaMemcpyToSymbol(symbol, pageable, 4)); });
    row("cudaMemcpyFromSymbol", [] { CHECK(cudaMemcpyFromSymbol(pageable, symbol, 4)); });
}

static void control()
{
    size_t free_bytes, total_bytes, stack_bytes = 1024;
    cudaDeviceProp properties;
    cudaStream_t stream;
    row("cudaMemGetInfo", [&] { CHECK(cudaMemGetInfo(&free_bytes, &total_bytes)); });
    row("cudaGetDeviceProperties", [&] { CHECK(cudaGetDeviceProperties(&properties, 0)); });
    Action create = [&] { CHECK(cudaStreamCreate(&stream)); };
    Action destroy = [&] { CHECK(cudaStreamDestroy(stream)); };
    pair("cudaStreamCreate", create, "cudaStreamDestroy", destroy);
    row("cudaStreamSynchronize(own)", [] { CHECK(cudaStreamSynchronize(own)); });
    row("cudaStreamSynchronize(legacy)", [] { CHECK(cudaStreamSynchronize(nullptr)); });
    row("cudaDeviceSynchronize", [] { CHECK(cudaDeviceSynchronize()); });
    row("cudaDeviceSetCacheConfig",
        [] { CHECK(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone)); });
    row("cudaDeviceSetLimit(stack)",
        [&] { CHECK(cudaDeviceSetLimit(cudaLimitStackSize, stack_bytes += 128)); });
}

static void launch(int count)
{
    for (int i = 0; i < count; i++)
        empty<0><<<1, 1, 0, own>>>();
}

static void launches()
{
    row("launch", [] { launch(1); });
    row("500 launches", [] { launch(500); });
    row("2000 launches (queue full)", [] { launch(2000); });

    // These two happen once per kernel, so each round has a kernel of its own.
    void (*unused[])() = {empty<1>, empty<2>, empty<3>, empty<4>, empty<5>, empty<6>};
    int next = 0;
    row("first launch of a kernel (lazy load)", [&] { unused[next++]<<<1, 1, 0, own>>>(); });
    void (*deeper[])(char *, int) = {use_stack<3>, use_stack<4>, use_stack<5>,
                                     use_stack<6>, use_stack<7>, use_stack<8>};
    cudaFuncAttributes attributes;
    next = 0;
    Action load = [&] { CHECK(cudaFuncGetAttributes(&attributes, deeper[next])); };
    Action grow = [&] { deeper[next++]<<<1, 1, 0, own>>>(device, 0); };
    row("launch that grows local memory", load, grow, nothing);
}

static void modules_and_graphs()
{
    CUmodule module;
    Action load = [&] { CHECK(cuModuleLoadData(&module, EMPTY_PTX)); };
    pair("cuModuleLoadData", load, "cuModuleUnload", [&] { CHECK(cuModuleUnload(module)); });

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
    launch(2);
    CHECK(cudaStreamEndCapture(own, &graph));
    Action instantiate = [&] { CHECK(cudaGraphInstantiate(&executable, graph)); };
    Action destroy = [&] { CHECK(cudaGraphExecDestroy(executable)); };
    pair("cudaGraphInstantiate", instantiate, "cudaGraphExecDestroy", destroy);
    CHECK(cudaGraphDestroy(graph));
}

static void cublas()
{
    cublasHandle_t handle;
    Action create = [&] { CHECK(cublasCreate(&handle)); };
    Action destroy = [&] { CHECK(cublasDestroy(handle)); };
    pair("cublasCreate", create, "cublasDestroy", destroy);
    create();
    CHECK(cublasSetStream(handle, own));
    float *x = (float *)device, dot;
    row("cublasSdot (host pointer mode)",
        [&] { CHECK(cublasSdot(handle, 4096, x, 1, x, 1, &dot)); });
    destroy();
}

static void cusparse()
{
    cusparseHandle_t handle;
    Action create = [&] { CHECK(cusparseCreate(&handle)); };
    Action destroy = [&] { CHECK(cusparseDestroy(handle)); };
    pair("cusparseCreate", create, "cusparseDestroy", destroy);
    create();
    CHECK(cusparseSetStream(handle, own));
    constexpr int N = 512;
    double *s = (double *)device;
    row("cusparseDgtsv2_nopivot (caller's buffer)", [&] {
        CHECK(cusparseDgtsv2_nopivot(handle, N, 1, s, s + N, s + 2 * N, s + 3 * N, N,
                                     device + LARGEST_COPY));
    });
    destroy();
}

static void cufft_and_thrust()
{
    cufftHandle plan;
    Action make_plan = [&] { CHECK(cufftPlan1d(&plan, 4096, CUFFT_C2C, 1)); };
    pair("cufftPlan1d", make_plan, "cufftDestroy", [&] { CHECK(cufftDestroy(plan)); });

    thrust::device_vector<int> *vector;
    Action construct = [&] { vector = new thrust::device_vector<int>(4096); };
    row(
        "~thrust::device_vector", construct, [&] { delete vector; }, nothing);
    int *keys = (int *)device;
    row("thrust::sort par_nosync.on(own)",
        [&] { thrust::sort(thrust::cuda::par_nosync.on(own), keys, keys + 65536); });
}

int main(int argc, char **argv)
{
    if (argc > 1)
        filter = argv[1];
    CHECK(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
    columns[1].stream = own;
    CHECK(cudaStreamCreate(&columns[3].stream));
    CHECK(cudaStreamCreateWithFlags(&columns[4].stream, cudaStreamNonBlocking));
    std::vector<char> host(LARGEST_COPY);
    pageable = host.data();
    CHECK(cudaMalloc(&device, 2 * LARGEST_COPY));
    CHECK(cudaMallocHost(&pinned, LARGEST_COPY));
    CHECK(cudaMallocHost((void **)&kernel_ended, sizeof(int)));
    hold_gpu<<<1, 1>>>(0, kernel_ended);
    launch(1);

    printf("row,column,kernel_ms,call_ms,waited\n");
    allocations();
    mappings();
    copies();
    control();
    launches();
    modules_and_graphs();
    cublas();
    cusparse();
    cufft_and_thrust();
    return 0;
}
