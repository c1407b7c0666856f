#include "analyzer/timeline/owner_chart.h"

#include "common/alloc.h"

static int highest_first(const void *left, const void *right)
{
    const gt_owner_chart *a = left, *b = right;
    int order = gt_compare(gt_owner_chart_most(b), gt_owner_chart_most(a));
    return order ? order : gt_compare(a->bands[0].row->id, b->bands[0].row->id);
}

bool gt_owner_charts_load(gt_owner_charts *charts, const gt_timeline *timeline, gt_error *error)
{
    *charts = (gt_owner_charts){0};
    if (!gt_rows_load(&charts->rows, timeline->db, &gt_memory_band_table, NULL, error))
        return false;
    const gt_track **edges = gt_alloc(charts->rows.count + 1, sizeof(const gt_track *));
    for (size_t i = 0; i < timeline->tracks.count; i++)
        if (timeline->tracks.items[i].type == GT_TRACK_BAND)
            edges[gt_rows_id(&charts->rows, timeline->tracks.items[i].owner)] =
                &timeline->tracks.items[i];
    for (size_t id = 1; id <= charts->rows.count; id++) {
        const gt_memory_band_row *row = gt_rows_get(&charts->rows, (int64_t)id);
        if (edges[id] == NULL || !row->memory || !row->title || !row->name || !row->label)
            continue;
        if (charts->charts.count == 0 ||
            gt_vector_last(&charts->charts)->bands[0].row->chart != row->chart)
            gt_vector_push(&charts->charts, (gt_owner_chart){.count = 0});
        gt_owner_chart *chart = gt_vector_last(&charts->charts);
        if (chart->count < GT_MOST_BANDS)
            chart->bands[chart->count++] = (gt_band){row, edges[id]};
    }
    free(edges);
    gt_vector_sort(&charts->charts, highest_first);
    return true;
}

void gt_owner_charts_free(gt_owner_charts *charts)
{
    gt_vector_free(&charts->charts);
    gt_rows_free(&charts->rows);
}

static int64_t edge_at(const gt_owner_chart *chart, size_t band, int64_t time_ns)
{
    return gt_max(0, gt_track_value(chart->bands[band].edge, time_ns));
}

int64_t gt_owner_chart_bytes(const gt_owner_chart *chart, size_t band, int64_t time_ns)
{
    return gt_max(0,
                  edge_at(chart, band, time_ns) - (band ? edge_at(chart, band - 1, time_ns) : 0));
}

int64_t *gt_owner_chart_edges(const gt_owner_chart *chart, const gt_viewport *view)
{
    gt_pixels line = {0};
    gt_pixels_clear(&line, view);
    size_t width = (size_t)line.width;
    int64_t *edges = gt_alloc(chart->count * width + 1, sizeof *edges);
    for (size_t band = 0; band < chart->count; band++) {
        gt_pixels_clear(&line, view);
        gt_pixels_set_counter(&line, chart->bands[band].edge);
        for (size_t x = 0; x < width; x++)
            edges[band * width + x] =
                gt_max(line.pixels.items[x].label, band ? edges[(band - 1) * width + x] : 0);
    }
    gt_pixels_free(&line);
    return edges;
}
