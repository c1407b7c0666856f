/* Builds the charts of memory by owner (analyzer/timeline/owner_chart.h). Which owners get a band
 * is known only at the end, so every change is logged to a temporary file and then read back. */
#include "analyzer/passes/memory/memory.h"
#include "analyzer/timeline/builder.h"
#include "analyzer/timeline/owner_chart.h"
#include "common/alloc.h"
#include "common/record_file.h"
#include "common/units.h"

enum {
    LOG_MEMORY_BYTES = 4 << 20,
    MOST_GROWING = GT_MOST_NAMED_BANDS / 2,
    LEAST_PART = 200, /* of the largest owner: a smaller one gets a band only if it grows */
    NO_BAND = -1,
};

typedef struct {
    int64_t since_ns; /* the change before */
    int64_t owner, bytes;
} logged_change;

typedef struct {
    gt_track_group group;
    size_t count;
    gt_memory_band_row rows[GT_MOST_BANDS];
    int64_t bytes[GT_MOST_BANDS];
    int64_t allocated_bytes; /* the space's level, which the unused band reaches up to */
} band_stack;

typedef struct {
    const gt_owner *owner;
    int64_t bytes, changes;
    gt_amount most;
    int64_t stack, stack_bytes, process;
    band_stack *chart;
    int band;
} owner_history;

typedef struct {
    gt_memory *memory;
    gt_record_file *log;
    int64_t logged_ns, reached_ns;
    GT_VECTOR(owner_history) owners;
    gt_map positions; /* in `owners` */
} change_log;

static void *begin(gt_memory *memory)
{
    change_log *h = GT_NEW(change_log);
    h->memory = memory;
    h->log = gt_record_file_new(LOG_MEMORY_BYTES);
    h->positions = GT_MAP(size_t);
    return h;
}

static owner_history *history_of(change_log *h, const gt_owner *owner)
{
    bool added;
    size_t *position = gt_map_put(&h->positions, (intptr_t)owner, 0, &added);
    if (added) {
        *position = h->owners.count;
        gt_vector_push(&h->owners, (owner_history){.owner = owner, .band = NO_BAND});
    }
    return &h->owners.items[*position];
}

static void log_change(change_log *h, const gt_owner_stack *source, int64_t time_ns)
{
    owner_history *known = history_of(h, source->owner);
    const gt_amount *now = &source->owner->held.now;
    if (now->bytes == known->bytes)
        return;
    time_ns = gt_max(-GT_TIME_LIMIT, gt_min(time_ns, GT_TIME_LIMIT));
    logged_change change = {time_ns - h->logged_ns, known - h->owners.items,
                            now->bytes - known->bytes};
    gt_record_file_put(h->log, &change, sizeof change);
    h->logged_ns = time_ns;
    known->bytes = now->bytes;
    known->changes++;
    if (now->bytes > known->most.bytes)
        known->most = *now;
    if (source->held.now.bytes > known->stack_bytes) {
        known->stack_bytes = source->held.now.bytes;
        known->stack = source->stack;
        known->process = source->process;
    }
}

/* What a pool handed out before the trace began changes without a block. */
static void reach(void *state, int64_t time_ns)
{
    change_log *h = state;
    const gt_live *live = h->memory->live;
    for (size_t id = 0; live->imported && id <= live->trace->pools.count; id++)
        if (live->pools[id].earlier)
            log_change(h, live->pools[id].earlier, h->reached_ns);
    h->reached_ns = time_ns;
}

static void on_block(void *state, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    (void)change;
    log_change(state, block->source, time_ns);
}

static int largest_first(const void *left, const void *right)
{
    const owner_history *a = *(owner_history *const *)left, *b = *(owner_history *const *)right;
    int order = gt_compare(b->most.bytes, a->most.bytes);
    return order ? order : gt_compare(a->owner->number, b->owner->number);
}

static int growing_first(const void *left, const void *right)
{
    const owner_history *a = *(owner_history *const *)left, *b = *(owner_history *const *)right;
    int order = gt_compare(b->owner->piled_bytes, a->owner->piled_bytes);
    return order ? order : largest_first(left, right);
}

