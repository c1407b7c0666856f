#include "analyzer/memory/roles.h"

#include <string.h>

#include "common/alloc.h"
#include "common/text.h"

typedef struct {
    int64_t sequence, process;
    int64_t bytes, padding; /* `bytes` is the tensor's own size */
    gt_phase phase;
    const char *module, *parent;
    int64_t backward_ends, optimizer_ends; /* when it was made */
} live_tensor;

typedef struct {
    int64_t sequence;   /* the tensors up to this one had been made */
    int64_t unfinished; /* how many of the last came from a backward node that was still running */
    gt_role_split split;
    gt_map modules; /* gt_module_bytes */
    gt_map sizes;   /* size_count, of long-lived tensors by size and process */
} role_moment;

typedef struct {
    int64_t parameters, unknown;
} size_count;

/* Gradients of one size. */
typedef struct {
    int64_t backward, count; /* in the latest pass that had any */
    int64_t most;
} gradient_count;

struct gt_roles {
    gt_clocks *clocks;
    gt_map tensors;   /* by address and process */
    gt_map gradients; /* by size and process */
    int64_t sequence, bytes, peak_bytes;
    GT_VECTOR(role_moment) moments;
    /* The backward node that made the latest tensors, if one did. */
    const char *node;
    int64_t node_stack, node_tensors; /* the stack of its first, and how many it made */
    bool has_python;
};

const char *gt_tensor_role_name(gt_tensor_role role)
{
    static const char *const names[] = {"parameters", "gradients", "optimizer", "activations",
                                        "other"};
    return names[role];
}

size_t gt_roles_mark(gt_roles *roles, int64_t time_ns)
{
    gt_vector_push(
        &roles->moments,
        (role_moment){
            roles->sequence, 0, {.time_ns = time_ns}, GT_MAP(gt_module_bytes), GT_MAP(size_count)});
    return roles->moments.count - 1;
}

gt_roles *gt_roles_new(gt_clocks *clocks)
{
    gt_roles *roles = GT_NEW(gt_roles);
    roles->clocks = clocks;
    roles->tensors = GT_MAP(live_tensor);
    roles->gradients = GT_MAP(gradient_count);
    gt_roles_mark(roles, GT_NONE);
    return roles;
}

static void free_moment(role_moment *moment)
{
    gt_vector_free(&moment->split.modules);
    gt_map_free(&moment->modules);
    gt_map_free(&moment->sizes);
}

void gt_roles_free(gt_roles *roles)
{
    for (size_t i = 0; i < roles->moments.count; i++)
        free_moment(&roles->moments.items[i]);
    gt_vector_free(&roles->moments);
    gt_map_free(&roles->tensors);
    gt_map_free(&roles->gradients);
    free(roles);
}

void gt_roles_observe(gt_roles *roles, int64_t time_ns, bool while_adding)
{
    if (roles->bytes <= roles->peak_bytes)
        return;
    roles->peak_bytes = roles->bytes;
    free_moment(roles->moments.items);
    roles->moments.items[0] = (role_moment){roles->sequence,
                                            while_adding ? roles->node_tensors : 0,
                                            {.time_ns = time_ns},
                                            GT_MAP(gt_module_bytes),
                                            GT_MAP(size_count)};
}

/* Two runs of one kind of node in a row begin with the same stack. */
static void follow_node(gt_roles *roles, const char *node, int64_t stack)
{
    if (!gt_text_equal(node, roles->node) || stack == roles->node_stack) {
        roles->node = node;
        roles->node_stack = stack;
        roles->node_tensors = 0;
    }
    roles->node_tensors += node != NULL;
}

void gt_roles_add(gt_roles *roles, const gt_block *block, int64_t thread, const char *node,
                  bool is_workspace)
{
    follow_node(roles, node, block->source->stack);
    int64_t process = block->source->process;
    const gt_process_clock *clock = gt_clocks_of(roles->clocks, process);
    gt_stack_phase phase = gt_clocks_phase(roles->clocks, thread, block->source->stack);
    *(live_tensor *)gt_map_put(&roles->tensors, block->address, process, NULL) =
        (live_tensor){++roles->sequence,
                      process,
                      block->amount.bytes - block->amount.padding,
                      block->amount.padding,
                      is_workspace ? GT_PHASE_OTHER : phase.phase,
                      phase.module,
                      phase.parent,
                      clock->backward_ends,
                      clock->optimizer_ends};
    roles->bytes += block->amount.bytes;
    roles->has_python |= phase.in_python;
}

typedef enum {
    FREED_BY_PROGRAM,
    FREED_BY_BACKWARD,
    NEVER_FREED,
} tensor_end;

