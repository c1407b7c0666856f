#include "collector/record/python/frame_chain.h"

enum {
    PAGE_BYTES = 4096,
    MAX_LINKS = 8192,     /* also ends a walk that goes in circles */
    STATE_SUSPENDED = -1, /* of a frame in 3.10 */
    STATE_RETURNED = 1,
};

gt_chain_reader gt_chain_reader_make(pid_t pid, const gt_python_layout *layout)
{
    gt_snapshot empty = {.pid = pid, .block_size = PAGE_BYTES};
    return (gt_chain_reader){.layout = layout, .first = empty, .second = empty};
}

void gt_chain_reader_free(gt_chain_reader *reader)
{
    gt_snapshot_free(&reader->first);
    gt_snapshot_free(&reader->second);
    gt_vector_free(&reader->other);
    gt_vector_free(&reader->cframes);
}

static uint64_t top_frame(const gt_python_layout *layout, gt_snapshot *memory, uint64_t state)
{
    if (layout->thread.frame >= 0)
        return gt_snapshot_pointer(memory, state, layout->thread.frame);
    uint64_t cframe = gt_snapshot_pointer(memory, state, layout->thread.cframe);
    return gt_snapshot_pointer(memory, cframe, layout->cframe.frame);
}

/* 0 where the version has no such member. */
static uint64_t optional(gt_snapshot *memory, uint64_t object, int offset, size_t size)
{
    return offset < 0 ? 0 : gt_snapshot_number(memory, object, offset, size);
}

static gt_frame_link read_link(const gt_python_layout *layout, gt_snapshot *memory, uint64_t frame)
{
    gt_frame_link link = {.address = frame};
    link.code = gt_snapshot_pointer(memory, frame, layout->frame.code) &
                ~(uint64_t)GT_PYTHON_REFERENCE_TAGS;
    link.position = gt_snapshot_number(memory, frame, layout->frame.position,
                                       layout->code.bytecode < 0 ? 4 : 8);
    link.copy = (uint32_t)optional(memory, frame, layout->frame.copy, 4);
    link.is_entry = layout->version == 310 || optional(memory, frame, layout->frame.is_entry, 1);
    int8_t state = (int8_t)optional(memory, frame, layout->frame.state, 1);
    link.has_left = state == STATE_SUSPENDED || state == STATE_RETURNED;
    link.is_on_top = (int32_t)optional(memory, frame, layout->frame.stack_top, 4) < 0;
    return link;
}

/* A generator that has yielded has no caller either, but is not where a thread began. */
static bool is_root(const gt_python_layout *layout, gt_snapshot *memory, uint64_t frame)
{
    if (layout->frame.owner < 0)
        return true; /* `has_left` tells */
    uint64_t owner = gt_snapshot_number(memory, frame, layout->frame.owner, 1);
    if (layout->frame.is_entry >= 0)
        return owner != GT_PYTHON_OWNED_BY_GENERATOR &&
               gt_snapshot_number(memory, frame, layout->frame.is_entry, 1);
    return owner >= GT_PYTHON_OWNED_BY_C_STACK;
}

static void reverse(gt_frame_chain *chain)
{
    for (size_t low = 0, high = chain->count; low + 1 < high; low++, high--) {
        gt_frame_link link = chain->items[low];
        chain->items[low] = chain->items[high - 1];
        chain->items[high - 1] = link;
    }
}

static bool walk(const gt_python_layout *layout, gt_snapshot *memory, uint64_t state,
                 gt_frame_chain *chain)
{
    chain->count = 0;
    uint64_t last = 0;
    size_t anchored = 0, steps = 0;
    for (uint64_t frame = top_frame(layout, memory, state); frame;
         frame = gt_snapshot_pointer(memory, frame, layout->frame.caller)) {
        if (++steps > MAX_LINKS || frame == last)
            return false;
        last = frame;
        if (optional(memory, frame, layout->frame.owner, 1) < GT_PYTHON_OWNED_BY_C_STACK) {
            gt_vector_push(chain, read_link(layout, memory, frame));
            continue;
        }
        for (; anchored < chain->count; anchored++) {
            chain->items[anchored].anchor = frame;
            chain->items[anchored].is_entry = anchored + 1 == chain->count;
        }
    }
    reverse(chain);
    return (!last || is_root(layout, memory, last)) && !memory->has_failed;
}

/* Before 3.12, the anchors are the cframes. They are matched from the outside, where neither list
 * changes. The last one is the thread state's own, and evaluates nothing. */
static void anchor_to_cframes(gt_chain_reader *reader, uint64_t state, gt_frame_chain *chain)
{
    const gt_python_layout *layout = reader->layout;
    gt_remote_blocks *cframes = &reader->cframes;
    cframes->count = 0;
    uint64_t cframe = gt_snapshot_pointer(&reader->first, state, layout->thread.cframe);
    for (; cframe && cframes->count < MAX_LINKS;
         cframe = gt_snapshot_pointer(&reader->first, cframe, layout->cframe.previous))
        gt_vector_push(cframes, cframe);
    if (cframe || reader->first.has_failed)
        return;
    size_t entries = 1;
    for (size_t i = 0; i < chain->count; i++) {
        entries += chain->items[i].is_entry;
        if (entries <= cframes->count)
            chain->items[i].anchor = cframes->items[cframes->count - entries];
    }
}

/* The memory of a call that has ended still looks like a frame. */
static bool is_live(const gt_frame_chain *chain, size_t index)
{
    const gt_frame_link *link = &chain->items[index];
    return !link->has_left && (!index || link->is_entry || !link[-1].is_on_top);
}

/* A frame that has moved on is still live, but its callees are not known to be. */
static bool keep_agreed(gt_chain_reader *reader, uint64_t state, gt_frame_chain *chain)
{
    const gt_frame_chain *other = &reader->other;
    if (!walk(reader->layout, &reader->second, state, &reader->other))
        return false;
    size_t agreed = 0;
    for (bool has_moved = false; !has_moved && agreed < chain->count && agreed < other->count;) {
        const gt_frame_link *a = &chain->items[agreed], *b = &other->items[agreed];
        if (a->address != b->address || a->code != b->code || !is_live(chain, agreed) ||
            !is_live(other, agreed))
            break;
        has_moved = a->position != b->position;
        agreed++;
    }
    if (!agreed && (chain->count || other->count))
        return false;
    chain->count = agreed;
    return true;
}

bool gt_frame_chain_read(gt_chain_reader *reader, uint64_t state, gt_remote_blocks *pages,
                         gt_frame_chain *chain)
{
    gt_snapshot_take_twice(&reader->first, &reader->second, pages);
    if (!walk(reader->layout, &reader->first, state, chain))
        return false;
    /* A frame that was copied late may have ended by then, which only a later copy shows. */
    if (reader->first.has_missed)
        gt_snapshot_take(&reader->second, &reader->first.used);
    bool holds = keep_agreed(reader, state, chain);
    if (holds && chain->count && reader->layout->cframe.previous >= 0)
        anchor_to_cframes(reader, state, chain);
    gt_snapshot_note_used(&reader->first, pages);
    return holds;
}

bool gt_frame_chain_confirm(gt_chain_reader *reader, uint64_t state, const gt_remote_blocks *pages,
                            gt_frame_chain *chain)
{
    gt_snapshot_take(&reader->second, pages);
    return keep_agreed(reader, state, chain);
}
