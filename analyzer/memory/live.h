/* Replays a trace's memory events in time order, and keeps the blocks that are live, their owners
 * (space.h) and each pool's used and reserved bytes. Its size follows what is live, not the length
 * of the trace.
 *
 * For the owners at one moment, use gt_live_at, gt_live_space and gt_space_shares. For memory over
 * time, call gt_live_apply for each event, with a listener that reads the changed block's space. */
#ifndef GT_MEMORY_LIVE_H
#define GT_MEMORY_LIVE_H

#include "analyzer/memory/space.h"
#include "common/progress.h"

/* The driver gives out device memory in pages of this size; blocks of up to half that share one. */
#define GT_DRIVER_PAGE (INT64_C(2) << 20)

typedef struct {
    gt_owner_stack *source;
    gt_amount amount;
    int64_t address, time_ns, kind, pool;
} gt_block;

typedef enum {
    GT_BLOCK_MADE,
    GT_BLOCK_FREED,
    GT_BLOCK_ABANDONED, /* never freed: it went with its context or its process */
} gt_block_change;

/* GT_NONE where the trace does not tell. */
typedef struct {
    int64_t used, reserved;
    int64_t used_peak, reserved_peak;
} gt_usage;

typedef struct {
    gt_usage usage;
    int64_t limit_bytes;
    int64_t counted_bytes; /* in the blocks that were seen; a sample may know of more */
    int64_t sampled_bytes;
    gt_owner_stack *earlier; /* of what was handed out before the trace began */
    int64_t earlier_bytes;
    bool has_pieces;
    /* A graph's memory is allocated and freed in the trace when the graph is built, but taken at
     * its launch. `graphs` is what the samples show beyond the blocks. */
    gt_block graphs;
    int64_t graphs_used_bytes, largest_node_bytes;
    gt_owner_stack *largest_node;
} gt_live_pool;

typedef struct {
    gt_usage pools;       /* all of its pools together */
    gt_live_pool ordered; /* stream-ordered memory whose pool the trace does not name */
} gt_live_device;

typedef struct {
    int64_t time_ns, process;
} gt_process_end;

typedef struct {
    const gt_trace *trace;
    bool imported;
    gt_origins *origins;
    GT_VECTOR(gt_space *) spaces; /* those that ever held anything */
    gt_map space_index, blocks;
    gt_map regions; /* the announced pool that starts at an address */
    size_t stack_count;
    int64_t total_bytes;
    gt_live_pool *pools;                 /* by id; 0 stands for any id that the trace lacks */
    gt_live_device *devices;             /* likewise */
    GT_VECTOR(gt_process_end) ends;      /* still to come, the next one last */
    GT_VECTOR(int64_t) busy_graph_pools; /* those with `graphs_used_bytes` */
    /* Optional. Hears of each change once it is counted, and must not change `blocks`. */
    void (*listener)(void *context, const gt_block *block, gt_block_change change, int64_t time_ns);
    void *context;
} gt_live;

/* The site of memory that a pool had handed out before the trace began. */
extern const gt_site gt_live_earlier;

/* Static memory belongs to its module, and counts toward no space. */
gt_space_kind gt_live_space_kind(int64_t memory_kind);

gt_live *gt_live_new(const gt_trace *trace);
void gt_live_free(gt_live *live);
/* `site` is needed only for an allocation. The moment counts toward peaks if `observed`. */
void gt_live_apply(gt_live *live, const gt_memory_event_row *event, const gt_site *site,
                   bool observed);
void gt_live_sample(gt_live *live, const gt_pool_sample_row *sample, bool observed);
/* Lets go of what the processes held that ended before this moment. The two above do so too. */
void gt_live_advance(gt_live *live, int64_t time_ns);
/* Lets every present level count toward its peak. */
void gt_live_observe(gt_live *live, int64_t time_ns);

/* Reads the trace up to and including a moment. `progress` may be NULL. */
gt_live *gt_live_at(const gt_trace *trace, gt_sites *sites, int64_t time_ns,
                    const gt_progress *progress, gt_error *error);

/* NULL if it never held anything. `place` is a device's or a pool's id, and 0 for the host. */
gt_space *gt_live_space(const gt_live *live, gt_space_kind kind, int64_t place);
/* The space that an event belongs to, or NULL likewise. */
gt_space *gt_live_space_of(const gt_live *live, const gt_memory_event_row *event);
gt_live_pool *gt_live_pool_state(const gt_live *live, int64_t pool);
gt_live_device *gt_live_device_state(const gt_live *live, int64_t device);
/* Whose caching allocator asked CUDA for this, if any. */
const gt_framework *gt_live_segment_framework(gt_live *live, const gt_memory_event_row *event,
                                              const gt_site *site);
/* The stack to blame for an event. An announced piece belongs to whoever called the allocator. */
int64_t gt_live_requester(const gt_trace *trace, gt_sites *sites, const gt_memory_event_row *event);
/* A size from a trace, held within what a machine can have. */
int64_t gt_live_size(int64_t bytes);

/* The id if the table has such a row, and otherwise 0. */
static inline int64_t gt_known_id(const gt_rows *rows, int64_t id)
{
    return id > 0 && (uint64_t)id <= rows->count ? id : 0;
}

#endif
