#include "analyzer/passes/managed/pages.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

enum {
    PAGES_IN_BLOCK = (1 << GT_PAGE_BLOCK_BITS) / GT_PAGE_BYTES,
    /* The driver moves one block at a time. A larger size is followed only this far. */
    LARGEST_TRANSFER = 16 << GT_PAGE_BLOCK_BITS,
    HOST_SIDE = 1, /* 0 is unknown, and GPUs follow */
};

typedef struct {
    uint8_t side, side_before;
    uint16_t returns;
} page;

typedef struct {
    int64_t generation;
    gt_host_faults faults;
    page *pages; /* NULL until one moves on demand */
} block;

gt_pages gt_pages_new(void)
{
    return (gt_pages){GT_MAP(block), GT_MAP(int64_t)};
}

void gt_pages_free(gt_pages *pages)
{
    size_t at = 0;
    for (block *one; (one = gt_map_next(&pages->blocks, &at, NULL)) != NULL;)
        free(one->pages);
    gt_map_free(&pages->blocks);
    gt_map_free(&pages->generations);
}

static block *block_of(gt_pages *pages, int64_t process, int64_t address)
{
    int64_t generation = *(int64_t *)gt_map_put(&pages->generations, process, 0, NULL);
    block *found = gt_map_put(&pages->blocks, process, address >> GT_PAGE_BLOCK_BITS, NULL);
    if (found->generation != generation) {
        free(found->pages);
        *found = (block){.generation = generation};
    }
    return found;
}

/* Copies of a read-mostly page go to each GPU in turn, so only a return counts, not any move. */
static void move_page(page *moved, uint8_t side, int64_t address, gt_page_verdict *verdict)
{
    if (moved->side == side)
        return;
    bool returned = moved->side_before == side;
    moved->side_before = moved->side;
    moved->side = side;
    moved->returns += returned && moved->returns < UINT16_MAX;
    int64_t moves = moved->returns + 2;
    if (!returned || moves < GT_THRASHING_MOVES)
        return;
    verdict->bytes += GT_PAGE_BYTES;
    if (moves == GT_THRASHING_MOVES) {
        verdict->new_pages++;
        verdict->earlier_bytes += (moves - 1) * GT_PAGE_BYTES;
    }
    if (moves > verdict->moves) {
        verdict->moves = moves;
        verdict->address = address;
    }
}

gt_page_verdict gt_pages_move(gt_pages *pages, const gt_migration_row *transfer, bool on_demand)
{
    gt_page_verdict verdict = {0};
    if (!gt_is_address(transfer->address) || transfer->bytes <= 0)
        return verdict;
    if (!on_demand) {
        gt_pages_forget(pages, transfer->process, transfer->address, transfer->bytes);
        return verdict;
    }
    uint8_t side = transfer->kind == GT_MIGRATION_TO_HOST
                       ? HOST_SIDE
                       : HOST_SIDE + 1 + (transfer->device & 127);
    int64_t end = transfer->address + gt_min(transfer->bytes, LARGEST_TRANSFER);
    block *current = NULL;
    for (int64_t number = transfer->address / GT_PAGE_BYTES; number * GT_PAGE_BYTES < end;
         number++) {
        if (current == NULL || number % PAGES_IN_BLOCK == 0)
            current = block_of(pages, transfer->process, number * GT_PAGE_BYTES);
        if (current->pages == NULL)
            current->pages = gt_alloc(PAGES_IN_BLOCK, sizeof(page));
        move_page(&current->pages[number % PAGES_IN_BLOCK], side, number * GT_PAGE_BYTES, &verdict);
    }
    return verdict;
}

void gt_pages_forget(gt_pages *pages, int64_t process, int64_t address, int64_t bytes)
{
    if (!gt_is_address(address) || bytes <= 0)
        return;
    int64_t first = address / GT_PAGE_BYTES, last = (gt_sum(address, bytes) - 1) / GT_PAGE_BYTES;
    /* Walking a terabyte takes longer than starting again. */
    if (bytes >> 40) {
        gt_pages_forget_all(pages, process);
        return;
    }
    while (first <= last && pages->blocks.count > 0) {
        int64_t until = gt_min(last, first | (PAGES_IN_BLOCK - 1));
        block *found = gt_map_find(&pages->blocks, process, first / PAGES_IN_BLOCK);
        if (found)
            found->faults = (gt_host_faults){0};
        if (found && found->pages)
            memset(&found->pages[first % PAGES_IN_BLOCK], 0,
                   (size_t)(until - first + 1) * sizeof(page));
        first = until + 1;
    }
}

void gt_pages_forget_all(gt_pages *pages, int64_t process)
{
    ++*(int64_t *)gt_map_put(&pages->generations, process, 0, NULL);
}

gt_host_faults *gt_pages_host_faults(gt_pages *pages, int64_t process, int64_t address)
{
    return &block_of(pages, process, address)->faults;
}
