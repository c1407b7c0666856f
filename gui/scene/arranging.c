/* The user's own arrangement of the rows: pinned, hidden and reordered. */
#include <inttypes.h>
#include <string.h>

#include "common/alloc.h"
#include "gui/scene/layout.h"

gt_row *gt_layout_named(const gt_layout *layout, gt_row *row)
{
    return row && row->name == NULL ? gt_layout_parent(layout, row) : row;
}

void gt_layout_pin(gt_layout *layout, gt_row *row, bool pinned)
{
    for (gt_row *under = row; under <= gt_layout_last_under(layout, row); under++)
        under->pinned = false;
    row->pinned = pinned;
    gt_layout_arrange(layout);
}

void gt_layout_hide(gt_layout *layout, gt_row *row, bool hidden)
{
    row->hidden = hidden;
    gt_layout_pin(layout, row, false);
}

/* A row and those under it lie together in the order. */
static size_t place_of(const gt_layout *layout, const gt_row *row)
{
    size_t at = 0;
    while (&layout->rows.items[layout->order.items[at]] != row)
        at++;
    return at;
}

static size_t size_of(const gt_layout *layout, const gt_row *row)
{
    return (size_t)(gt_layout_last_under(layout, row) - row) + 1;
}

gt_row *gt_layout_sibling(const gt_layout *layout, const gt_row *row, int direction)
{
    size_t at = place_of(layout, row);
    while (direction > 0 ? ++at < layout->order.count : at-- > 0) {
        gt_row *other = &layout->rows.items[layout->order.items[at]];
        if (other->depth < row->depth)
            break;
        if (other->depth == row->depth && other->height && other->on_top == row->on_top)
            return other;
    }
    return NULL;
}

gt_row *gt_layout_sibling_over(const gt_layout *layout, const gt_row *row, gt_row *other)
{
    while (other && other->depth > row->depth)
        other = gt_layout_parent(layout, other);
    return other && other != row && other->depth == row->depth && other->on_top == row->on_top &&
                   gt_layout_parent(layout, other) == gt_layout_parent(layout, row)
               ? other
               : NULL;
}

void gt_layout_move(gt_layout *layout, const gt_row *row, const gt_row *sibling)
{
    size_t *order = layout->order.items, size = size_of(layout, row);
    size_t from = place_of(layout, row), other = place_of(layout, sibling);
    size_t to = other < from ? other : other + size_of(layout, sibling) - size;
    size_t *moved = gt_alloc(size, sizeof *moved);
    memcpy(moved, order + from, size * sizeof *order);
    if (to < from)
        memmove(order + to + size, order + to, (from - to) * sizeof *order);
    else
        memmove(order + from, order + from + size, (to - from) * sizeof *order);
    memcpy(order + to, moved, size * sizeof *order);
    free(moved);
    layout->raised = row->depth ? layout->raised : NULL;
    gt_layout_arrange(layout);
}

bool gt_layout_is_changed(const gt_layout *layout)
{
    for (size_t i = 0; i < layout->rows.count; i++)
        if (layout->rows.items[i].pinned || layout->rows.items[i].hidden ||
            layout->order.items[i] != i)
            return true;
    return false;
}

void gt_layout_reset(gt_layout *layout)
{
    for (size_t i = 0; i < layout->rows.count; i++) {
        layout->rows.items[i].pinned = layout->rows.items[i].hidden = false;
        layout->order.items[i] = i;
    }
    layout->raised = NULL;
    gt_layout_arrange(layout);
}

char *gt_layout_title(const gt_layout *layout, const gt_row *row)
{
    bool several = false;
    for (size_t i = 0; i < layout->rows.count; i++) {
        const gt_row *other = &layout->rows.items[i];
        several |= other->part != row->part || (other->process && other->process != row->process);
    }
    const gt_process_row *process = gt_trace_process(row->part->trace, row->process);
    int64_t rank = gt_or(process->rank, gt_trace_meta_number(row->part->trace, "rank"));
    if (!several || row->depth == 0 || row->party || (rank == GT_NONE && process->pid == GT_NONE))
        return gt_strdup(row->name);
    return gt_format("%s %" PRId64 ": %s", rank == GT_NONE ? "pid" : "rank",
                     gt_or(rank, process->pid), row->name);
}
