/* Stores each GPU's tensors by role and by module, at their peak. For a run that ran out of memory,
 * it adds the split at that moment to the finding, with the remedies that it points to. */
#include "analyzer/memory/roles.h"
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    MOST_FAILURES = 8,
    MODULES_STORED = 20,
};

typedef struct {
    gt_finding *finding;
    int64_t device;
    size_t moment;
} role_failure;

typedef struct {
    gt_memory *memory;
    const gt_framework *framework; /* of the tensors */
    gt_roles **devices;            /* by id; NULL until it has a tensor */
    const char **new_handles;      /* by thread: the library whose handle it has just made */
    GT_VECTOR(role_failure) failures;
} role_pass;

static void *begin(gt_memory *memory)
{
    /* An imported trace starts when the model is already there. */
    if (memory->live->imported || !memory->trace->pools.count)
        return NULL;
    role_pass *state = GT_NEW(role_pass);
    state->memory = memory;
    state->devices = gt_alloc(memory->trace->devices.count + 1, sizeof(gt_roles *));
    state->new_handles = gt_alloc(memory->trace->threads.count + 1, sizeof(const char *));
    return state;
}

static void reach(void *context, int64_t time_ns)
{
    const role_pass *state = context;
    const gt_memory *memory = state->memory;
    /* What is already live when a range begins belongs to its peak. */
    if (!memory->run->options->range || time_ns > memory->trace->duration_ns)
        return;
    for (size_t id = 1; id <= memory->trace->devices.count; id++)
        for (int64_t process = 1;
             state->devices[id] && process <= (int64_t)memory->trace->processes.count; process++)
            if (gt_run_selects(memory->run, process, time_ns))
                gt_roles_observe(state->devices[id], time_ns, false);
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    role_pass *state = context;
    const gt_memory *memory = state->memory;
    const gt_owner *owner = block->source->owner;
    int64_t thread =
        memory->event ? gt_known_id(&memory->trace->threads, memory->event->thread) : 0;
    if (owner->role == GT_OWNS_WORKSPACE && change == GT_BLOCK_MADE &&
        gt_origins_of_stack(memory->live->origins, block->source->stack)->action ==
            GT_HANDLE_CREATE)
        state->new_handles[thread] = owner->library;
    if (owner->role != GT_OWNS_TENSORS || !owner->framework->phases)
        return;
    gt_roles **roles = &state->devices[owner->space->place];
    *roles = *roles ? *roles : gt_roles_new(memory->clocks);
    state->framework = owner->framework;
    if (change != GT_BLOCK_MADE) {
        gt_roles_remove(*roles, block, thread);
        return;
    }
    const char *handle = state->new_handles[thread];
    const gt_site *site = gt_sites_of_stack(memory->run->sites, block->source->stack);
    gt_roles_add(*roles, block, thread, site->in_autograd ? site->via : NULL,
                 handle && gt_text_equal(handle, owner->framework->pool.workspace_library));
    state->new_handles[thread] = NULL;
    if (gt_run_selects(memory->run, block->source->process, time_ns))
        gt_roles_observe(*roles, time_ns, true);
}

static void on_refusal(void *context, const gt_memory_event_row *event)
{
    role_pass *state = context;
    int64_t device = gt_known_id(&state->memory->trace->devices, event->device);
    if (state->memory->out_of_memory && state->devices[device] &&
        state->failures.count < MOST_FAILURES)
        gt_vector_push(&state->failures,
                       (role_failure){state->memory->out_of_memory, device,
                                      gt_roles_mark(state->devices[device], event->time_ns)});
}

static char *module_label(const gt_module_bytes *module)
{
    return module->parent ? gt_format("%s > %s", module->parent, module->module)
                          : gt_strdup(module->module);
}

static void store(const gt_memory *memory, int64_t device, const gt_role_split *split)
{
    gt_memory_role_row row = {.device = gt_memory_ordinal(memory, device), .at_ns = split->time_ns};
    for (gt_tensor_role role = 0; role < GT_TENSOR_ROLES; role++) {
        row.role = gt_tensor_role_name(role);
        row.bytes = split->bytes[role];
        gt_inserter_add(memory->run->out, &gt_memory_role_table, &row);
    }
    for (size_t i = 0; i < split->modules.count && i < MODULES_STORED; i++) {
        char *label = module_label(&split->modules.items[i]);
        gt_inserter_add(
            memory->run->out, &gt_memory_module_table,
            &(gt_memory_module_row){0, row.device, label, split->modules.items[i].bytes});
        free(label);
    }
}

static void say_split(gt_finding *finding, const gt_role_split *split)
{
    static const char *const nouns[GT_TENSOR_ROLES] = {"parameters", "gradients", "optimizer state",
                                                       "activations", "others"};
    gt_text list = {0};
    for (gt_tensor_role role = 0; role < GT_TENSOR_ROLES; role++)
        if (split->bytes[role] > 0)
            gt_text_add(&list, "%s%s of %s", list.length ? ", " : "", GT_BYTES(split->bytes[role]),
                        nouns[role]);
    gt_finding_say(finding, "Its tensors then: %s.", gt_text_string(&list));
    gt_text_free(&list);
}