/* Growth then rises from the baseline, and busy owners move few edges. */
static int from_the_bottom(const void *left, const void *right)
{
    const owner_history *a = *(owner_history *const *)left, *b = *(owner_history *const *)right;
    int order = gt_compare(b->owner->piled_bytes, a->owner->piled_bytes);
    order = order ? order : gt_compare(a->changes, b->changes);
    return order ? order : largest_first(left, right);
}

typedef GT_VECTOR(owner_history *) owner_list;

/* Moves the owners that get a band to the front, in the bands' order, and returns their number. */
static size_t pick_named(owner_list *owners)
{
    size_t growing = 0;
    gt_vector_sort(owners, growing_first);
    while (growing < MOST_GROWING && growing < owners->count &&
           owners->items[growing]->owner->piled_bytes > 0)
        growing++;
    qsort(owners->items + growing, owners->count - growing, sizeof(owner_history *), largest_first);
    size_t named = growing;
    while (named < GT_MOST_NAMED_BANDS && named < owners->count &&
           owners->items[named]->most.bytes >= owners->items[growing]->most.bytes / LEAST_PART)
        named++;
    qsort(owners->items, named, sizeof(owner_history *), from_the_bottom);
    return named;
}

static const char *kept(const change_log *h, char *text)
{
    const char *copy = gt_findings_keep(h->memory->run->findings, "%s", text);
    free(text);
    return copy;
}

static const char *title_of(const change_log *h, const gt_space *space)
{
    if (space->kind == GT_SPACE_POOL)
        return kept(h, gt_pool_label(gt_trace_pool(h->memory->trace, space->place)));
    if (space->kind != GT_SPACE_DEVICE)
        return space->kind == GT_SPACE_PINNED ? "pinned memory" : "managed memory";
    int64_t ordinal = gt_memory_ordinal(h->memory, space->place);
    return ordinal == GT_NONE ? "the GPU" : kept(h, gt_format("GPU %s", GT_NUMBER(ordinal)));
}

static gt_memory_band_row *add_band(band_stack *chart, gt_band_kind kind, const char *name,
                                    const char *label)
{
    gt_memory_band_row *row = &chart->rows[chart->count++];
    *row = gt_memory_band_blank;
    row->kind = kind;
    row->name = name;
    row->label = label;
    return row;
}

static void add_owner_band(const change_log *h, band_stack *chart, const owner_history *known)
{
    const gt_owner *owner = known->owner;
    const char *name = owner->site == &gt_live_earlier ? "before the trace"
                       : owner->library                ? owner->library
                                                       : kept(h, gt_owner_place(owner->site));
    gt_memory_band_row *row =
        add_band(chart, GT_BAND_OWNER, name,
                 kept(h, gt_share_label(&(gt_share){owner, owner->role, known->most})));
    row->stack = known->stack;
    row->grows = owner->piled_bytes > 0;
}

static void plan_bands(change_log *h, band_stack *chart, const gt_space *space, owner_list *owners,
                       const gt_share *unused)
{
    size_t named = pick_named(owners);
    for (size_t i = 0; i < owners->count; i++) {
        owners->items[i]->band = (int)gt_min((int64_t)i, (int64_t)named);
        if (i < named)
            add_owner_band(h, chart, owners->items[i]);
    }
    int64_t others = (int64_t)(owners->count - named);
    const char *rest = kept(h, gt_format("%s other%s", GT_NUMBER(others), GT_PLURAL(others)));
    if (others)
        add_band(chart, GT_BAND_OTHERS, rest,
                 kept(h, gt_format("%s other owner%s", GT_NUMBER(others), GT_PLURAL(others))));
    if (unused)
        add_band(chart, GT_BAND_UNUSED, "unused", kept(h, gt_share_label(unused)));
    const gt_trace *trace = h->memory->trace;
    int64_t device =
        space->kind == GT_SPACE_POOL ? gt_trace_pool(trace, space->place)->device : space->place;
    chart->group =
        (gt_track_group){GT_TRACK_BAND, gt_trace_process(trace, owners->items[0]->process)->id,
                         gt_trace_device(trace, device)->id, 0};
}

