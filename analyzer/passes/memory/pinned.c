/* `padding` in a framework's pool of pinned memory, which rounds each request up to a power of two.
 * The requests are not recorded, but the copies are: a copy that is over half of a segment's size
 * shows how much of such segments is used. */
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    SIZE_CLASSES = 64,
    LEAST_LOST_BYTES = 64 << 20,
};

/* One process's segments of one power of two. */
typedef struct {
    const gt_owner_stack *source;
    int64_t live, most, most_ns;
    int64_t largest_copy;
} pinned_class;

typedef struct {
    gt_memory *memory;
    pinned_class (*processes)[SIZE_CLASSES];
} pinned_search;

static void *begin(gt_memory *memory)
{
    if (memory->run->options->range)
        return NULL;
    pinned_search *state = GT_NEW(pinned_search);
    state->memory = memory;
    state->processes = gt_alloc(memory->trace->processes.count + 1, sizeof *state->processes);
    return state;
}

static pinned_class *class_of(const pinned_search *state, int64_t process, int64_t bytes)
{
    int power = 0;
    while (INT64_C(1) << power < gt_live_size(bytes))
        power++;
    return &state->processes[gt_known_id(&state->memory->trace->processes, process)][power];
}

static void on_call(void *context, const gt_call *call)
{
    if (call->source != GT_MEMORY_PINNED && call->target != GT_MEMORY_PINNED)
        return;
    gt_role role = call->type->role;
    if (role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC) {
        pinned_class *class = class_of(context, call->process, call->row->bytes);
        class->largest_copy = gt_max(class->largest_copy, gt_live_size(call->row->bytes));
    }
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    const gt_owner *owner = block->source->owner;
    int64_t bytes = block->amount.bytes;
    if (owner->space->kind != GT_SPACE_PINNED || owner->role != GT_OWNS_SEGMENTS ||
        !owner->framework->pool.pins_powers_of_two || (bytes & (bytes - 1)) != 0)
        return;
    pinned_class *class = class_of(context, block->source->process, bytes);
    class->live += change == GT_BLOCK_MADE ? 1 : -1;
    if (class->live > class->most) {
        class->most = class->live;
        class->most_ns = time_ns;
        class->source = block->source;
    }
}

static void report(const gt_memory *memory, const pinned_class *class, int64_t size)
{
    int64_t each = size - class->largest_copy;
    if (!class->most || !class->largest_copy || each < size / 5 ||
        each * class->most < LEAST_LOST_BYTES)
        return;
    const gt_owner_stack *source = class->source;
    gt_finding *finding = gt_memory_finding(memory, GT_KIND_PADDING, source->owner);
    int64_t counted = finding->row.count;
    gt_finding_occurs(finding, class->most_ns, each * class->most, source->stack, source->process);
    finding->row.count = counted + class->most;
    finding->row.bytes = gt_sum(finding->row.bytes, each * class->most);
    if (source->process == finding->row.process || !counted)
        gt_finding_say(finding,
                       "It pinned %s segment%s of %s, and no copy used more than %s of one: %s of "
                       "host memory lost.",
                       GT_NUMBER(class->most), GT_PLURAL(class->most), GT_BYTES(size),
                       GT_BYTES(class->largest_copy), GT_BYTES(each * class->most));
    finding->row.title =
        gt_findings_keep(memory->run->findings, "%s rounds pinned memory up to a power of two",
                         source->owner->framework->name);
    finding->row.fix =
        gt_framework_fix(source->owner->framework, "padding/pinned", finding->row.fix);
}

static void finish(void *context)
{
    const pinned_search *state = context;
    for (size_t process = 0; process <= state->memory->trace->processes.count; process++)
        for (int power = SIZE_CLASSES - 2; power >= 0; power--)
            report(state->memory, &state->processes[process][power], INT64_C(1) << power);
}

static void free_part(void *context)
{
    pinned_search *state = context;
    free(state->processes);
    free(state);
}

const gt_memory_part gt_memory_pinned = {
    .begin = begin, .call = on_call, .block = on_block, .finish = finish, .free = free_part};
