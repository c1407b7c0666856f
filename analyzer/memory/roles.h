/* Splits a framework's tensors by their role in training, at the peak and at other chosen moments.
 *
 * A tensor's role follows from the phase that made it (attribution/phase.h) and from what it
 * outlives: a gradient is made in a backward pass and survives it, and an optimizer's state
 * survives the optimizer's step. So a role is known only when the tensor is freed, and is then
 * added to each moment at which the tensor was live. */
#ifndef GT_MEMORY_ROLES_H
#define GT_MEMORY_ROLES_H

#include "analyzer/memory/clocks.h"
#include "analyzer/memory/live.h"

typedef enum {
    GT_TENSOR_PARAMETERS,
    GT_TENSOR_GRADIENTS,
    GT_TENSOR_OPTIMIZER,
    GT_TENSOR_ACTIVATIONS,
    GT_TENSOR_OTHER, /* also what the allocator adds to the size of every tensor */
    GT_TENSOR_ROLES,
} gt_tensor_role;

typedef struct {
    const char *module, *parent; /* as in gt_stack_phase; `parent` may be NULL */
    int64_t bytes;
} gt_module_bytes;

typedef struct {
    int64_t time_ns;
    int64_t bytes[GT_TENSOR_ROLES];
    GT_VECTOR(gt_module_bytes) modules; /* that made the activations, largest first */
} gt_role_split;

/* The tensors on one GPU. */
typedef struct gt_roles gt_roles;

gt_roles *gt_roles_new(gt_clocks *clocks);
void gt_roles_free(gt_roles *roles);

/* `thread` is the one that allocates or frees, or 0. `node` names the backward node that allocates,
 * and is otherwise NULL. A block that `is_workspace` belongs to a library. */
void gt_roles_add(gt_roles *roles, const gt_block *block, int64_t thread, const char *node,
                  bool is_workspace);
void gt_roles_remove(gt_roles *roles, const gt_block *block, int64_t thread);
/* Lets the present level count toward the peak. `while_adding` says that the latest block is being
 * allocated, so that its node has yet to hand over its gradients. */
void gt_roles_observe(gt_roles *roles, int64_t time_ns, bool while_adding);
/* Asks for the split at this moment too, and returns its number. The peak's is 0. Each slows every
 * later free, so ask for few. */
size_t gt_roles_mark(gt_roles *roles, int64_t time_ns);

/* Call once, when the trace has ended. Returns false if no tensor had a Python stack, without which
 * the roles cannot be told. */
bool gt_roles_finish(gt_roles *roles);
const gt_role_split *gt_roles_split(const gt_roles *roles, size_t number);
/* In tables and JSON. */
const char *gt_tensor_role_name(gt_tensor_role role);

#endif
