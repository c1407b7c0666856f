/* `leak` for streams, events and graphs that a line keeps making and never destroys. No allocation
 * shows their memory, so their bytes are their share of what the readings put down to such objects.
 */
#include "analyzer/passes/memory/growth_text.h"
#include "common/alloc.h"
#include "common/pattern.h"
#include "common/units.h"

enum {
    FEWEST_TURNS = 16,
    /* A framework keeps stores of its own, and scripts keep events for timing. */
    FEWEST_UNDER_FRAMEWORK = 1000,
    LEAST_BYTES_UNDER_FRAMEWORK = 64 << 20,
};

static const struct object_type {
    const char *makers, *destroyers, *noun, *destroyer;
    bool is_stream;
    bool is_read; /* the collector takes readings around its calls */
} object_types[] = {
    {"cu*StreamCreate*", "cu*StreamDestroy", "stream", "cudaStreamDestroy", true, true},
    {"cu*EventCreate*", "cu*EventDestroy", "event", "cudaEventDestroy", false, false},
    {"cu*GraphInstantiate*", "cu*GraphExecDestroy", "executable graph", "cudaGraphExecDestroy",
     false, true},
    {"cu*GraphCreate|cu*GraphClone|cu*StreamEndCapture", "cu*GraphDestroy", "graph",
     "cudaGraphDestroy", false, false},
};

typedef struct {
    const struct object_type *type; /* NULL for other calls */
    bool makes;
} object_call;

/* One type of object, from one line of one process. */
typedef struct {
    const struct object_type *type;
    const gt_site *site;
    const gt_origin *origin;
    const char *call;
    int64_t process, device, stack, made;
    gt_accumulation objects;
    bool was_reset; /* since its last object was made */
} object_line;

/* The objects of one process on one GPU that have readings. */
typedef struct {
    int64_t live;
    int64_t most_bytes, live_at_most;
} object_usage;

typedef struct {
    gt_memory *memory;
    object_call *calls; /* by api */
    GT_VECTOR(object_line *) lines;
    gt_map index, usage;
    gt_map live; /* the line of each object, by handle and by process and type */
} object_search;

static void *begin(gt_memory *memory)
{
    const gt_trace *trace = memory->trace;
    /* What is destroyed after the window was not seen. */
    if (memory->live->imported || gt_trace_meta(trace, "window_end_ns"))
        return NULL;
    object_search *state = GT_NEW(object_search);
    state->memory = memory;
    state->index = state->live = GT_MAP(object_line *);
    state->usage = GT_MAP(object_usage);
    state->calls = gt_alloc(trace->apis.count + 1, sizeof *state->calls);
    for (int64_t id = 1; id <= (int64_t)trace->apis.count; id++)
        for (const struct object_type *type = object_types;
             type < object_types + GT_COUNT(object_types); type++) {
            bool makes = gt_pattern_matches(type->makers, gt_trace_api(trace, id)->name);
            if (makes || gt_pattern_matches(type->destroyers, gt_trace_api(trace, id)->name))
                state->calls[id] = (object_call){type, makes};
        }
    return state;
}

static int64_t scope_of(int64_t process, const struct object_type *type)
{
    return process * (int64_t)GT_COUNT(object_types) + (type - object_types);
}

static object_usage *usage_of(object_search *state, int64_t process, int64_t device)
{
    return gt_map_put(&state->usage, process, device, NULL);
}

static void destroy(object_search *state, int64_t handle, int64_t scope)
{
    object_line **found = gt_map_find(&state->live, handle, scope);
    if (!found)
        return;
    object_line *line = *found;
    gt_accumulation_remove(&line->objects, 0);
    usage_of(state, line->process, line->device)->live -= line->type->is_read;
    state->memory->unread_objects[line->process] -= line->type->is_read;
    gt_map_remove(&state->live, handle, scope);
}

static void make(object_search *state, const gt_call *call, const struct object_type *type,
                 int64_t handle)
{
    const gt_memory *memory = state->memory;
    const gt_site *site = gt_run_site(memory->run, call->row->thread, call->row->stack);
    int64_t scope = scope_of(call->process, type);
    bool added;
    object_line **slot = gt_map_put(&state->index, site->id, scope, &added);
    if (added) {
        *slot = GT_NEW(object_line);
        **slot = (object_line){type,
                               site,
                               gt_origins_of_stack(memory->live->origins, call->row->stack),
                               call->name,
                               call->process,
                               call->device,
                               .stack = call->row->stack};
        gt_vector_push(&state->lines, *slot);
    }
    object_line *line = *slot;
    for (; line->was_reset && line->objects.live; gt_accumulation_remove(&line->objects, 0))
        usage_of(state, line->process, line->device)->live -= type->is_read;
    line->was_reset = false;
    line->made++;
    gt_accumulation_add(&line->objects,
                        gt_birth_now(gt_clocks_of(memory->clocks, call->process), call->start_ns,
                                     memory->run->step, (int64_t)line->objects.live));
    usage_of(state, line->process, line->device)->live += type->is_read;
    state->memory->unread_objects[line->process] += type->is_read;
    *(object_line **)gt_map_put(&state->live, handle, scope, NULL) = line;
}

/* A reset takes the objects with it. If it comes at the end, they had piled up all the same. */
static void forget_context(object_search *state, const gt_call *call)
{
    for (size_t i = 0; i < state->lines.count; i++) {
        object_line *line = state->lines.items[i];
        line->was_reset |= line->process == call->process && line->device == call->device;
    }
}

