#include "collector/inject/ranges.h"

#include "collector/inject/thread.h"
#include "collector/inject/window.h"

/* The low bits of a range's id say what its end must do. */
enum {
    IS_RECORDED = 1,
    OPENS_WINDOW = 2,
    FLAG_BITS = 2
};

static _Atomic uint64_t last_range;

static void write_range(struct gt_wire_range *range, const char *name)
{
    struct gt_thread *thread = gt_thread_entered();
    if (!thread)
        return;
    range->thread = thread->id;
    range->time_ns = gt_inject_now();
    gt_spool_write(&thread->writer, GT_WIRE_RANGE, range, sizeof *range, name);
}

uint64_t gt_range_begin(uint32_t domain, const char *name, bool nested, uint32_t stack)
{
    name = name ? name : "";
    uint64_t id = ++last_range << FLAG_BITS;
    if (gt_window_wants_range(name)) {
        id |= OPENS_WINDOW;
        gt_window_range(true);
    }
    if (gt_window_is_open()) {
        id |= IS_RECORDED;
        struct gt_wire_range range = {.id = id,
                                      .domain = domain,
                                      .stack = stack,
                                      .event = GT_WIRE_RANGE_BEGIN,
                                      .nested = nested};
        write_range(&range, name);
    }
    return id;
}

void gt_range_end(uint64_t range, bool nested)
{
    if (range & IS_RECORDED)
        write_range(
            &(struct gt_wire_range){.id = range, .event = GT_WIRE_RANGE_END, .nested = nested}, "");
    if (range & OPENS_WINDOW)
        gt_window_range(false);
}

void gt_range_mark(uint32_t domain, const char *name, uint32_t stack)
{
    if (gt_window_is_open())
        write_range(
            &(struct gt_wire_range){.domain = domain, .stack = stack, .event = GT_WIRE_MARK},
            name ? name : "");
}
