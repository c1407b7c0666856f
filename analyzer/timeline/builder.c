#include "analyzer/timeline/builder.h"

#include "analyzer/cuda/call.h"
#include "analyzer/timeline/mark.h"
#include "common/alloc.h"

enum {
    /* Producers that round their times make neighbours on a stream overlap by this much. */
    OP_OVERLAP_NS = 2000,
};

typedef struct {
    gt_marks totals;   /* of every page at this height; labelled with the page's id */
    gt_bytes unfolded; /* the packed pages that have no parent yet */
    size_t ends[GT_PAGE_FANOUT], unfolded_count;
} tier;

typedef struct track {
    gt_track_row row;
    gt_mark last;
    gt_marks leaf;
    GT_VECTOR(tier) tiers;
    gt_map labels; /* the total of the events that have each */
    struct track *below;
} track;

struct gt_builder {
    gt_inserter *out;
    gt_map by_key;
    GT_VECTOR(track *) tracks;
    gt_marks scratch;
    GT_VECTOR(const gt_gpu_op_row *) ops;
};

gt_builder *gt_builder_new(gt_inserter *out)
{
    gt_builder *builder = GT_NEW(gt_builder);
    builder->out = out;
    builder->by_key = GT_MAP(track *);
    return builder;
}

static void free_pages(track *t)
{
    for (size_t height = 0; height < t->tiers.count; height++) {
        gt_vector_free(&t->tiers.items[height].totals);
        gt_vector_free(&t->tiers.items[height].unfolded);
    }
    gt_vector_free(&t->tiers);
    gt_vector_free(&t->leaf);
    gt_map_free(&t->labels);
}

void gt_builder_free(gt_builder *builder)
{
    for (size_t i = 0; i < builder->tracks.count; i++) {
        free_pages(builder->tracks.items[i]);
        free(builder->tracks.items[i]);
    }
    gt_vector_free(&builder->tracks);
    gt_vector_free(&builder->scratch);
    gt_vector_free(&builder->ops);
    gt_map_free(&builder->by_key);
    free(builder);
}

static track *track_at(gt_builder *builder, gt_track_group group, int64_t level)
{
    uint64_t whose =
        (uint64_t)group.owner ^ (uint64_t)group.process << 28 ^ (uint64_t)group.device << 50;
    track **slot = gt_map_put(&builder->by_key, (level & UINT32_MAX) * GT_TRACK_TYPES + group.type,
                              (int64_t)whose, NULL);
    if (*slot == NULL) {
        track *t = *slot = GT_NEW(track);
        t->row = (gt_track_row){.type = group.type,
                                .process = group.process,
                                .device = group.device,
                                .owner = group.owner,
                                .level = level};
        t->last = (gt_mark){-GT_TIME_LIMIT, -GT_TIME_LIMIT, .label = GT_NONE};
        t->labels = GT_MAP(gt_mark);
        gt_vector_push(&builder->tracks, t);
    }
    return *slot;
}

static gt_packing packing_at(const track *t, size_t height)
{
    return height                             ? GT_PACK_FOLDED
           : gt_track_is_counter(t->row.type) ? GT_PACK_SAMPLES
                                              : GT_PACK_SPANS;
}

static void write_page(gt_builder *builder, track *t, size_t height, const gt_marks *marks)
{
    if (height == t->tiers.count)
        gt_vector_push(&t->tiers, (tier){0});
    tier *at = &t->tiers.items[height];
    size_t from = at->unfolded.count;
    gt_marks_pack(marks->items, marks->count, packing_at(t, height), &at->unfolded);
    at->ends[at->unfolded_count++] = at->unfolded.count;
    gt_track_page_row row = {0, {at->unfolded.items + from, at->unfolded.count - from}};
    gt_mark total = gt_marks_total(marks->items, marks->count, gt_track_is_counter(t->row.type));
    total.label = gt_inserter_add(builder->out, &gt_track_page_table, &row);
    gt_vector_push(&at->totals, total);
}

static void write_parent(gt_builder *builder, track *t, size_t height)
{
    tier *at = &t->tiers.items[height];
    builder->scratch.count = 0;
    for (size_t i = 0, from = 0; i < at->unfolded_count; from = at->ends[i++])
        gt_marks_unpack((gt_blob){at->unfolded.items + from, at->ends[i] - from},
                        packing_at(t, height), &builder->scratch);
    at->unfolded.count = at->unfolded_count = 0;
    gt_marks_fold(&builder->scratch, gt_track_is_counter(t->row.type));
    write_page(builder, t, height + 1, &builder->scratch);
}

static void write_leaf(gt_builder *builder, track *t)
{
    write_page(builder, t, 0, &t->leaf);
    t->leaf.count = 0;
    for (size_t height = 0; t->tiers.items[height].unfolded_count == GT_PAGE_FANOUT; height++)
        write_parent(builder, t, height);
}

static void append(gt_builder *builder, track *t, gt_mark mark)
{
    t->last = mark;
    gt_vector_push(&t->leaf, mark);
    if (t->leaf.count == GT_PAGE_EVENTS)
        write_leaf(builder, t);
}

