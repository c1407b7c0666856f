// A sub-allocator refuses a request while the GPU is nearly empty. It takes one segment at the
// start and pads every piece, as the device allocators of PGAS libraries do.
#include "samples/sample.h"

#include <gputrace.h>
#if __has_include(<nvtx3/nvToolsExtMem.h>)
#include <nvtx3/nvToolsExtMem.h>
#endif

#include <map>
#include <vector>

constexpr size_t MIB = 1 << 20;

enum class Announce {
    nothing,
    header,
    nvtx
};

class Segment
{
  public:
    Segment(size_t bytes, size_t alignment, Announce announce)
        : bytes(bytes), alignment(alignment), announce(announce)
    {
        CHECK(cudaMalloc(&base, bytes)); // culprit: segment
        if (announce == Announce::header)
            region = gputrace_region_begin("device segment", base, bytes, alignment);
#ifdef NVTX_EXT_COMPATID_MEM
        nvtxMemVirtualRangeDesc_t range = {bytes, base};
        nvtxMemHeapDesc_t description = {};
        description.extCompatID = NVTX_EXT_COMPATID_MEM;
        description.structSize = sizeof description;
        description.usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR;
        description.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
        description.typeSpecificDescSize = sizeof range;
        description.typeSpecificDesc = &range;
        description.messageType = NVTX_MESSAGE_TYPE_ASCII;
        description.message.ascii = "device segment";
        if (announce == Announce::nvtx)
            heap = nvtxMemHeapRegister(nullptr, &description);
#endif
        printf("segment_bytes: %zu\n", bytes);
    }
    Segment(const Segment &) = delete;
    ~Segment()
    {
        gputrace_region_end(region);
        CHECK(cudaFree(base));
    }

    // The first gap that fits, or null.
    char *allocate(size_t asked)
    {
        size_t padded = (asked + alignment - 1) / alignment * alignment;
        size_t start = 0, free_bytes = 0, largest = 0;
        for (auto next = pieces.begin();; start = next->first + next->second, ++next) {
            size_t gap = (next == pieces.end() ? bytes : next->first) - start;
            if (gap >= padded)
                break;
            free_bytes += gap;
            largest = gap > largest ? gap : largest;
            if (next == pieces.end()) {
                gputrace_piece_refused(region, asked, padded);
                printf("asked_bytes: %zu\npadded_bytes: %zu\n", asked, padded);
                printf("free_bytes: %zu\nlargest_free_bytes: %zu\n", free_bytes, largest);
                return nullptr;
            }
        }
        pieces[start] = padded;
        gputrace_piece_allocated(region, base + start, asked, padded);
#ifdef NVTX_EXT_COMPATID_MEM
        nvtxMemVirtualRangeDesc_t range = {padded, base + start};
        nvtxMemRegionsRegisterBatch_t batch = {NVTX_EXT_COMPATID_MEM,
                                               sizeof batch,
                                               NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                                               heap,
                                               1,
                                               sizeof range,
                                               &range,
                                               nullptr};
        if (announce == Announce::nvtx)
            nvtxMemRegionsRegister(nullptr, &batch);
#endif
        return base + start;
    }

    void release(char *piece)
    {
        gputrace_piece_freed(region, piece);
        pieces.erase(piece - base);
    }

  private:
    size_t bytes, alignment;
    Announce announce;
    char *base;
    std::map<size_t, size_t> pieces; // sizes, by offset
    gputrace_region region = 0;
#ifdef NVTX_EXT_COMPATID_MEM
    nvtxMemHeapHandle_t heap = nullptr;
#endif
};

// Allocates and uses blocks until all are made or one is refused.
static std::vector<char *> fill(Segment &segment, int count, size_t block_bytes)
{
    std::vector<char *> blocks;
    for (int i = 0; i < count; i++) {
        char *block = segment.allocate(block_bytes); // culprit
        if (!block)
            break;
        relax<<<BLOCKS, THREADS>>>((float *)block, 1);
        blocks.push_back(block);
    }
    CHECK(cudaDeviceSynchronize());
    printf("blocks: %zu\n", blocks.size());
    return blocks;
}

static void grids(size_t segment_bytes, Announce announce)
{
    Segment segment(segment_bytes, 4096, announce);
    fill(segment, 30, 10'000'000);
}

// 100 blocks of just over 1 MiB would fit twice, were each not padded to 4 MiB.
static void particles(size_t alignment)
{
    Segment segment(256 * MIB, alignment, Announce::header);
    fill(segment, 100, MIB + 1000);
}

// Half of the segment is freed, in one run or in every other block.
static void regrid(bool in_one_run)
{
    Segment segment(256 * MIB, 4096, Announce::header);
    std::vector<char *> blocks = fill(segment, 32, 8 * MIB);
    for (size_t i = 0; i < blocks.size() / 2; i++)
        segment.release(blocks[in_one_run ? i : 2 * i]);
    segment.allocate(32 * MIB); // culprit: large
}

int main(int argc, char **argv)
{
    return run_modes(argc, argv,
                     {{"faulty", [] { grids(256 * MIB, Announce::header); }},
                      {"unannounced", [] { grids(256 * MIB, Announce::nothing); }},
                      {"nvtx", [] { grids(256 * MIB, Announce::nvtx); }},
                      {"fixed", [] { grids(320 * MIB, Announce::header); }},
                      {"padded", [] { particles(4 * MIB); }},
                      {"packed", [] { particles(4096); }},
                      {"fragmented", [] { regrid(false); }},
                      {"compact", [] { regrid(true); }}});
}
