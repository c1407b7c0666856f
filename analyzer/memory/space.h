/* A memory space is one kind of memory in one place: a GPU's memory, pinned host memory, managed
 * memory, or the inside of a pool. This module keeps a space's size over time, and how much each
 * line of code holds, both now and at the space's peak. An allocation or release takes constant
 * time, however often the peak moves. */
#ifndef GT_MEMORY_SPACE_H
#define GT_MEMORY_SPACE_H

#include "analyzer/attribution/origin.h"
#include "common/map.h"

typedef enum {
    GT_SPACE_NONE,
    GT_SPACE_DEVICE, /* allocated on a GPU through CUDA */
    GT_SPACE_PINNED,
    GT_SPACE_MANAGED,
    GT_SPACE_POOL, /* handed out by a pool */
} gt_space_kind;

typedef enum {
    GT_OWNS_BUFFERS,
    GT_OWNS_WORKSPACE, /* a library's own */
    GT_OWNS_SEGMENTS,  /* what a framework's allocator took from CUDA */
    GT_OWNS_TENSORS,   /* what it handed out of them */
    GT_OWNS_PIECES,    /* of an announced pool */
    GT_OWNS_GRAPHS,    /* what launched graphs hold, beyond the blocks that the trace shows */
    GT_OWNS_UNUSED,    /* the part of the segments that no tensor has; only in shares */
} gt_owner_role;

typedef enum {
    GT_NOW,
    GT_AT_PEAK,
} gt_moment;

typedef struct {
    int64_t bytes, count;
    int64_t padding;  /* the part of `bytes` that is lost to a pool's alignment */
    int64_t rounding; /* what the driver is expected to add to `bytes` */
} gt_amount;

/* `at_peak` is saved only by the first change after a peak: read it with gt_amount_at. */
typedef struct {
    gt_amount now, at_peak;
    int64_t peak_number;
} gt_tracked_amount;

typedef struct {
    int64_t sequence, bytes, time_ns;
} gt_local_peak;

typedef struct gt_space gt_space;

/* One line of the user's code, in one role. */
typedef struct {
    gt_space *space;
    int64_t number; /* from 1, in the order of first allocation */
    const gt_site *site;
    const char *via; /* NULL unless all its allocations agree */
    const char *library;
    const gt_framework *framework; /* whose pool it belongs to, or NULL */
    gt_owner_role role;
    gt_tracked_amount held;
    gt_local_peak without; /* the highest that all the others have been, up to its sequence */
    int64_t piled_bytes;   /* what a leak or growth finding says that it piles up, or 0 */
} gt_owner;

/* One stack of an owner, in one process. */
typedef struct {
    gt_owner *owner;
    size_t index; /* among the stacks of all spaces */
    const gt_site *site;
    int64_t stack, process;
    gt_tracked_amount held;
} gt_owner_stack;

typedef struct {
    int64_t bytes, peak_bytes, peak_ns;
    int64_t sequence;
    GT_VECTOR(gt_local_peak) local_peaks; /* each higher than all that came after it */
} gt_level;

/* Tensors lie inside segments, so they have a level of their own. Of the moments at which
 * `allocated` is highest, the peak is the first at which `tensors` is. */
struct gt_space {
    gt_space_kind kind;
    int64_t place; /* the device's or the pool's id; 0 for the host */
    gt_level allocated, tensors;
    int64_t peak_ns, tensors_at_peak, peak_number;
    GT_VECTOR(gt_owner *) owners;
    GT_VECTOR(gt_owner_stack *) stacks;
    gt_map owner_index, stack_index;
};

/* An owner's part of a moment. */
typedef struct {
    const gt_owner *owner; /* for GT_OWNS_UNUSED, one of the segments' owners */
    gt_owner_role role;
    gt_amount amount;
} gt_share;

typedef GT_VECTOR(gt_share) gt_shares;

gt_space *gt_space_new(gt_space_kind kind, int64_t place);
void gt_space_free(gt_space *space);

/* Finds the entry with the stack, site and process of `like`, or adds a copy of it, under an
 * owner that is found or copied from `owner` in the same way. */
gt_owner_stack *gt_space_owner_stack(gt_space *space, const gt_owner_stack *like,
                                     const gt_owner *owner, bool *added);
/* `sign` is 1, or -1 for a release. */
void gt_space_change(gt_owner_stack *source, gt_amount amount, int64_t sign);
/* Lets the present level count toward the peak. */
void gt_space_observe(gt_space *space, int64_t time_ns);

gt_amount gt_amount_at(const gt_tracked_amount *held, const gt_space *space, gt_moment moment);
/* Largest first, and adding up to the level. Where a framework's tensors are known they stand in
 * place of its segments, with the rest of those as one unused share. The caller frees the vector.
 */
gt_shares gt_space_shares(const gt_space *space, gt_moment moment);
/* The shares at the peak, with those that hold nothing then. */
gt_shares gt_space_all_shares(const gt_space *space);
/* The peak that its level would have had without this owner. */
gt_local_peak gt_owner_peak_without(const gt_owner *owner);

static inline void gt_amount_add(gt_amount *sum, gt_amount part, int64_t sign)
{
    sum->bytes += sign * part.bytes;
    sum->count += sign * part.count;
    sum->padding += sign * part.padding;
    sum->rounding += sign * part.rounding;
}

static inline const gt_level *gt_owner_level(const gt_owner *owner)
{
    return owner->role == GT_OWNS_TENSORS ? &owner->space->tensors : &owner->space->allocated;
}

#endif
