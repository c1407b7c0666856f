/* The details of memory at one moment. */
#include "analyzer/memory/live.h"
#include "analyzer/memory/owner_text.h"
#include "common/alloc.h"
#include "gui/scene/details.h"

enum {
    MOST_OWNERS = 40
};

static gt_details details_of_bands(const gt_row *row, int64_t time_ns)
{
    const gt_owner_chart *chart = row->owners;
    int64_t own_ns = time_ns - row->part->timeline->offset_ns;
    int64_t total = gt_max(0, gt_track_value(gt_row_main_layer(row), own_ns));
    gt_details details = {
        .title = gt_shown_format("%s in %s", GT_BYTES(total), chart->bands[0].row->title),
        .subtitle = gt_format("At %s", gt_exact_time(time_ns).text),
        .heading = "Owners",
        .part = row->part};
    for (size_t i = chart->count; i-- > 0;) {
        const gt_memory_band_row *band = chart->bands[i].row;
        int64_t bytes = gt_owner_chart_bytes(chart, i, own_ns);
        if (bytes > 0)
            gt_vector_push(
                &details.entries,
                (gt_entry){gt_strdup(GT_BYTES(bytes)),
                           gt_shown_format("%s%s", band->name, band->grows ? ", grows" : ""),
                           (double)bytes / (double)gt_max(1, total),
                           band->stack,
                           {0}});
    }
    return details;
}

gt_details gt_details_of_moment(const gt_row *row, int64_t time_ns)
{
    if (row->owners)
        return details_of_bands(row, time_ns);
    const gt_track *main = gt_row_main_layer(row);
    int64_t own_ns = time_ns - row->part->timeline->offset_ns;
    char *place =
        row->device ? gt_device_name(row->part->trace, row->device) : gt_strdup("the host");
    bool peak = main && row->type == GT_ROW_MEMORY && main->total.amount > 0 &&
                gt_track_value(main, own_ns) == main->total.amount;
    gt_details details = {.title = gt_format("%s %s %s%s",
                                             row->type == GT_ROW_MEMORY ? "Memory" : row->name,
                                             row->type == GT_ROW_MEMORY ? "on" : "of", place,
                                             peak ? " at its peak" : ""),
                          .subtitle = gt_format("At %s", gt_exact_time(time_ns).text),
                          .part = row->part};
    free(place);
    for (size_t i = 0; i < row->tracks.count; i++) {
        const gt_track *track = row->tracks.items[i];
        if (!gt_track_is_counter(track->type))
            continue;
        int64_t value = gt_track_value(track, own_ns);
        char *text = value != GT_NONE ? gt_label_text(row->part->trace, track->type, value)
                                      : gt_strdup("none yet");
        gt_details_fact(&details, gt_track_kinds[track->type].name, "%s", text);
        free(text);
    }
    return details;
}

/* The stack under which the owner holds most. */
static int64_t main_stack(const gt_space *space, const gt_owner *owner)
{
    int64_t stack = 0, most = 0;
    for (size_t i = 0; i < space->stacks.count; i++) {
        const gt_owner_stack *source = space->stacks.items[i];
        if (source->owner == owner && source->held.now.bytes > most) {
            most = source->held.now.bytes;
            stack = source->stack;
        }
    }
    return stack;
}

static void add_space(gt_details *details, const gt_space *space, const char *layer)
{
    gt_shares shares = gt_space_shares(space, GT_NOW);
    int64_t total = 0, rest = 0;
    for (size_t i = 0; i < shares.count; i++) {
        total += shares.items[i].amount.bytes;
        rest += i < MOST_OWNERS ? 0 : shares.items[i].amount.bytes;
    }
    for (size_t i = 0; i < shares.count && i <= MOST_OWNERS; i++) {
        const gt_share *share = &shares.items[i];
        bool named = i < MOST_OWNERS;
        int64_t bytes = named ? share->amount.bytes : rest;
        char *label = named ? gt_share_label(share)
                            : gt_format("%s more owners", GT_NUMBER((int64_t)(shares.count - i)));
        gt_entry entry = {gt_strdup(GT_BYTES(bytes)),
                          layer ? gt_shown_format("%s: %s", layer, label) : gt_shown(label),
                          (double)bytes / (double)gt_max(1, total),
                          named && share->role != GT_OWNS_UNUSED ? main_stack(space, share->owner)
                                                                 : 0,
                          {0}};
        gt_vector_push(&details->entries, entry);
        free(label);
    }
    gt_vector_free(&shares);
}

static void add_spaces(gt_details *details, const gt_live *live, int64_t device)
{
    for (size_t i = 0; i < live->spaces.count; i++) {
        const gt_space *space = live->spaces.items[i];
        if (space->kind == GT_SPACE_DEVICE && space->place == device)
            add_space(details, space, NULL);
        else if (space->kind == GT_SPACE_PINNED && device == 0)
            add_space(details, space, "pinned");
        else if (space->kind == GT_SPACE_MANAGED && device == 0)
            add_space(details, space, "managed");
    }
    for (size_t i = 0; i < live->spaces.count; i++) {
        const gt_space *space = live->spaces.items[i];
        const gt_pool_row *pool = gt_trace_pool(live->trace, space->place);
        if (space->kind != GT_SPACE_POOL || pool->device != device)
            continue;
        char *label = gt_pool_label(pool), *layer = gt_format("in %s", label);
        add_space(details, space, layer);
        free(layer);
        free(label);
    }
}

bool gt_details_add_owners(gt_details *details, const char *path, const gt_options *options,
                           int64_t device, int64_t time_ns, const gt_progress *progress,
                           gt_error *error)
{
    gt_trace *trace = gt_trace_open(path, error);
    if (trace == NULL)
        return false;
    gt_sites *sites = gt_sites_new(trace, options);
    gt_live *live = gt_live_at(trace, sites, time_ns, progress, error);
    if (live) {
        add_spaces(details, live, device);
        details->heading = trace->processes.count > 1 ? "Owners, in all processes" : "Owners";
    }
    if (live && details->entries.count == 0)
        gt_details_say(details, gt_trace_recorded(trace, "allocations")
                                    ? "Nothing is allocated through CUDA at this moment."
                                    : "Allocations are not recorded in this trace.");
    bool done = live != NULL;
    gt_live_free(live);
    gt_sites_free(sites);
    gt_trace_close(trace);
    return done;
}
