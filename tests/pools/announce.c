/* Uses gputrace.h and NVTX's memory extension. Its argument names the case. */
#include <cuda_runtime_api.h>
#include <errno.h>
#include <gputrace.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#if __has_include(<nvtx3/nvToolsExtMem.h>)
#include <nvtx3/nvToolsExtMem.h>
#endif

enum {
    BYTES = 1 << 20,
    THREADS = 4,
    PIECES = 2000
};

static char *base;
static gputrace_region region;

static void begin(void)
{
    cudaSetDevice(1);
    cudaMalloc((void **)&base, BYTES);
    region = gputrace_region_begin("it's a \"segment\"", base, BYTES, 256);
}

__attribute__((noinline)) static void hand_out(size_t offset, size_t asked, size_t padded)
{
    gputrace_piece_allocated(region, base + offset, asked, padded);
}

static void pieces(void)
{
    gputrace_checkpoint("before CUDA");
    begin();
    errno = ERANGE;
    hand_out(0, 100, 256);
    hand_out(256, 512, 0);
    gputrace_piece_freed(region, base);
    gputrace_piece_refused(region, BYTES - 1, BYTES);
    gputrace_checkpoint("refused");
    gputrace_region_end(region);
    printf("region %u, errno %s\n", region, errno == ERANGE ? "kept" : "lost");
}

static void misuse(void)
{
    begin();
    gputrace_piece_allocated(0, base, 1, 1);
    gputrace_piece_allocated(999, base, 1, 1);
    gputrace_piece_freed(region, base + 7);
    hand_out(0, 256, 256);
    hand_out(0, 512, 512);
    cudaFree(base);
    hand_out(0, 1, 1);
    gputrace_region_end(region);
    gputrace_checkpoint(NULL);
    gputrace_region_begin(NULL, NULL, 0, 0);
}

static void *churn(void *offset)
{
    for (int i = 0; i < PIECES; i++) {
        hand_out(*(size_t *)offset, 256, 256);
        gputrace_piece_freed(region, base + *(size_t *)offset);
    }
    return NULL;
}

static void threads(void)
{
    begin();
    pthread_t workers[THREADS];
    size_t offsets[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        offsets[i] = 256 * i;
        pthread_create(&workers[i], NULL, churn, &offsets[i]);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
}

static void forked(void)
{
    static char arena[1024];
    gputrace_region on_host = gputrace_region_begin("host", arena, sizeof arena, 0);
    gputrace_piece_allocated(on_host, arena, 10, 0);
    if (fork() == 0) {
        begin();
        gputrace_piece_allocated(on_host, arena + 10, 20, 0);
        hand_out(0, 30, 0);
    }
    wait(NULL);
}

#ifdef NVTX_EXT_COMPATID_MEM
#define HEAD(batch) .extCompatID = NVTX_EXT_COMPATID_MEM, .structSize = sizeof(batch)

static nvtxMemRegionHandle_t add_two(nvtxMemHeapHandle_t heap, const char *at, size_t bytes)
{
    nvtxMemVirtualRangeDesc_t ranges[] = {{bytes, at}, {2 * bytes, at + 4096}};
    nvtxMemRegionHandle_t handles[2] = {0};
    nvtxMemRegionsRegisterBatch_t batch = {
        HEAD(batch), NVTX_MEM_TYPE_VIRTUAL_ADDRESS, heap, 2, sizeof *ranges, ranges, handles};
    nvtxMemRegionsRegister(NULL, &batch);
    return handles[1];
}

static void drop(uint32_t type, nvtxMemRegionRef_t reference)
{
    nvtxMemRegionsUnregisterBatch_t batch = {HEAD(batch), type, 1, sizeof reference, &reference};
    nvtxMemRegionsUnregister(NULL, &batch);
}

static void nvtx(void)
{
    char *plain;
    cudaMalloc((void **)&base, BYTES);
    cudaMalloc((void **)&plain, 2UL * BYTES);
    nvtxMemVirtualRangeDesc_t range = {BYTES, base};
    nvtxMemHeapDesc_t heap = {HEAD(heap),
                              .usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR,
                              .type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                              .typeSpecificDescSize = sizeof range,
                              .typeSpecificDesc = &range,
                              .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                              .message.registered = nvtxDomainRegisterStringA(NULL, "arena")};
    nvtxMemHeapHandle_t handle = nvtxMemHeapRegister(NULL, &heap);
    drop(NVTX_MEM_REGION_REF_TYPE_HANDLE,
         (nvtxMemRegionRef_t){.handle = add_two(handle, base, 10)});
    range.size = 15;
    nvtxMemRegionsResizeBatch_t resize = {HEAD(resize), NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1,
                                          sizeof range, &range};
    nvtxMemRegionsResize(NULL, &resize);
    nvtxMemHeapReset(NULL, handle);
    add_two(NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE, base, 100);
    drop(NVTX_MEM_REGION_REF_TYPE_POINTER, (nvtxMemRegionRef_t){.pointer = base});
    nvtxMemHeapUnregister(NULL, handle);
    add_two(NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE, plain + 512, 1000);
    heap.usage = NVTX_MEM_HEAP_USAGE_TYPE_LAYOUT;
    add_two(nvtxMemHeapRegister(NULL, &heap), plain, 7);
}
#else
static void nvtx(void)
{
    puts("this NVTX has no memory extension");
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"pieces", pieces},
                 {"misuse", misuse},
                 {"threads", threads},
                 {"forked", forked},
                 {"nvtx", nvtx}};
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    return 2;
}
