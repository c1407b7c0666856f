/* A site is the place in the user's code that a stack is blamed on, with the library call through
 * which that place reached CUDA. This module works out and shares the site of each stack;
 * site_tracker.h adds what only the moment can tell. */
#ifndef GT_ATTRIBUTION_SITE_H
#define GT_ATTRIBUTION_SITE_H

#include "analyzer/attribution/framework.h"
#include "analyzer/attribution/options.h"
#include "store/trace.h"

/* Sites last as long as their gt_sites, and equal sites are the same pointer. Strings are NULL,
 * and numbers GT_NONE, where the trace does not tell. */
typedef struct {
    int64_t id;           /* from 1 */
    int64_t place;        /* equal for sites that differ only in what is below the user's line */
    const char *function; /* without arguments; the range or operator if there is no stack */
    const char *file;
    int64_t line;
    const char *module; /* with the offset, only where there is no line */
    int64_t offset;
    const char *via;               /* the destructor, or else the outermost library call */
    const gt_framework *framework; /* in whose terms advice is given; may be NULL */
    bool in_destructor;
    bool in_library;   /* a library stands between the user's line and CUDA */
    bool asks_to_wait; /* and its entry point is itself a synchronize */
    bool in_autograd;  /* on a backward engine's thread; `via` is then the node, if it has a name */
    bool starts_backward; /* the library under the line starts a backward pass */
} gt_site;

typedef struct gt_sites gt_sites;

gt_sites *gt_sites_new(const gt_trace *trace, const gt_options *options);
void gt_sites_free(gt_sites *sites);

/* Never NULL. With no user frame, as for stack 0, only `via` and the flags can be known. */
const gt_site *gt_sites_of_stack(gt_sites *sites, int64_t stack);
/* `base` at another place: a range's name, or the place of another site. Each may be NULL. */
const gt_site *gt_sites_move(gt_sites *sites, const gt_site *base, const char *function,
                             const gt_site *place, const char *via);
/* The stack whose innermost frame is the user's line, or 0. */
int64_t gt_sites_user_stack(gt_sites *sites, int64_t stack);
bool gt_sites_is_user_frame(gt_sites *sites, int64_t frame);
/* Any frame, in the form that patterns are matched against. Its strings last as long as `sites`. */
gt_library_frame gt_sites_frame(gt_sites *sites, int64_t frame);
/* The library frames of a stack below the user's line, innermost first. The array lasts until the
 * next such call, and its strings as long as `sites`. */
const gt_library_frame *gt_sites_library_frames(gt_sites *sites, int64_t stack, size_t *count);

static inline bool gt_site_is_known(const gt_site *site)
{
    return site->function || site->file || site->module;
}

/* "solver.cu:88", "app+0x1a2b", a function or range, or "unknown site". The caller frees it. */
char *gt_site_label(const char *function, const char *file, int64_t line, const char *module,
                    int64_t offset);

#endif
