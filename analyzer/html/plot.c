#include "analyzer/html/plot.h"

#include <math.h>

#include "analyzer/findings/finding.h"
#include "analyzer/report/budget.h"
#include "common/alloc.h"

enum {
    WIDTH = 800,  /* columns */
    HEIGHT = 200, /* of a chart, in its own units */
    LEVELS = 8,   /* of how busy a column is */
    TICKS_APART = 130,
    LEAST_BOX = 6, /* columns: a narrower event is only a part of its row's shape */
    LEAST_NAMED = 20,
    MOST_GAPS = 100,
    KERNEL_SHADES = 5,
    NAME_BYTES = 100,
    PICTURE_BYTES = 120000,
};

static double percent_of(double x)
{
    return 100 * fmin(fmax(x, 0), WIDTH) / WIDTH;
}

static void add_ruler(gt_html_plot *plot)
{
    gt_ticks ticks = gt_viewport_ticks(&plot->view, TICKS_APART);
    gt_text_add(plot->html, "<div class=\"name\"></div><div class=\"ruler\">");
    for (int64_t time_ns = ticks.first_ns; gt_viewport_x(&plot->view, time_ns) < WIDTH * 0.92;
         time_ns += ticks.step_ns)
        if (gt_viewport_x(&plot->view, time_ns) >= 0)
            gt_text_add(plot->html, "<i style=\"left:%.2f%%\">%s</i>",
                        percent_of(gt_viewport_x(&plot->view, time_ns)),
                        gt_ticks_label(&ticks, time_ns).text);
    gt_text_add(plot->html, "</div>\n");
}

gt_html_plot gt_html_plot_open(gt_text *html, const gt_analysis *analysis,
                               const gt_timeline *timeline, gt_span span, double share)
{
    int64_t first_ns = gt_min(timeline->first_ns, 0);
    int64_t last_ns =
        gt_min(gt_max(timeline->last_ns, analysis->trace->duration_ns), GT_TIME_LIMIT);
    gt_html_plot plot = {html, analysis,
                         gt_viewport_of(first_ns, gt_max(last_ns, first_ns + 1), WIDTH),
                         .limit = html->length + PICTURE_BYTES, .shades = GT_MAP(size_t)};
    /* If it cannot be read, idle time is drawn without its causes. */
    gt_rows_load(&plot.budget, analysis->derived, &gt_budget_table, "ORDER BY id", &(gt_error){""});
    if (span.start_ns || span.end_ns)
        gt_viewport_show(&plot.view, span.start_ns, span.end_ns, share);
    gt_text_add(html, "<div class=\"plot\">");
    add_ruler(&plot);
    return plot;
}

void gt_html_plot_close(gt_html_plot *plot)
{
    gt_text_add(plot->html, "</div>\n");
    gt_pixels_free(&plot->line);
    gt_map_free(&plot->shades);
    gt_rows_free(&plot->budget);
}

gt_span gt_html_plot_span(const gt_html_plot *plot)
{
    return (gt_span){plot->view.start_ns, gt_viewport_time(&plot->view, WIDTH)};
}

gt_span_list gt_html_plot_gaps(gt_html_plot *plot, const gt_track_list *tracks, gt_span span)
{
    gt_span_list gaps = {0};
    gt_pixels_clear(&plot->line, &plot->view);
    for (size_t i = 0; i < tracks->count; i++)
        gt_pixels_add_spans(&plot->line, tracks->items[i]);
    for (int x = 0, end; x < WIDTH && gaps.count < MOST_GAPS; x = end + 1) {
        for (end = x; end < WIDTH && plot->line.pixels.items[end].busy < 0.5F;)
            end++;
        gt_span gap = {gt_max(span.start_ns, gt_viewport_time(&plot->view, x)),
                       gt_min(span.end_ns, gt_viewport_time(&plot->view, end))};
        if (gap.end_ns > gap.start_ns)
            gt_vector_push(&gaps, gap);
    }
    return gaps;
}

void gt_html_plot_open_row(gt_html_plot *plot, const char *name, const char *caption,
                           gt_html_plot_height height)
{
    static const char *const classes[] = {
        [GT_HTML_PLOT_LINE] = "", [GT_HTML_PLOT_LOW] = " low", [GT_HTML_PLOT_TALL] = " tall"};
    gt_text_add(plot->html, "<div class=\"name\"><span>");
    gt_html_text(plot->html, name, NAME_BYTES);
    gt_text_add(plot->html, "</span>");
    if (caption) {
        gt_text_add(plot->html, " <span class=\"faint\">");
        gt_html_text(plot->html, caption, NAME_BYTES);
        gt_text_add(plot->html, "</span>");
    }
    gt_text_add(plot->html, "</div><div class=\"row%s\">", classes[height]);
}

void gt_html_plot_close_row(gt_html_plot *plot)
{
    gt_text_add(plot->html, "</div>\n");
}

