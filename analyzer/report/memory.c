#include "analyzer/report/memory.h"

#include "common/text.h"

bool gt_memory_rows_load(gt_memory_rows *rows, const gt_analysis *analysis, gt_error *error)
{
    *rows = (gt_memory_rows){0};
    bool loaded = true;
#define X(table, field)                                                                            \
    loaded =                                                                                       \
        loaded && gt_rows_load(&rows->field, analysis->derived, &gt_##table##_table, NULL, error);
    GT_MEMORY_ROWS(X)
#undef X
    return loaded;
}

void gt_memory_rows_free(gt_memory_rows *rows)
{
#define X(table, field) gt_rows_free(&rows->field);
    GT_MEMORY_ROWS(X)
#undef X
}

/* The owners of one moment are stored together. */
gt_owner_rows gt_memory_rows_owners(const gt_memory_rows *rows, const char *moment, int64_t id)
{
    gt_owner_rows owners = {0};
    GT_EACH_ROW (memory_owner, owner, &rows->owners) {
        if (gt_max(owner->peak, owner->refusal) == id && gt_text_equal(owner->moment, moment))
            owners.items = owners.count++ ? owners.items : owner;
        else if (owners.count)
            break;
    }
    return owners;
}

const gt_memory_peak_row *gt_memory_rows_peak(const gt_memory_rows *rows, const char *kind)
{
    GT_EACH_ROW (memory_peak, peak, &rows->peaks)
        if (gt_text_equal(peak->kind, kind))
            return peak;
    return &gt_memory_peak_blank;
}

int64_t gt_memory_rows_layer(const gt_memory_rows *rows, int64_t peak, const char *name)
{
    GT_EACH_ROW (memory_layer, layer, &rows->layers)
        if (layer->peak == peak && gt_text_equal(layer->name, name))
            return layer->bytes;
    return GT_NONE;
}

bool gt_memory_layer_is_allocated(const gt_memory_layer_row *layer)
{
    return gt_text_equal(layer->name, "allocations") ||
           gt_text_equal(layer->name, "library_workspaces");
}

int64_t gt_memory_rows_allocated(const gt_memory_rows *rows, int64_t peak)
{
    int64_t bytes = 0;
    GT_EACH_ROW (memory_layer, layer, &rows->layers)
        if (layer->peak == peak && gt_memory_layer_is_allocated(layer))
            bytes = gt_sum(bytes, layer->bytes);
    return bytes;
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    gt_memory_rows rows;
    bool loaded = gt_memory_rows_load(&rows, report->analysis, &report->error);
    if (loaded)
        gt_memory_text(&rows, report, printer);
    gt_memory_rows_free(&rows);
    return loaded;
}

static bool write_json(gt_report *report, gt_json *json)
{
    gt_memory_rows rows;
    bool loaded = gt_memory_rows_load(&rows, report->analysis, &report->error);
    if (loaded)
        gt_memory_json(&rows, json);
    gt_memory_rows_free(&rows);
    return loaded;
}

const gt_section gt_section_memory = {write_text, write_json};