static void say_remedy(gt_finding *finding, const gt_role_split *split, gt_tensor_role role)
{
    int64_t bytes = split->bytes[role];
    if (role == GT_TENSOR_ACTIVATIONS) {
        char *label = split->modules.count ? module_label(split->modules.items) : NULL;
        gt_finding_say(
            finding,
            "Half the batch would free about %s, and activation checkpointing most of the %s.",
            GT_BYTES(bytes / 2), GT_BYTES(bytes));
        if (label)
            gt_finding_say(finding, "The module with most activations is %s: %s.", label,
                           GT_BYTES(split->modules.items->bytes));
        free(label);
    } else if (role == GT_TENSOR_OPTIMIZER) {
        gt_finding_say(finding, "8-bit optimizer state in place of float32 would free about %s.",
                       GT_BYTES(bytes / 4 * 3));
    } else if (role == GT_TENSOR_GRADIENTS) {
        gt_finding_say(finding, "Training only a few of the parameters would free up to %s.",
                       GT_BYTES(bytes + split->bytes[GT_TENSOR_OPTIMIZER]));
    } else {
        gt_finding_say(finding, "16-bit weights in place of float32 would free about %s.",
                       GT_BYTES((bytes + split->bytes[GT_TENSOR_GRADIENTS]) / 2));
    }
}

/* The finding for what piled up on that GPU, if it is at least `least_bytes`. */
static const gt_finding *find_growth(const gt_findings *findings, const role_failure *failure,
                                     int64_t least_bytes)
{
    const gt_finding *largest = NULL;
    for (int64_t id = 1; id <= (int64_t)gt_findings_count(findings); id++) {
        const gt_finding *finding = gt_findings_at(findings, id);
        if ((finding->kind == GT_KIND_GROWTH || finding->kind == GT_KIND_LEAK) &&
            finding->row.device == failure->finding->row.device &&
            finding->row.bytes >= least_bytes) {
            largest = finding;
            least_bytes = finding->row.bytes;
        }
    }
    return largest;
}

static void explain_failure(const role_pass *state, const role_failure *failure)
{
    const gt_role_split *split = gt_roles_split(state->devices[failure->device], failure->moment);
    const int64_t *bytes = split->bytes;
    gt_finding *finding = failure->finding;
    int64_t total = 0;
    gt_tensor_role largest = GT_TENSOR_OTHER;
    for (gt_tensor_role role = 0; role < GT_TENSOR_ROLES; role++) {
        total += bytes[role];
        largest = bytes[role] > bytes[largest] ? role : largest;
    }
    if (total > bytes[GT_TENSOR_OTHER])
        say_split(finding, split);
    gt_findings *findings = state->memory->run->findings;
    const gt_finding *growth = find_growth(findings, failure, total / 4);
    if (growth) {
        char *place = gt_owner_place(growth->site);
        finding->row.fix =
            gt_findings_keep(findings, "stop the growth at %s, which had piled up %s.", place,
                             GT_BYTES(growth->row.bytes));
        free(place);
        return;
    }
    if (largest == GT_TENSOR_OTHER)
        return;
    say_remedy(finding, split, largest);
    for (gt_tensor_role role = 0; role < GT_TENSOR_OTHER; role++)
        if (role != largest && bytes[role] >= total / 10)
            say_remedy(finding, split, role);
    char *topic = gt_format("failed-alloc/%s", gt_tensor_role_name(largest));
    finding->row.fix = gt_framework_fix(state->framework, topic, finding->row.fix);
    free(topic);
}

static void finish(void *context)
{
    const role_pass *state = context;
    for (int64_t id = 0; id <= (int64_t)state->memory->trace->devices.count; id++) {
        gt_roles *roles = state->devices[id];
        if (!roles || !gt_roles_finish(roles))
            continue;
        if (gt_roles_split(roles, 0)->time_ns != GT_NONE)
            store(state->memory, id, gt_roles_split(roles, 0));
        for (size_t i = 0; i < state->failures.count; i++)
            if (state->failures.items[i].device == id)
                explain_failure(state, &state->failures.items[i]);
    }
}

static void free_part(void *context)
{
    role_pass *state = context;
    for (size_t id = 0; id <= state->memory->trace->devices.count; id++)
        if (state->devices[id])
            gt_roles_free(state->devices[id]);
    gt_vector_free(&state->failures);
    free((void *)state->devices);
    free((void *)state->new_handles);
    free(state);
}

const gt_memory_part gt_memory_roles = {.begin = begin,
                                        .reach = reach,
                                        .block = on_block,
                                        .refusal = on_refusal,
                                        .finish = finish,
                                        .free = free_part};