static void open_shapes(gt_html_plot *plot, int64_t height)
{
    gt_text_add(plot->html, "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">", WIDTH,
                (int)height);
}

static const gt_finding_row *finding_of(const gt_html_plot *plot, int64_t id)
{
    int64_t rank = (int64_t)plot->analysis->findings.count;
    while (rank > 0 && gt_analysis_finding(plot->analysis, rank)->id != id)
        rank--;
    return gt_analysis_finding(plot->analysis, rank);
}

static const char *class_of_op(gt_html_plot *plot, int64_t label)
{
    static const char *const kernels[KERNEL_SHADES] = {"k0", "k1", "k2", "k3", "k4"};
    if (gt_label_kind(label) != GT_OP_KERNEL)
        return gt_label_kind(label) == GT_OP_COPY ? "copy" : "memset";
    bool added;
    size_t *shade = gt_map_put(&plot->shades, label, 0, &added);
    if (added)
        *shade = (plot->shades.count - 1) % KERNEL_SHADES;
    return kernels[*shade];
}

static const char *class_of(gt_html_plot *plot, gt_track_type type, int64_t label)
{
    int64_t kind = gt_label_kind(label);
    switch (type) {
    case GT_TRACK_OPS:
        return class_of_op(plot, label);
    case GT_TRACK_CALLS:
        return "call";
    case GT_TRACK_WAITS:
        return label == plot->finding ? "wait" : "rest";
    case GT_TRACK_IDLE:
        return "cause";
    case GT_TRACK_STATES:
        return kind == GT_THREAD_RUNNING ? "running" : kind == GT_THREAD_CUDA ? "call" : "rest";
    case GT_TRACK_FRAMES:
        return kind ? "user" : "library";
    case GT_TRACK_MIGRATIONS:
    case GT_TRACK_ADDRESSES:
        return kind == GT_MIGRATION_TO_HOST ? "to-host" : "to-gpu";
    case GT_TRACK_FAULTS:
        return "memset";
    default:
        return "range";
    }
}

static char *name_of_idle(const gt_budget_row *row)
{
    char *place = gt_budget_place(row);
    char *name = gt_format("%s%s%s", row->text ? row->text : "idle", *place ? " · " : "", place);
    free(place);
    return name;
}

static char *name_of(const gt_html_plot *plot, const gt_track *track, int64_t label)
{
    if (track->type == GT_TRACK_WAITS)
        return gt_strdup(gt_finding_kind(finding_of(plot, label))->name);
    if (track->type == GT_TRACK_IDLE)
        return name_of_idle(gt_rows_get(&plot->budget, label));
    return gt_label_text(plot->analysis->trace, track->type, label);
}

static int level_of(const gt_pixel *pixel)
{
    return (int)ceilf(fminf(pixel->busy, 1) * LEVELS * 0.99F);
}

/* A column is as high as it is busy. With `top` below 0 it stands on the row's floor; otherwise it
 * is one unit high there. Neighbours that look alike make one box, and boxes of one colour that
 * follow each other one path. */
static void add_columns(gt_html_plot *plot, gt_track_type type, int top)
{
    const gt_pixel *pixels = plot->line.pixels.items;
    const char *open = NULL;
    for (int x = 0, end; x < WIDTH; x = end) {
        int level = level_of(&pixels[x]);
        const char *class = level ? class_of(plot, type, pixels[x].label) : NULL;
        for (end = x + 1;
             end < WIDTH &&
             (top < 0 ? level_of(&pixels[end]) == level : !level_of(&pixels[end]) == !level) &&
             (!level || class_of(plot, type, pixels[end].label) == class);)
            end++;
        if (level == 0)
            continue;
        if (class != open)
            gt_text_add(plot->html, "%s<path class=\"%s\" d=\"", open ? "\"/>" : "", class);
        open = class;
        gt_text_add(plot->html, "M%d %dh%dv-%dH%dz", x, top < 0 ? LEVELS + 1 : top + 1, end - x,
                    top < 0 ? level + 1 : 1, x);
    }
    gt_text_add(plot->html, "%s", open ? "\"/>" : "");
}

static void add_box(gt_html_plot *plot, const gt_slice *slice)
{
    double left = percent_of(slice->left), width = percent_of(slice->right) - left;
    char *name = name_of(plot, slice->track, slice->mark.label);
    gt_text_add(plot->html, "<i class=\"%s\" style=\"left:%.2f%%;width:%.2f%%\" title=\"",
                class_of(plot, slice->track->type, slice->mark.label), left, width);
    gt_html_text(plot->html, name, NAME_BYTES);
    gt_text_add(plot->html, ": %s\">", GT_TIME(slice->mark.amount));
    gt_html_text(plot->html, width >= percent_of(LEAST_NAMED) ? name : NULL, NAME_BYTES);
    gt_text_add(plot->html, "</i>");
    free(name);
}

