/* The timeline's colours. The hues follow Okabe and Ito's palette for colour-blind readers, and
 * none is the only signal: waits and idle time are hatched, and everything is labelled. */
#ifndef GT_DRAW_THEME_H
#define GT_DRAW_THEME_H

#include "gui/scene/scene.h"

typedef uint32_t gt_colour; /* 0xRRGGBB */

enum {
    GT_KERNEL_SHADES = 7,
    GT_RANGE_SHADES = 5,
};

typedef struct {
    bool dark;
    gt_colour paper, margin, heading, rule, grid, ink, faint, accent;
    gt_colour chosen_wait, hidden_wait, other_wait, idle, alarm;
    gt_colour kernels[GT_KERNEL_SHADES], ranges[GT_RANGE_SHADES];
    gt_colour collective, copy, memset, migration, to_host, fault;
    gt_colour states[GT_THREAD_CUDA + 1], library_frame;
    gt_colour bands[GT_MOST_NAMED_BANDS];
    gt_colour launch_call, copy_call, memory_call, other_call;
    gt_colour layers[GT_TRACK_TYPES];
} gt_theme;

const gt_theme *gt_theme_of(bool dark);
/* Not for waits or idle time, whose colour depends on what is chosen. */
gt_colour gt_theme_event(const gt_theme *theme, const gt_track *track, int64_t label);
/* `band` counts from the bottom of its chart. */
gt_colour gt_theme_band(const gt_theme *theme, const gt_memory_band_row *row, size_t band);
/* Black or white, whichever reads better on it. */
gt_colour gt_colour_ink(gt_colour fill);

/* `share` of `over`, from 0 to 256. */
static inline gt_colour gt_colour_mix(gt_colour under, gt_colour over, unsigned share)
{
    unsigned rest = 256 - share;
    return (((under & 0xff00ff) * rest + (over & 0xff00ff) * share) >> 8 & 0xff00ff) |
           (((under & 0x00ff00) * rest + (over & 0x00ff00) * share) >> 8 & 0x00ff00);
}

#endif
