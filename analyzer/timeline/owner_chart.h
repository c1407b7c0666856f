/* Memory over time, stacked by owner. There is one chart for each kind of memory in each place,
 * over all processes, like the report's peaks. Its bands are the largest owners, those that grow,
 * and the rest together; at the report's peak, each is as thick as the report says.
 *
 * A band is stored as its upper edge, the sum of itself and the bands under it. So the highest
 * value of each edge in a column of pixels still stacks, and the top edge never misses a peak. */
#ifndef GT_TIMELINE_OWNER_CHART_H
#define GT_TIMELINE_OWNER_CHART_H

#include "analyzer/timeline/pixels.h"

enum {
    GT_MOST_NAMED_BANDS = 6,
    GT_MOST_BANDS = GT_MOST_NAMED_BANDS + 2,
};

typedef enum {
    GT_BAND_OWNER,
    GT_BAND_OTHERS, /* the owners that have no band of their own */
    GT_BAND_UNUSED, /* reserved by a framework's pool */
} gt_band_kind;

typedef struct {
    const gt_memory_band_row *row;
    const gt_track *edge;
} gt_band;

typedef struct {
    gt_band bands[GT_MOST_BANDS]; /* from the bottom up; growing owners come first */
    size_t count;                 /* at least 1 */
} gt_owner_chart;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_owner_chart) charts; /* the highest first */
    gt_rows rows;
} gt_owner_charts;

/* The timeline must be an analysis's, and outlast the charts. Free them after a failure too. */
bool gt_owner_charts_load(gt_owner_charts *charts, const gt_timeline *timeline, gt_error *error);
void gt_owner_charts_free(gt_owner_charts *charts);

/* The chart's highest total. */
static inline int64_t gt_owner_chart_most(const gt_owner_chart *chart)
{
    return chart->bands[chart->count - 1].edge->total.amount;
}

/* What a band holds at a moment on its trace's clock. */
int64_t gt_owner_chart_bytes(const gt_owner_chart *chart, size_t band, int64_t time_ns);
/* The upper edges in bytes, for each column of the view: edges[band * width + x], where the width
 * is the view's, rounded up. An edge is never below the one before. The caller frees them. */
int64_t *gt_owner_chart_edges(const gt_owner_chart *chart, const gt_viewport *view);

#endif
