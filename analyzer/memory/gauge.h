/* The level of one kind of memory in one place, such as a GPU, with who holds it now and who held
 * it at the peak. A change takes constant time however often the peak moves. */
#ifndef GT_MEMORY_GAUGE_H
#define GT_MEMORY_GAUGE_H

#include "analyzer/attribution/origin.h"
#include "common/map.h"

typedef enum {
    GT_LAYER_NONE,
    GT_LAYER_DEVICE, /* allocated on a GPU through CUDA */
    GT_LAYER_PINNED,
    GT_LAYER_MANAGED,
    GT_LAYER_POOL, /* handed out by a pool */
} gt_layer;

typedef enum {
    GT_OWNS_BUFFERS,
    GT_OWNS_WORKSPACE, /* a library's own */
    GT_OWNS_SEGMENTS,  /* what a framework's allocator took from CUDA */
    GT_OWNS_TENSORS,   /* what it handed out of them */
    GT_OWNS_PIECES,    /* of an announced pool */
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

/* `at_peak` is saved only by the first change after a peak: read it with gt_tally_amount. */
typedef struct {
    gt_amount now, at_peak;
    int64_t epoch;
} gt_tally;

typedef struct {
    int64_t sequence, bytes, time_ns;
} gt_crest;

typedef struct gt_gauge gt_gauge;

/* One line of the user's code, in one role. */
typedef struct {
    gt_gauge *gauge;
    int64_t number; /* from 1, in the order of first allocation */
    const gt_site *site;
    const char *via; /* NULL unless all its allocations agree */
    const char *library;
    const gt_framework *framework; /* whose pool it belongs to, or NULL */
    gt_owner_role role;
    gt_tally tally;
    gt_crest without; /* the highest that all the others have been, up to its sequence */
} gt_owner;

/* One stack of an owner, in one process. */
typedef struct {
    gt_owner *owner;
    size_t index; /* among the holders of all gauges */
    const gt_site *site;
    int64_t stack, process;
    gt_tally tally;
} gt_holder;

typedef struct {
    int64_t bytes, peak_bytes, peak_ns;
    int64_t sequence;
    GT_VECTOR(gt_crest) crests; /* each higher than all that came after it */
} gt_level;

/* Tensors lie inside segments, so they have a level of their own. Of the moments at which `outer`
 * is highest, the peak is the first at which `inner` is. */
struct gt_gauge {
    gt_layer layer;
    int64_t place; /* the device's or the pool's id; 0 for the host */
    gt_level outer, inner;
    int64_t peak_ns, inner_at_peak, epoch;
    GT_VECTOR(gt_owner *) owners;
    GT_VECTOR(gt_holder *) holders;
    gt_map owner_index, holder_index;
};

/* An owner's part of a moment. */
typedef struct {
    const gt_owner *owner; /* for GT_OWNS_UNUSED, one of the segments' owners */
    gt_owner_role role;
    gt_amount amount;
} gt_share;

typedef GT_VECTOR(gt_share) gt_shares;

gt_gauge *gt_gauge_new(gt_layer layer, int64_t place);
void gt_gauge_free(gt_gauge *gauge);

/* Finds the holder with the stack, site and process of `like`, or adds a copy of it, under an
 * owner that is found or copied from `owner` in the same way. */
gt_holder *gt_gauge_holder(gt_gauge *gauge, const gt_holder *like, const gt_owner *owner,
                           bool *added);
/* `sign` is 1, or -1 for a release. */
void gt_gauge_change(gt_holder *holder, gt_amount amount, int64_t sign);
/* Lets the present level count toward the peak. */
void gt_gauge_observe(gt_gauge *gauge, int64_t time_ns);

gt_amount gt_tally_amount(const gt_tally *tally, const gt_gauge *gauge, gt_moment moment);
/* Largest first, and adding up to the level. Where a framework's tensors are known they stand in
 * place of its segments, with the rest of those as one unused share. The caller frees the vector.
 */
gt_shares gt_gauge_shares(const gt_gauge *gauge, gt_moment moment);
/* The peak that its level would have had without this owner. */
gt_crest gt_owner_peak_without(const gt_owner *owner);

static inline void gt_amount_add(gt_amount *sum, gt_amount part, int64_t sign)
{
    sum->bytes += sign * part.bytes;
    sum->count += sign * part.count;
    sum->padding += sign * part.padding;
    sum->rounding += sign * part.rounding;
}

static inline const gt_level *gt_owner_level(const gt_owner *owner)
{
    return owner->role == GT_OWNS_TENSORS ? &owner->gauge->inner : &owner->gauge->outer;
}

#endif