static bool fits(const track *t, int64_t start_ns, int64_t end_ns)
{
    return start_ns >= t->last.end_ns ||
           (t->row.type == GT_TRACK_OPS && start_ns >= t->last.end_ns - OP_OVERLAP_NS &&
            start_ns >= t->last.start_ns && end_ns >= t->last.end_ns);
}

static void append_span(gt_builder *builder, track *t, int64_t start_ns, int64_t end_ns,
                        int64_t label)
{
    if (!fits(t, start_ns, end_ns))
        start_ns = t->last.end_ns;
    end_ns = gt_max(start_ns, gt_min(end_ns, GT_TIME_LIMIT));
    gt_mark *named = gt_map_put(&t->labels, label, 0, NULL);
    *named = (gt_mark){named->count ? named->start_ns : start_ns, end_ns, named->count + 1,
                       gt_min(named->amount + end_ns - start_ns, GT_TIME_LIMIT), label};
    append(builder, t, (gt_mark){start_ns, end_ns, 1, end_ns - start_ns, label});
}

void gt_builder_span(gt_builder *builder, gt_track_group group, int64_t level, int64_t start_ns,
                     int64_t end_ns, int64_t label)
{
    track *t = track_at(builder, group, gt_max(0, gt_min(level, GT_MOST_LEVELS - 1)));
    while (!fits(t, start_ns, end_ns) && t->row.level < GT_MOST_LEVELS - 1) {
        if (t->below == NULL)
            t->below = track_at(builder, group, t->row.level + 1);
        t = t->below;
    }
    append_span(builder, t, start_ns, end_ns, label);
}

static int by_start(const void *a, const void *b)
{
    return gt_compare((*(const gt_gpu_op_row *const *)a)->start_ns,
                      (*(const gt_gpu_op_row *const *)b)->start_ns);
}

void gt_builder_ops(gt_builder *builder, const gt_trace *trace, const gt_gpu_op_row *ops,
                    size_t count)
{
    builder->ops.count = 0;
    for (size_t i = 0; i < count; i++)
        if (gt_op_is_timed(&ops[i]))
            gt_vector_push(&builder->ops, &ops[i]);
    gt_vector_sort(&builder->ops, by_start);
    for (size_t i = 0; i < builder->ops.count; i++) {
        const gt_gpu_op_row *op = builder->ops.items[i];
        gt_builder_span(builder, gt_group_of_stream(trace, GT_TRACK_OPS, op->stream), 0,
                        op->start_ns, gt_op_end(op), gt_label_of_op(op));
    }
}

void gt_builder_clipped(gt_builder *builder, gt_track_group group, int64_t level, int64_t start_ns,
                        int64_t end_ns, int64_t label)
{
    append_span(builder, track_at(builder, group, level), start_ns, end_ns, label);
}

void gt_builder_wait(gt_builder *builder, gt_track_group group, int64_t finding, int64_t start_ns,
                     int64_t end_ns)
{
    gt_builder_clipped(builder, group, finding, start_ns, end_ns, finding & UINT32_MAX);
}

void gt_builder_sample(gt_builder *builder, gt_track_group group, int64_t time_ns, int64_t value)
{
    if (value == GT_NONE)
        return;
    track *t = track_at(builder, group, 0);
    time_ns = gt_max(time_ns, t->last.end_ns);
    value = gt_max(0, gt_min(value, GT_TIME_LIMIT));
    if (value != t->last.label)
        append(builder, t, (gt_mark){time_ns, time_ns, 1, value, value});
}

static void finish_track(gt_builder *builder, track *t)
{
    if (t->leaf.count)
        write_leaf(builder, t);
    for (size_t height = 0; t->tiers.items[height].totals.count > 1; height++)
        if (t->tiers.items[height].unfolded_count)
            write_parent(builder, t, height);
    gt_marks *list = &builder->scratch;
    gt_bytes pages = {0}, labels = {0};
    list->count = 0;
    for (size_t height = 0; height < t->tiers.count; height++)
        for (size_t i = 0; i < t->tiers.items[height].totals.count; i++)
            gt_vector_push(list, t->tiers.items[height].totals.items[i]);
    gt_marks_pack(list->items, list->count, GT_PACK_FOLDED, &pages);
    list->count = 0;
    size_t position = 0;
    for (const gt_mark *named; (named = gt_map_next(&t->labels, &position, NULL)) != NULL;)
        gt_vector_push(list, *named);
    gt_marks_pack(list->items, list->count, GT_PACK_FOLDED, &labels);
    t->row.leaves = (int64_t)t->tiers.items[0].totals.count;
    t->row.pages = (gt_blob){pages.items, pages.count};
    t->row.labels = (gt_blob){labels.items, labels.count};
    gt_inserter_add(builder->out, &gt_track_table, &t->row);
    gt_vector_free(&pages);
    gt_vector_free(&labels);
    free_pages(t);
}

void gt_builder_finish(gt_builder *builder)
{
    for (size_t i = 0; i < builder->tracks.count; i++)
        finish_track(builder, builder->tracks.items[i]);
}
