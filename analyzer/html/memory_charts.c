#include "analyzer/html/memory_charts.h"

#include <inttypes.h>

#include "analyzer/report/memory.h"

enum {
    MOST_CHARTS = 4,
    SMALLEST_PART = 1000, /* of the highest chart */
};

void gt_html_memory_legend(gt_text *html, const gt_owner_chart *chart, int64_t time_ns)
{
    gt_text_add(html, "<ul class=\"legend\">");
    for (size_t band = chart->count; band-- > 0;) {
        const gt_memory_band_row *row = chart->bands[band].row;
        int64_t bytes = gt_owner_chart_bytes(chart, band, time_ns);
        gt_text_add(html, "<li data-bytes=\"%" PRId64 "\"><i class=\"key %s\"></i>", bytes,
                    gt_html_plot_band_class(chart, band));
        gt_html_text(html, row->label, GT_HTML_NAME);
        gt_text_add(html, " <span class=\"faint figure\">%s</span>%s", GT_BYTES(bytes),
                    row->grows ? " <span class=\"problem\">grows</span>" : "");
    }
    gt_text_add(html, "</ul>\n");
}

/* A level may be at its highest many times, with other owners each time. The report names one. */
static int64_t peak_time(const gt_rows *peaks, const gt_owner_chart *chart)
{
    const gt_band *top = &chart->bands[chart->count - 1];
    GT_EACH_ROW (memory_peak, peak, peaks)
        if (gt_text_equal(peak->kind, top->row->memory) && peak->at_ns != GT_NONE &&
            peak->bytes == gt_owner_chart_most(chart) &&
            gt_track_value(top->edge, peak->at_ns) == peak->bytes)
            return peak->at_ns;
    return gt_track_peak_time(top->edge);
}

static void add_chart(gt_text *html, const gt_analysis *analysis, const gt_owner_chart *chart,
                      const gt_rows *peaks)
{
    const gt_track *top = chart->bands[chart->count - 1].edge;
    int64_t peak_ns = peak_time(peaks, chart);
    gt_span span = {top->total.start_ns, gt_max(top->total.end_ns, top->total.start_ns + 1)};
    gt_text_add(html, "<figure class=\"memory\" data-peak=\"%" PRId64 "\">",
                gt_owner_chart_most(chart));
    gt_html_plot plot = gt_html_plot_open(html, analysis, top->timeline, span, 0.96);
    gt_html_plot_open_row(&plot, chart->bands[0].row->title, NULL, GT_HTML_PLOT_TALL);
    gt_html_plot_owners(&plot, chart);
    gt_html_plot_note(&plot, "pin", (gt_span){peak_ns, peak_ns}, "peak");
    gt_html_plot_close_row(&plot);
    gt_html_plot_close(&plot);
    gt_text_add(html, "<figcaption>At the peak:</figcaption>");
    gt_html_memory_legend(html, chart, peak_ns);
    gt_text_add(html, "</figure>\n");
}

bool gt_html_memory_charts(gt_text *html, const gt_analysis *analysis, const gt_timeline *timeline,
                           gt_error *error)
{
    gt_owner_charts loaded = {0};
    gt_rows peaks;
    bool ok = gt_rows_load(&peaks, analysis->derived, &gt_memory_peak_table, NULL, error) &&
              gt_owner_charts_load(&loaded, timeline, error);
    const gt_owner_chart *charts = loaded.charts.items;
    size_t shown = 0;
    gt_text_add(html, "<h2 id=\"memory\">Memory over time</h2>\n");
    while (shown < loaded.charts.count && shown < MOST_CHARTS &&
           gt_owner_chart_most(&charts[shown]) > gt_owner_chart_most(charts) / SMALLEST_PART)
        add_chart(html, analysis, &charts[shown++], &peaks);
    int64_t left_out = (int64_t)(loaded.charts.count - shown);
    if (shown == 0)
        gt_text_add(html, "<p>%s</p>\n",
                    gt_trace_recorded(analysis->trace, "allocations")
                        ? "Nothing was allocated."
                        : "Allocations were not recorded.");
    else if (left_out)
        gt_html_left_out(html, "%s smaller chart%s left out.", GT_NUMBER(left_out),
                         left_out == 1 ? " is" : "s are");
    gt_owner_charts_free(&loaded);
    gt_rows_free(&peaks);
    return ok;
}