static void plan_chart(change_log *h, band_stack *chart, const gt_space *space)
{
    gt_shares shares = gt_space_all_shares(space);
    owner_list owners = {0};
    const gt_share *unused = NULL;
    /* All are listed first, since listing one moves the others. */
    for (size_t i = 0; i < space->owners.count; i++)
        history_of(h, space->owners.items[i])->chart = chart;
    for (size_t i = 0; i < shares.count; i++) {
        owner_history *known = history_of(h, shares.items[i].owner);
        if (shares.items[i].role == GT_OWNS_UNUSED) {
            unused = unused ? unused : &shares.items[i];
        } else if (known->most.bytes > 0) {
            gt_vector_push(&owners, known);
        }
    }
    if (owners.count)
        plan_bands(h, chart, space, &owners, unused);
    const char *title = title_of(h, space);
    for (size_t i = 0; i < chart->count; i++) {
        chart->rows[i].memory = gt_memory_space_name(space->kind);
        chart->rows[i].title = title;
    }
    gt_vector_free(&owners);
    gt_vector_free(&shares);
}

static void draw_edges(gt_builder *builder, band_stack *chart, size_t first, int64_t time_ns)
{
    int64_t edge = 0;
    for (size_t i = 0; i < chart->count; i++) {
        gt_memory_band_row *row = &chart->rows[i];
        if (row->kind == GT_BAND_UNUSED)
            chart->bytes[i] = gt_max(0, chart->allocated_bytes - edge);
        edge += chart->bytes[i];
        row->most_bytes = gt_max(row->most_bytes, chart->bytes[i]);
        chart->group.owner = row->id;
        if (i >= first)
            gt_builder_sample(builder, chart->group, time_ns, edge);
    }
}

static void read_back(change_log *h)
{
    gt_builder *builder = gt_builder_new(h->memory->run->out);
    int64_t time_ns = 0;
    gt_record_file_rewind(h->log);
    for (logged_change change; gt_record_file_get(h->log, &change, sizeof change);) {
        const owner_history *known = &h->owners.items[change.owner];
        band_stack *chart = known->chart;
        time_ns += change.since_ns;
        if (known->owner->role != GT_OWNS_TENSORS)
            chart->allocated_bytes += change.bytes;
        if (known->band != NO_BAND)
            chart->bytes[known->band] += change.bytes;
        draw_edges(builder, chart, known->band == NO_BAND ? chart->count - 1 : (size_t)known->band,
                   time_ns);
    }
    gt_builder_finish(builder);
    gt_builder_free(builder);
    gt_error error;
    if (!gt_record_file_check(h->log, &error))
        gt_run_fail(h->memory->run, &error);
}

static void finish(void *state)
{
    change_log *h = state;
    const gt_live *live = h->memory->live;
    band_stack *charts = gt_alloc(live->spaces.count + 1, sizeof *charts);
    int64_t id = 0;
    for (size_t c = 0; c < live->spaces.count; c++) {
        plan_chart(h, &charts[c], live->spaces.items[c]);
        for (size_t i = 0; i < charts[c].count; i++) {
            charts[c].rows[i].id = ++id;
            charts[c].rows[i].chart = charts[c].rows[0].id;
        }
    }
    read_back(h);
    for (size_t c = 0; c < live->spaces.count; c++)
        for (size_t i = 0; i < charts[c].count; i++)
            gt_inserter_add(h->memory->run->out, &gt_memory_band_table, &charts[c].rows[i]);
    free(charts);
}

static void free_history(void *state)
{
    change_log *h = state;
    gt_record_file_free(h->log);
    gt_vector_free(&h->owners);
    gt_map_free(&h->positions);
    free(h);
}

const gt_memory_part gt_memory_history = {
    .begin = begin, .reach = reach, .block = on_block, .finish = finish, .free = free_history};
