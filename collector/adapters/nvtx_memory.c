/* The tool side of NVTX's memory extension: its heaps are our regions, and its regions our pieces.
 * It tells of neither padding nor refusals. The layouts are declared here because toolkits before
 * CUDA 12.9 lack nvToolsExtMem.h, while programs bring their own copy. */
#include "collector/adapters/region.h"
#include "collector/inject/nvtx.h"

#include <string.h>

enum {
    MEMORY_MODULE = 1,
    MEMORY_LAYOUT = 0x0102,
    PAYLOAD_MODULE = 2,
    PAYLOAD_MAJOR_LAYOUT = 0x01,
    SUB_ALLOCATOR = 1,
    VIRTUAL_ADDRESS = 1,
};

struct module {
    uint16_t version, size, id, layout;
    size_t segment_count;
    struct nvtx_segment {
        size_t id, slot_count;
        intptr_t *slots;
    } * segments;
};

struct nvtx_extent {
    size_t bytes;
    const void *address;
};

struct heap {
    uint16_t layout, size;
    uint32_t reserved, usage, type;
    size_t extent_size;
    const struct nvtx_extent *extent;
    uint32_t category, message_type;
    const void *message;
};

struct elements {
    size_t count, stride;
    const char *first;
};

struct new_pieces {
    uint16_t layout, size;
    uint32_t type;
    uintptr_t heap;
    struct elements extents;
    const void **handles;
};

/* Extents to resize to, or references to release. A piece's handle is its address, so both kinds
 * of reference are the same. */
struct nvtx_batch {
    uint16_t layout, size;
    uint32_t type;
    struct elements elements;
};

/* Never 0, which is the whole process, and no region's id. */
#define IGNORED_HEAP UINTPTR_MAX

static bool get_element(const struct elements *elements, size_t index, void *out, size_t size)
{
    if (index >= elements->count || !elements->first || elements->stride < size)
        return false;
    memcpy(out, elements->first + index * elements->stride, size);
    return true;
}

static uintptr_t register_heap(const void *domain, const struct heap *heap)
{
    (void)domain;
    if (!heap || heap->usage != SUB_ALLOCATOR || heap->type != VIRTUAL_ADDRESS || !heap->extent)
        return IGNORED_HEAP;
    char text[GT_NVTX_TEXT_BYTES];
    uint32_t region = gt_region_begin(gt_nvtx_message(heap->message_type, heap->message, text),
                                      heap->extent->address, heap->extent->bytes, 0);
    return region ? region : IGNORED_HEAP;
}

static void unregister_heap(const void *domain, uintptr_t heap)
{
    (void)domain;
    gt_region_end((uint32_t)heap);
}

static void reset_heap(const void *domain, uintptr_t heap)
{
    (void)domain;
    if (heap != IGNORED_HEAP)
        gt_region_reset(heap ? (uint32_t)heap : GT_ALL_REGIONS);
}

static void register_pieces(const void *domain, const struct new_pieces *pieces)
{
    (void)domain;
    struct nvtx_extent extent;
    if (!pieces || pieces->type != VIRTUAL_ADDRESS)
        return;
    for (size_t i = 0; get_element(&pieces->extents, i, &extent, sizeof extent); i++) {
        uint32_t region = pieces->heap ? (uint32_t)pieces->heap : gt_region_around(extent.address);
        gt_region_allocated(region, extent.address, 0, extent.bytes);
        if (pieces->handles)
            pieces->handles[i] = extent.address;
    }
}

static void resize_pieces(const void *domain, const struct nvtx_batch *batch)
{
    (void)domain;
    struct nvtx_extent extent;
    if (!batch || batch->type != VIRTUAL_ADDRESS)
        return;
    for (size_t i = 0; get_element(&batch->elements, i, &extent, sizeof extent); i++)
        gt_region_allocated(gt_region_with_piece(extent.address), extent.address, 0, extent.bytes);
}

static void unregister_pieces(const void *domain, const struct nvtx_batch *batch)
{
    (void)domain;
    const void *address;
    for (size_t i = 0; batch && get_element(&batch->elements, i, &address, sizeof address); i++)
        gt_region_freed(gt_region_with_piece(address), address);
}

/* Each executable and library calls this once for each extension that it uses. Slots that are left
 * empty do nothing. */
GT_EXPORT int InitializeInjectionNvtxExtension(struct module *module);

int InitializeInjectionNvtxExtension(struct module *module)
{
    const intptr_t handlers[] = {
        (intptr_t)register_heap,   (intptr_t)unregister_heap, (intptr_t)reset_heap,
        (intptr_t)register_pieces, (intptr_t)resize_pieces,   (intptr_t)unregister_pieces,
    };
    if (module && module->id == MEMORY_MODULE && module->layout == MEMORY_LAYOUT &&
        module->segment_count && module->segments->slot_count >= sizeof handlers / sizeof *handlers)
        memcpy(module->segments->slots, handlers, sizeof handlers);
    if (module && module->id == PAYLOAD_MODULE && module->layout >> 8 == PAYLOAD_MAJOR_LAYOUT &&
        module->segment_count && module->segments->slot_count >= GT_NVTX_PAYLOAD_SLOTS)
        gt_nvtx_handle_payloads(module->segments->slots);
    return 1;
}