void gt_html_plot_events(gt_html_plot *plot, const gt_track *const *tracks, size_t count)
{
    gt_pixels_clear(&plot->line, &plot->view);
    for (size_t i = 0; i < count; i++)
        gt_pixels_add_spans(&plot->line, tracks[i]);
    open_shapes(plot, LEVELS + 1);
    add_columns(plot, tracks[0]->type, -1);
    gt_text_add(plot->html, "</svg>");
    for (size_t i = 0; i < plot->line.slices.count && plot->html->length < plot->limit; i++) {
        const gt_slice *slice = &plot->line.slices.items[i];
        if (slice->right - slice->left >= LEAST_BOX)
            add_box(plot, slice);
    }
}

void gt_html_plot_addresses(gt_html_plot *plot, const gt_track *const *tracks, size_t count)
{
    int64_t lanes = 1;
    for (size_t i = 0; i < count; i++)
        lanes = gt_max(lanes, gt_min(tracks[i]->level + 1, GT_MOST_ADDRESS_LANES));
    open_shapes(plot, lanes);
    for (int64_t lane = 0; lane < lanes; lane++) {
        gt_pixels_clear(&plot->line, &plot->view);
        for (size_t i = 0; i < count; i++)
            if (tracks[i]->level == lane)
                gt_pixels_add_spans(&plot->line, tracks[i]);
        /* Twice the room, since a lane that is missing would read as one that never moved. */
        if (plot->html->length < plot->limit + PICTURE_BYTES)
            add_columns(plot, GT_TRACK_ADDRESSES, (int)(lanes - 1 - lane));
    }
    gt_text_add(plot->html, "</svg>");
    if (plot->html->length >= plot->limit + PICTURE_BYTES)
        gt_text_add(plot->html, "<span class=\"scale\">higher addresses may be left out</span>");
}

/* The area under one value for each column. */
static void add_area(gt_html_plot *plot, const int64_t *values, int64_t top)
{
    long last = HEIGHT;
    gt_text_add(plot->html, " d=\"M0 %d", HEIGHT);
    for (int x = 0; x < WIDTH; x++) {
        long y = HEIGHT - lround(HEIGHT * (double)gt_max(0, values[x]) / (double)gt_max(1, top));
        if (y != last)
            gt_text_add(plot->html, "H%dV%ld", x, last = y);
    }
    gt_text_add(plot->html, "H%dV%dz\"/>", WIDTH, HEIGHT);
}

static int64_t highest(const int64_t *values)
{
    int64_t top = 0;
    for (int x = 0; x < WIDTH; x++)
        top = gt_max(top, values[x]);
    return top;
}

static void close_chart(gt_html_plot *plot, int64_t top)
{
    gt_text_add(plot->html, "</svg><span class=\"scale\">%s</span>", GT_BYTES(top));
}

void gt_html_plot_counter(gt_html_plot *plot, const gt_track *track)
{
    int64_t values[WIDTH];
    gt_pixels_clear(&plot->line, &plot->view);
    gt_pixels_set_counter(&plot->line, track);
    for (int x = 0; x < WIDTH; x++)
        values[x] = plot->line.pixels.items[x].label;
    open_shapes(plot, HEIGHT);
    gt_text_add(plot->html, "<path class=\"call\"");
    add_area(plot, values, highest(values));
    close_chart(plot, highest(values));
}

void gt_html_plot_owners(gt_html_plot *plot, const gt_owner_chart *chart)
{
    int64_t *edges = gt_owner_chart_edges(chart, &plot->view);
    int64_t top = highest(edges + (chart->count - 1) * WIDTH);
    open_shapes(plot, HEIGHT);
    for (size_t band = chart->count; band-- > 0;) {
        gt_text_add(plot->html, "<path class=\"%s\"", gt_html_plot_band_class(chart, band));
        add_area(plot, edges + band * WIDTH, top);
    }
    close_chart(plot, top);
    free(edges);
}

const char *gt_html_plot_band_class(const gt_owner_chart *chart, size_t band)
{
    static const char *const owners[] = {"o0", "o1", "o2", "o3", "o4", "o5"};
    int64_t kind = chart->bands[band].row->kind;
    return kind == GT_BAND_OWNER    ? owners[band % GT_COUNT(owners)]
           : kind == GT_BAND_UNUSED ? "unused"
                                    : "rest";
}

void gt_html_plot_note(gt_html_plot *plot, const char *class, gt_span span, const char *words)
{
    double left = gt_viewport_x(&plot->view, span.start_ns);
    double right = gt_viewport_x(&plot->view, span.end_ns);
    if (right < 0 || left > WIDTH)
        return;
    gt_text_add(plot->html, "<em class=\"%s%s\" style=\"left:%.2f%%;width:%.2f%%\">", class,
                left > WIDTH * 0.6 ? " late" : "", percent_of(left),
                percent_of(right) - percent_of(left));
    if (words) {
        gt_text_add(plot->html, "<span>");
        gt_html_text(plot->html, words, NAME_BYTES);
        gt_text_add(plot->html, "</span>");
    }
    gt_text_add(plot->html, "</em>");
}
