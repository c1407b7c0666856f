/* Tracks whether each page of managed memory is on the host or on a GPU, and counts how often it
 * returns to a side that it has just left, which is the sign of thrashing. It needs 2 KiB for each
 * 2 MiB of managed memory that moves. */
#ifndef GT_PASSES_MANAGED_PAGES_H
#define GT_PASSES_MANAGED_PAGES_H

#include "common/map.h"
#include "rows.h"

enum {
    GT_PAGE_BYTES = 4096,
    GT_PAGE_BLOCK_BITS = 21,
    /* Moves on demand, there and back, from which a page thrashes. Filling an array, computing on
     * it and reading the result takes two, and doing so once more after a warm-up takes four. */
    GT_THRASHING_MOVES = 8,
};

typedef struct {
    gt_map blocks;      /* by process and block number */
    gt_map generations; /* by process */
} gt_pages;

/* What one transfer did to the pages in it that thrash. */
typedef struct {
    int64_t bytes;         /* that it moved of them */
    int64_t earlier_bytes; /* that those moved before, which it is the first to show as thrashing */
    int64_t new_pages;
    int64_t moves, address; /* of the one that has moved most */
} gt_page_verdict;

/* The host's faults in a block since its pages last moved. */
typedef struct {
    int64_t count, stack;
} gt_host_faults;

gt_pages gt_pages_new(void);
void gt_pages_free(gt_pages *pages);

/* A transfer that was not on demand is the program's own choice, and starts the count afresh. */
gt_page_verdict gt_pages_move(gt_pages *pages, const gt_migration_row *transfer, bool on_demand);
/* For addresses that are about to hold something else. */
void gt_pages_forget(gt_pages *pages, int64_t process, int64_t address, int64_t bytes);
void gt_pages_forget_all(gt_pages *pages, int64_t process);
/* Valid until the next call of any of these. */
gt_host_faults *gt_pages_host_faults(gt_pages *pages, int64_t process, int64_t address);

static inline bool gt_is_address(int64_t address)
{
    return address > 0 && address < INT64_C(1) << 60;
}

#endif
