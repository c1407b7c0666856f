/* The timeline's storage. A mark is one event on a track, or several folded into one; a page is
 * an encoded run of marks.
 *
 * A track's events lie in leaf pages of GT_PAGE_EVENTS each. Every GT_PAGE_FANOUT pages have a
 * parent, a summary in which events closer than its resolution are folded into one mark, and so
 * on up to a single root. A view takes the highest page that is as fine as its pixels, so it
 * reads a bounded number of pages, however many events there are and however they cluster. */
#ifndef GT_TIMELINE_MARK_H
#define GT_TIMELINE_MARK_H

#include <stdbool.h>

#include "common/vector.h"
#include "store/table.h"

enum {
    GT_PAGE_EVENTS = 1024,
    GT_PAGE_FANOUT = 8,
};

/* Within a track neither starts nor ends ever decrease. A counter's samples have no length. */
typedef struct {
    int64_t start_ns, end_ns;
    int64_t count;  /* of events */
    int64_t amount; /* their summed length; for a counter, the highest value */
    int64_t label;  /* that of the longest; for a counter, the last value */
} gt_mark;

typedef GT_VECTOR(gt_mark) gt_marks;
typedef GT_VECTOR(unsigned char) gt_bytes;

typedef enum {
    GT_PACK_SPANS,
    GT_PACK_SAMPLES,
    GT_PACK_FOLDED, /* keeps every field */
} gt_packing;

/* Appends to `bytes`. */
void gt_marks_pack(const gt_mark *marks, size_t count, gt_packing packing, gt_bytes *bytes);
/* Appends to `marks`. Whatever the bytes hold, times and amounts stay within GT_TIME_LIMIT. */
void gt_marks_unpack(gt_blob blob, gt_packing packing, gt_marks *marks);

/* All of them as one. There must be at least one. */
gt_mark gt_marks_total(const gt_mark *marks, size_t count, bool counter);
/* Folds them in place into the thumbnail of the page that they make up. */
void gt_marks_fold(gt_marks *marks, bool counter);
/* The position of the first that ends at or after the moment, or `count`. */
size_t gt_marks_find(const gt_mark *marks, size_t count, int64_t time_ns);

/* The longest that a folded mark can be, in the page that `total` sums up. */
static inline int64_t gt_page_resolution(const gt_mark *total)
{
    return (total->end_ns - total->start_ns) / GT_PAGE_EVENTS + 1;
}

#endif
