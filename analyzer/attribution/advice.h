/* Advice is a list of rows, each a fix with the evidence that it needs: the kind of finding, the
 * function that the user called, the frames below it, and the direction and memory of the copy.
 * This module only matches rows. Each framework's are in framework_table.c or pytorch_advice.c, and
 * those for plain CUDA in run/wait_reason.c. tests/cli/test_advice_code.py compiles or looks up the
 * code that they name. */
#ifndef GT_ATTRIBUTION_ADVICE_H
#define GT_ATTRIBUTION_ADVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    GT_COPY_ANY_WAY,
    GT_COPY_TO_DEVICE,
    GT_COPY_TO_HOST,
    GT_COPY_WITHIN_HOST,
} gt_copy_direction;

typedef enum {
    GT_HOST_ANY_MEMORY,
    GT_HOST_PAGEABLE,
    GT_HOST_PINNED,
} gt_host_memory;

/* A frame of a library, between the user's line and CUDA. */
typedef struct {
    const char *label; /* "PATH:FUNCTION", with the path as from site-packages */
    const char *file;  /* that path, if this is a line of Python in a package; otherwise NULL */
    const char *function;
    int64_t line;
} gt_library_frame;

/* What advice is wanted for. Only `topic` is required. */
typedef struct {
    const char *topic; /* a finding's kind, or one case of it: "failed-alloc/pool-limit" */
    const char *via;   /* the site's */
    const char *call;
    gt_copy_direction direction;
    gt_host_memory memory;
    const gt_library_frame *frames; /* innermost first */
    size_t frame_count;
    /* Among them, the library's own line that made the call; NULL if the user's line did. */
    const gt_library_frame *at;
    bool by_frames; /* only rows with `within` or `at` are tried; otherwise only the others */
} gt_advice_query;

typedef enum {
    GT_REMOVABLE,
    GT_UNAVOIDABLE,
    GT_UNAVOIDABLE_ONCE, /* but removable if it recurs in the steps */
} gt_outlook;

/* The fix for the queries that match. The conditions are patterns (common/pattern.h), and one that
 * is NULL or zero matches every query. A list ends with a zeroed row, and its first match wins. */
typedef struct {
    const char *topics, *via, *call;
    gt_copy_direction direction;
    gt_host_memory memory;
    const char *within; /* the label of any frame */
    const char *at;     /* the label of the library's own line */

    /* A short key, if the fix is apart from that of other waits under the same line of the user's.
     */
    const char *cause;
    gt_outlook outlook;
    const char *title; /* NULL to leave the finding's */
    const char *fix;
} gt_advice;

/* The cause of waits that time kernels, to choose among them. */
#define GT_CAUSE_AUTOTUNE "autotune"

/* Topics for advice on waits. */
#define GT_TOPICS_COPIES "blocking-copy|pageable-copy"
#define GT_TOPICS_READS GT_TOPICS_COPIES "|library-sync"
#define GT_TOPICS_FREES "free-sync|destructor-sync"

/* NULL if no row matches. `list` may be NULL. */
const gt_advice *gt_advice_find(const gt_advice *list, const gt_advice_query *query);
/* The innermost frame that the row's `within` matches, or NULL. */
const gt_library_frame *gt_advice_frame(const gt_advice *row, const gt_advice_query *query);

#endif
