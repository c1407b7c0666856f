/* The memory pass and its parts. memory.c feeds the trace to one model of live memory and one of
 * the driver's usage, and tells each part of every change. To add a part, write a file that defines
 * a gt_memory_part, and add a line to GT_MEMORY_PARTS. */
#ifndef GT_PASSES_MEMORY_MEMORY_H
#define GT_PASSES_MEMORY_MEMORY_H

#include "analyzer/memory/clocks.h"
#include "analyzer/memory/driver_usage.h"
#include "analyzer/memory/owner_text.h"
#include "analyzer/memory/refusal.h"
#include "analyzer/passes/pass.h"

/* They hear of each thing, and finish, in this order. */
// clang-format off
#define GT_MEMORY_PARTS(X) \
    X(footprint) \
    X(refusal) \
    X(leaks) \
    X(objects) \
    X(roles) \
    X(reserve) \
    X(limits) \
    X(pinned) \
    X(between) \
    X(churn) \
    X(context) \
    X(peak) \
    X(history) /* after leaks, which marks the owners that grow */
// clang-format on

typedef struct {
    gt_run *run;
    const gt_trace *trace;
    gt_live *live;
    gt_driver_usage *driver;
    gt_clocks *clocks;
    bool chained;                     /* the trace has readings taken around calls */
    const gt_memory_event_row *event; /* behind the block that is changing; may be NULL */
    int64_t *unread_objects;  /* by process: streams and graphs gained since its last reading */
    gt_last_call *last_calls; /* by thread */
    /* The finding for the refusal in hand, if that is its first and the GPU or a pool was full. */
    gt_finding *out_of_memory;
} gt_memory;

/* Every function but `begin` and `free` may be NULL. */
typedef struct {
    /* Returns the part's state, or NULL to sit out. */
    void *(*begin)(gt_memory *memory);
    /* No memory event before this moment is still to come. */
    void (*reach)(void *state, int64_t time_ns);
    void (*call)(void *state, const gt_call *call);
    void (*block)(void *state, const gt_block *block, gt_block_change change, int64_t time_ns);
    void (*refusal)(void *state, const gt_memory_event_row *event);
    void (*reading)(void *state, const gt_reading_row *reading,
                    const gt_driver_usage_change *change);
    /* By now, what ended processes held has been abandoned. */
    void (*finish)(void *state);
    void (*free)(void *state);
} gt_memory_part;

#define X(name) extern const gt_memory_part gt_memory_##name;
GT_MEMORY_PARTS(X)
#undef X

static inline const gt_last_call *gt_memory_last_call(const gt_memory *memory, int64_t thread)
{
    return &memory->last_calls[gt_known_id(&memory->trace->threads, thread)];
}

/* cudaDeviceSetLimit or cuCtxSetLimit, where it worked. */
static inline bool gt_memory_sets_limit(const gt_call *call)
{
    return call->type->role == GT_ROLE_OTHER && call->type->scope == GT_SCOPE_DEVICE &&
           call->row->result <= 0 && gt_text_ends(call->name, "SetLimit");
}

/* GT_NONE for a device that the trace lacks. */
int64_t gt_memory_ordinal(const gt_memory *memory, int64_t device);
/* "device", "pinned", "managed" or "pool". */
const char *gt_memory_space_name(gt_space_kind kind);
/* Whether the process is known to have run to its end, so that what it holds was never freed. */
bool gt_memory_exited(const gt_memory *memory, int64_t process);

/* The user's native frame that called the line which this stack is blamed on, or the blank row. It
 * tells apart the users of a helper through which all allocations go. */
const gt_frame_row *gt_memory_caller(const gt_memory *memory, int64_t stack);
/* "solver.cu:41". The caller frees it. */
char *gt_memory_caller_place(const gt_memory *memory, const gt_frame_row *caller);

/* Whether a call shows that its thread is no longer inside this function of a library. */
bool gt_memory_leaves(const gt_memory *memory, const gt_call *call, const gt_origin *inside);

/* Stores a share. `row` has its moment and what goes with that; returns the new row's id. */
int64_t gt_memory_store_share(const gt_memory *memory, gt_memory_owner_row row,
                              const gt_share *share);
/* The finding about an owner's memory, which knows its GPU. */
gt_finding *gt_memory_finding(const gt_memory *memory, gt_kind_id kind, const gt_owner *owner);
/* Adds the `padding` finding of an owner, unless it has one. */
void gt_memory_find_padding(const gt_memory *memory, const gt_share *share, gt_moment moment,
                            int64_t time_ns);

#endif
