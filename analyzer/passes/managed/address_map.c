#include "analyzer/passes/managed/address_map.h"

#include "analyzer/passes/managed/pages.h"
#include "analyzer/timeline/builder.h"
#include "common/alloc.h"
#include "common/record_file.h"

enum {
    LOG_MEMORY_BYTES = 4 << 20,
    BLOCK_PAGES = (1 << GT_PAGE_BLOCK_BITS) / GT_PAGE_BYTES,
    /* Only a damaged trace has a larger transfer. */
    MOST_PAGES = 1 << 22,
};

typedef struct {
    int64_t start_ns, duration_ns, label, process, device;
    int64_t page, pages, thrashing_page;
} logged_transfer;

/* The pages of one block, from the lowest that moved to the highest. */
typedef struct {
    int64_t process, page, end_page;
    const gt_site *site;
    int64_t position; /* of `page` among all of its process's */
} moved_extent;

typedef struct {
    int64_t pages, lane_count;
    gt_address_lane_row lanes[GT_MOST_ADDRESS_LANES];
    const gt_site *sites[GT_MOST_ADDRESS_LANES];
} process_lanes;

struct gt_address_map {
    gt_run *run;
    gt_record_file *log;
    gt_map extents; /* by process and block */
};

gt_address_map *gt_address_map_new(gt_run *run)
{
    gt_address_map *map = GT_NEW(gt_address_map);
    *map = (gt_address_map){run, gt_record_file_new(LOG_MEMORY_BYTES), GT_MAP(moved_extent)};
    return map;
}

void gt_address_map_free(gt_address_map *map)
{
    gt_record_file_free(map->log);
    gt_map_free(&map->extents);
    free(map);
}

void gt_address_map_take(gt_address_map *map, const gt_migration_row *transfer, const gt_site *site,
                         int64_t thrashing)
{
    if (map->run->out == NULL || !gt_is_address(transfer->address) || transfer->bytes <= 0)
        return;
    logged_transfer logged = {transfer->start_ns,
                              gt_max(0, transfer->duration_ns),
                              gt_label_of_migration(transfer),
                              gt_trace_process(map->run->trace, transfer->process)->id,
                              gt_trace_device(map->run->trace, transfer->device)->id,
                              transfer->address / GT_PAGE_BYTES,
                              gt_min((transfer->bytes - 1) / GT_PAGE_BYTES + 1, MOST_PAGES),
                              thrashing / GT_PAGE_BYTES};
    gt_record_file_put(map->log, &logged, sizeof logged);
    for (int64_t page = logged.page, end; page < logged.page + logged.pages; page = end) {
        end = gt_min(logged.page + logged.pages, (page / BLOCK_PAGES + 1) * BLOCK_PAGES);
        bool added;
        moved_extent *extent =
            gt_map_put(&map->extents, logged.process, page / BLOCK_PAGES, &added);
        *extent = (moved_extent){logged.process, added ? page : gt_min(extent->page, page),
                                 gt_max(extent->end_page, end), site ? site : extent->site, 0};
    }
}

static int by_address(const void *left, const void *right)
{
    const moved_extent *a = *(moved_extent *const *)left, *b = *(moved_extent *const *)right;
    int order = gt_compare(a->process, b->process);
    return order ? order : gt_compare(a->page, b->page);
}

static int64_t lane_at(const process_lanes *process, int64_t position)
{
    return position * process->lane_count / process->pages;
}

static void cover_lanes(process_lanes *process, const moved_extent *extent)
{
    int64_t end = extent->position + extent->end_page - extent->page;
    for (int64_t at = extent->position, next; at < end; at = next) {
        int64_t level = lane_at(process, at), count = process->lane_count;
        next = gt_min(end, ((level + 1) * process->pages + count - 1) / count);
        gt_address_lane_row *lane = &process->lanes[level];
        if (lane->end_address == 0) {
            lane->address = (extent->page + at - extent->position) * GT_PAGE_BYTES;
            process->sites[level] = extent->site;
        }
        lane->end_address = (extent->page + next - extent->position) * GT_PAGE_BYTES;
    }
}