static void on_call(void *context, const gt_call *call)
{
    object_search *state = context;
    const gt_call_row *row = call->row;
    if (call->type->role == GT_ROLE_DESTROY_CONTEXT && call->scope == GT_SCOPE_DEVICE)
        forget_context(state, call);
    object_call what = state->calls[gt_trace_api(state->memory->trace, row->api)->id];
    if (!what.type || row->depth > 0 || row->result != 0)
        return;
    int64_t handle = what.type->is_stream ? row->stream : row->object;
    if (handle == 0 || handle == GT_NONE)
        return;
    /* A handle that is given out again was destroyed out of sight. */
    destroy(state, handle, scope_of(call->process, what.type));
    if (what.makes)
        make(state, call, what.type, handle);
}

static void on_reading(void *context, const gt_reading_row *reading,
                       const gt_driver_usage_change *change)
{
    object_search *state = context;
    if (reading->cause != GT_SINCE_OBJECT || change->bytes <= 0)
        return;
    object_usage *usage = usage_of(state, reading->process, reading->device);
    int64_t bytes = gt_driver_usage_now(state->memory->driver, reading->process, reading->device)
                        .parts[GT_LAYER_OBJECTS];
    if (bytes > usage->most_bytes) {
        usage->most_bytes = bytes;
        usage->live_at_most = usage->live;
    }
}

/* The workspace of a library's handle may have been reported already. */
static bool has_leak_at(const gt_findings *findings, const gt_site *site)
{
    for (int64_t id = 1; id <= (int64_t)gt_findings_count(findings); id++) {
        const gt_finding *finding = gt_findings_at(findings, id);
        if (finding->kind == GT_KIND_LEAK && finding->site->place == site->place)
            return true;
    }
    return false;
}

static void report(const gt_memory *memory, const object_line *line, gt_growth growth,
                   int64_t bytes)
{
    gt_findings *findings = memory->run->findings;
    const gt_origin *origin = line->origin;
    bool is_handle = origin->action == GT_HANDLE_CREATE;
    if (is_handle && has_leak_at(findings, line->site))
        return;
    gt_finding *finding = gt_findings_get(findings, GT_KIND_LEAK, line->call, line->site, 0);
    int64_t counted = finding->row.count, left = (int64_t)line->objects.live;
    gt_finding_occurs(finding, growth.start_ns, 0, line->stack, line->process);
    gt_finding_occurs(finding, growth.end_ns, left, line->stack, line->process);
    finding->row.count = counted + left;
    finding->row.bytes = gt_sum(finding->row.bytes, bytes);
    finding->row.device = gt_memory_ordinal(memory, line->device);
    if (counted)
        return;
    const char *noun = line->type->noun;
    gt_finding_say(finding, "%s of the %s %ss made here were never destroyed.", GT_NUMBER(left),
                   GT_NUMBER(line->made), noun);
    if (bytes == GT_NONE)
        gt_finding_say(finding, "How much memory they hold was not recorded.");
    else
        gt_finding_say(
            finding,
            "They hold about %s of GPU memory, which nvidia-smi shows and no allocation does.",
            GT_BYTES(bytes));
    gt_growth_say(finding, &growth, gt_growth_device_headroom(memory, line->device));
    finding->row.title = is_handle ? gt_findings_keep(findings, "%s %ss are never destroyed",
                                                      origin->library, origin->object)
                                   : gt_findings_keep(findings, "%ss are never destroyed", noun);
    finding->row.fix =
        line->site->in_library
            ? "release what this call makes when its work is done, or make one and reuse it."
            : gt_findings_keep(
                  findings,
                  "call %s when its work is done, or make one before the loop and reuse it.",
                  line->type->destroyer);
}

static void finish(void *context)
{
    object_search *state = context;
    const gt_memory *memory = state->memory;
    for (size_t i = 0; i < state->lines.count; i++) {
        const object_line *line = state->lines.items[i];
        gt_growth growth =
            gt_accumulation_growth(&line->objects, memory->clocks, line->process,
                                   (gt_growth_test){FEWEST_TURNS, .trusts_rounds = true});
        int64_t left = (int64_t)line->objects.live;
        if (!growth.count || 2 * left < growth.count || !gt_memory_exited(memory, line->process))
            continue;
        const object_usage *usage = usage_of(state, line->process, line->device);
        double each = line->type->is_read
                          ? (double)usage->most_bytes / (double)gt_max(left, usage->live_at_most)
                          : 0;
        int64_t bytes = each > 0 ? (int64_t)(each * (double)left) : GT_NONE;
        /* Its births were measured in objects. */
        growth.bytes = (int64_t)(each * (double)growth.count);
        growth.bytes_per_ns *= each;
        growth.bytes_per_burst *= each;
        if (!line->site->framework || left >= FEWEST_UNDER_FRAMEWORK ||
            bytes >= LEAST_BYTES_UNDER_FRAMEWORK)
            report(memory, line, growth, bytes);
    }
}

static void free_part(void *context)
{
    object_search *state = context;
    for (size_t i = 0; i < state->lines.count; i++) {
        gt_accumulation_free(&state->lines.items[i]->objects);
        free(state->lines.items[i]);
    }
    gt_vector_free(&state->lines);
    gt_map_free(&state->index);
    gt_map_free(&state->usage);
    gt_map_free(&state->live);
    free(state->calls);
    free(state);
}

const gt_memory_part gt_memory_objects = {
    .begin = begin, .call = on_call, .reading = on_reading, .finish = finish, .free = free_part};