static gt_tensor_role role_of(const live_tensor *tensor, const gt_process_clock *clock,
                              tensor_end end)
{
    bool outlived_backward = end == NEVER_FREED || clock->backward_ends > tensor->backward_ends;
    switch (tensor->phase) {
    case GT_PHASE_MODEL:
        return GT_TENSOR_PARAMETERS;
    case GT_PHASE_FORWARD:
    case GT_PHASE_FUNCTIONAL:
        return GT_TENSOR_ACTIVATIONS;
    case GT_PHASE_BACKWARD:
        return outlived_backward ? GT_TENSOR_GRADIENTS : GT_TENSOR_OTHER;
    case GT_PHASE_OPTIMIZER:
        return end == NEVER_FREED || clock->optimizer_ends > tensor->optimizer_ends
                   ? GT_TENSOR_OPTIMIZER
                   : GT_TENSOR_OTHER;
    case GT_PHASE_OPTIMIZER_STATE:
        return GT_TENSOR_OPTIMIZER;
    default:
        /* Only autograd's saved tensors are freed by a backward pass. */
        return end == FREED_BY_BACKWARD ? GT_TENSOR_ACTIVATIONS : GT_TENSOR_OTHER;
    }
}

static void count_gradient(gt_roles *roles, const live_tensor *tensor)
{
    gradient_count *same = gt_map_put(&roles->gradients, tensor->bytes, tensor->process, NULL);
    same->count = same->backward == tensor->backward_ends ? same->count + 1 : 1;
    same->backward = tensor->backward_ends;
    same->most = gt_max(same->most, same->count);
}

static void settle(gt_roles *roles, const live_tensor *tensor, tensor_end end)
{
    const gt_process_clock *clock = gt_clocks_of(roles->clocks, tensor->process);
    gt_tensor_role role = role_of(tensor, clock, end);
    bool may_be_parameter =
        role == GT_TENSOR_OTHER && !tensor->phase && !tensor->backward_ends && clock->backward_ends;
    if (role == GT_TENSOR_GRADIENTS)
        count_gradient(roles, tensor);
    for (role_moment *moment = roles->moments.items; moment <= gt_vector_last(&roles->moments);
         moment++) {
        if (tensor->sequence > moment->sequence)
            continue;
        bool in_making =
            role == GT_TENSOR_GRADIENTS && tensor->sequence > moment->sequence - moment->unfinished;
        moment->split.bytes[in_making ? GT_TENSOR_OTHER : role] += tensor->bytes;
        moment->split.bytes[GT_TENSOR_OTHER] += tensor->padding;
        if (role == GT_TENSOR_PARAMETERS || may_be_parameter) {
            size_count *same = gt_map_put(&moment->sizes, tensor->bytes, tensor->process, NULL);
            ++*(may_be_parameter ? &same->unknown : &same->parameters);
        }
        if (role == GT_TENSOR_ACTIVATIONS && tensor->module) {
            gt_module_bytes *sum = gt_map_put(&moment->modules, (intptr_t)tensor->module,
                                              (intptr_t)tensor->parent, NULL);
            *sum = (gt_module_bytes){tensor->module, tensor->parent, sum->bytes + tensor->bytes};
        }
    }
}

void gt_roles_remove(gt_roles *roles, const gt_block *block, int64_t thread)
{
    const live_tensor *tensor =
        gt_map_find(&roles->tensors, block->address, block->source->process);
    if (!tensor)
        return;
    settle(roles, tensor,
           !thread                                               ? NEVER_FREED
           : gt_clocks_phase(roles->clocks, thread, 0).on_engine ? FREED_BY_BACKWARD
                                                                 : FREED_BY_PROGRAM);
    roles->bytes -= tensor->bytes + tensor->padding;
    gt_map_remove(&roles->tensors, block->address, block->source->process);
}

/* The program's own code can make a parameter like any other tensor. It shows by its gradient: one
 * of the same size that no known parameter accounts for. */
static void match_parameters(const gt_roles *roles, role_moment *moment)
{
    size_t position = 0;
    int64_t key[2];
    for (const size_count *same; (same = gt_map_next(&moment->sizes, &position, key)) != NULL;) {
        const gradient_count *gradients = gt_map_find(&roles->gradients, key[0], key[1]);
        int64_t count = gradients ? gt_min(same->unknown, gradients->most - same->parameters) : 0;
        moment->split.bytes[GT_TENSOR_PARAMETERS] += gt_max(0, count) * key[0];
        moment->split.bytes[GT_TENSOR_OTHER] -= gt_max(0, count) * key[0];
    }
}

static int larger_first(const void *left, const void *right)
{
    const gt_module_bytes *a = left, *b = right;
    int order = gt_compare(b->bytes, a->bytes);
    order = order ? order : strcmp(a->module, b->module);
    return order ? order : strcmp(a->parent ? a->parent : "", b->parent ? b->parent : "");
}

bool gt_roles_finish(gt_roles *roles)
{
    size_t position = 0;
    for (const live_tensor *tensor;
         (tensor = gt_map_next(&roles->tensors, &position, NULL)) != NULL;)
        settle(roles, tensor, NEVER_FREED);
    for (role_moment *moment = roles->moments.items; moment <= gt_vector_last(&roles->moments);
         moment++) {
        match_parameters(roles, moment);
        position = 0;
        for (const gt_module_bytes *sum;
             (sum = gt_map_next(&moment->modules, &position, NULL)) != NULL;)
            gt_vector_push(&moment->split.modules, *sum);
        gt_vector_sort(&moment->split.modules, larger_first);
    }
    return roles->has_python;
}

const gt_role_split *gt_roles_split(const gt_roles *roles, size_t number)
{
    return &roles->moments.items[number].split;
}