static void cut_lanes(gt_address_map *map, process_lanes *processes)
{
    GT_VECTOR(moved_extent *) sorted = {0};
    size_t position = 0;
    for (moved_extent *extent; (extent = gt_map_next(&map->extents, &position, NULL)) != NULL;)
        gt_vector_push(&sorted, extent);
    gt_vector_sort(&sorted, by_address);
    for (size_t i = 0; i < sorted.count; i++) {
        process_lanes *process = &processes[sorted.items[i]->process];
        sorted.items[i]->position = process->pages;
        process->pages += sorted.items[i]->end_page - sorted.items[i]->page;
        process->lane_count = gt_min(process->pages, GT_MOST_ADDRESS_LANES);
    }
    for (size_t i = 0; i < sorted.count; i++)
        cover_lanes(&processes[sorted.items[i]->process], sorted.items[i]);
    gt_vector_free(&sorted);
}

/* -1 for a page that never moved. */
static int64_t lane_of(const gt_address_map *map, const process_lanes *processes, int64_t process,
                       int64_t page)
{
    const moved_extent *extent = gt_map_find(&map->extents, process, page / BLOCK_PAGES);
    return extent && page >= extent->page && page < extent->end_page
               ? lane_at(&processes[process], extent->position + page - extent->page)
               : -1;
}

static void add_tracks(gt_address_map *map, process_lanes *processes)
{
    gt_builder *builder = gt_builder_new(map->run->out);
    gt_record_file_rewind(map->log);
    for (logged_transfer t; gt_record_file_get(map->log, &t, sizeof t);) {
        gt_track_group group = {GT_TRACK_ADDRESSES, t.process, t.device, gt_label_kind(t.label)};
        int64_t last = lane_of(map, processes, t.process, t.page + t.pages - 1);
        for (int64_t level = lane_of(map, processes, t.process, t.page); level <= last; level++)
            gt_builder_clipped(builder, group, level, t.start_ns, t.start_ns + t.duration_ns,
                               t.label);
        int64_t hot = t.thrashing_page ? lane_of(map, processes, t.process, t.thrashing_page) : -1;
        if (hot < 0)
            continue;
        /* Of the allocations that share a lane, the one that thrashes names it. */
        const moved_extent *extent =
            gt_map_find(&map->extents, t.process, t.thrashing_page / BLOCK_PAGES);
        processes[t.process].lanes[hot].thrashes = 1;
        processes[t.process].sites[hot] = extent->site;
    }
    gt_builder_finish(builder);
    gt_builder_free(builder);
}

static void store_lanes(gt_inserter *out, const process_lanes *lanes, int64_t process)
{
    for (int64_t level = 0; level < lanes->lane_count; level++) {
        const gt_site *site = lanes->sites[level];
        char *place =
            site && gt_site_is_known(site)
                ? gt_site_label(site->function, site->file, site->line, site->module, site->offset)
                : NULL;
        gt_address_lane_row row = lanes->lanes[level];
        row.process = process;
        row.level = level;
        row.place = place;
        gt_inserter_add(out, &gt_address_lane_table, &row);
        free(place);
    }
}

void gt_address_map_store(gt_address_map *map)
{
    gt_run *run = map->run;
    if (map->extents.count == 0)
        return;
    process_lanes *processes = gt_alloc(run->trace->processes.count + 1, sizeof *processes);
    cut_lanes(map, processes);
    add_tracks(map, processes);
    for (size_t id = 0; id <= run->trace->processes.count; id++)
        store_lanes(run->out, &processes[id], (int64_t)id);
    free(processes);
    gt_error error;
    if (!gt_record_file_check(map->log, &error))
        gt_run_fail(run, &error);
}
