#include "analyzer/memory/free_pieces.h"

typedef struct {
    uint64_t start, end;
} address_range;

typedef GT_VECTOR(address_range) address_ranges;

static int lower_first(const void *left, const void *right)
{
    const address_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static address_range range_of(int64_t address, int64_t bytes)
{
    uint64_t start = (uint64_t)address & UINT64_MAX >> 1;
    return (address_range){start, start + (uint64_t)gt_live_size(bytes)};
}

static void note_gap(gt_free_pieces *gaps, uint64_t start, uint64_t end)
{
    if (end <= start)
        return;
    gaps->count++;
    gaps->largest_bytes = gt_max(gaps->largest_bytes, (int64_t)(end - start));
}

/* False if a piece lies in no region, as where segments are mapped under other addresses. */
static bool measure_gaps(gt_free_pieces *gaps, address_ranges *regions, address_ranges *pieces)
{
    gt_vector_sort(regions, lower_first);
    gt_vector_sort(pieces, lower_first);
    size_t next = 0;
    for (size_t i = 0; i < regions->count; i++) {
        address_range rest = regions->items[i];
        for (; next < pieces->count && pieces->items[next].start < rest.end; next++) {
            const address_range *piece = &pieces->items[next];
            if (piece->start < regions->items[i].start)
                return false;
            note_gap(gaps, rest.start, piece->start);
            rest.start = piece->end > rest.start ? piece->end : rest.start;
        }
        note_gap(gaps, rest.start, rest.end);
    }
    return regions->count && next == pieces->count;
}

gt_free_pieces gt_free_pieces_of(const gt_live *live, const gt_pool_row *pool,
                                 const gt_block *except)
{
    gt_free_pieces gaps = {0};
    const gt_framework *framework = gt_framework_of_pool(pool->kind);
    address_ranges regions = {0}, pieces = {0};
    if (!framework && pool->address != GT_NONE && pool->bytes > 0)
        gt_vector_push(&regions, range_of(pool->address, pool->bytes));
    size_t position = 0;
    for (const gt_block *block; (block = gt_map_next(&live->blocks, &position, NULL)) != NULL;) {
        const gt_owner *owner = block->source->owner;
        if (block->kind == GT_MEMORY_PIECE && block->pool == pool->id)
            gt_vector_push(&pieces, range_of(block->address, block->amount.bytes));
        else if (framework && owner->role == GT_OWNS_SEGMENTS && owner->framework == framework &&
                 (!except || block->address != except->address) &&
                 block->source->process == pool->process && owner->space->place == pool->device)
            gt_vector_push(&regions, range_of(block->address, block->amount.bytes));
    }
    if (!measure_gaps(&gaps, &regions, &pieces))
        gaps = (gt_free_pieces){GT_NONE, GT_NONE};
    gt_vector_free(&regions);
    gt_vector_free(&pieces);
    return gaps;
}
