/* The parts of a picture that has time on its x axis: the ruler, rows of events, and charts of
 * levels. Shapes stretch with the page, and words keep their size. */
#ifndef GT_HTML_PLOT_H
#define GT_HTML_PLOT_H

#include "analyzer/html/markup.h"
#include "analyzer/run/ranges.h"
#include "analyzer/session/analysis.h"
#include "analyzer/timeline/owner_chart.h"

typedef struct {
    gt_text *html;
    const gt_analysis *analysis;
    gt_viewport view;
    int64_t finding; /* the id of the one whose waits stand out, or 0 */
    size_t limit;    /* past this length of the HTML, events lose their names */
    gt_rows budget;
    gt_pixels line;
    gt_map shades; /* by label: kernels take the colours in turn */
} gt_html_plot;

/* Opens the picture with its ruler. The span takes `share` of its width; a zeroed one is the whole
 * run. */
gt_html_plot gt_html_plot_open(gt_text *html, const gt_analysis *analysis,
                               const gt_timeline *timeline, gt_span span, double share);
void gt_html_plot_close(gt_html_plot *plot);
/* The stretch in view. */
gt_span gt_html_plot_span(const gt_html_plot *plot);

/* The parts of the span in which the tracks are mostly empty. The caller frees them. */
gt_span_list gt_html_plot_gaps(gt_html_plot *plot, const gt_track_list *tracks, gt_span span);

typedef enum {
    GT_HTML_PLOT_LINE,
    GT_HTML_PLOT_LOW,
    GT_HTML_PLOT_TALL,
} gt_html_plot_height;

/* A row is opened, gets its events or levels and then its notes, and is closed. */
void gt_html_plot_open_row(gt_html_plot *plot, const char *name, const char *caption,
                           gt_html_plot_height height);
void gt_html_plot_close_row(gt_html_plot *plot);
/* The tracks, all of one type, share the row. */
void gt_html_plot_events(gt_html_plot *plot, const gt_track *const *tracks, size_t count);
void gt_html_plot_counter(gt_html_plot *plot, const gt_track *track);
void gt_html_plot_owners(gt_html_plot *plot, const gt_owner_chart *chart);
/* The colour of a band, as a class of page.css. */
const char *gt_html_plot_band_class(const gt_owner_chart *chart, size_t band);
/* Managed memory's transfers, with addresses going up. */
void gt_html_plot_addresses(gt_html_plot *plot, const gt_track *const *tracks, size_t count);
/* Marks a stretch or a moment, in one of page.css's classes. `words` may be NULL. */
void gt_html_plot_note(gt_html_plot *plot, const char *class, gt_span span, const char *words);

#endif
