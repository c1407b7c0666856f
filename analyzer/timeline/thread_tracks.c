#include "analyzer/timeline/thread_tracks.h"

#include "analyzer/attribution/host_threads.h"
#include "common/alloc.h"

enum {
    MOST_USER_FRAMES = 6, /* of more, those in the middle are left out */
    MOST_FRAMES = MOST_USER_FRAMES + 2,
};

typedef struct {
    int64_t line; /* the user's innermost frame, or 0 */
    size_t depth;
    int64_t labels[MOST_FRAMES]; /* outermost first */
} short_stack;

/* The spans that a thread's next sample may continue. They all end at `end_ns`. */
typedef struct {
    int64_t end_ns, state, state_start_ns;
    short_stack stack;
    int64_t starts_ns[MOST_FRAMES];
} open_spans;

struct gt_thread_tracks {
    const gt_trace *trace;
    gt_sites *sites;
    gt_builder *builder;
    gt_host_threads joined;
    open_spans *threads;
    gt_map stacks;                  /* short_stack, by stack */
    gt_map frames;                  /* the first of those that read the same */
    GT_VECTOR(int64_t) user_frames; /* scratch */
};

gt_thread_tracks *gt_thread_tracks_new(const gt_trace *trace, gt_sites *sites, gt_builder *builder)
{
    gt_thread_tracks *tracks = GT_NEW(gt_thread_tracks);
    *tracks =
        (gt_thread_tracks){trace,
                           sites,
                           builder,
                           .threads = gt_alloc(trace->host_threads.count + 1, sizeof(open_spans)),
                           .stacks = GT_MAP(short_stack),
                           .frames = GT_MAP(int64_t)};
    gt_host_threads_join(&tracks->joined, trace);
    return tracks;
}

void gt_thread_tracks_free(gt_thread_tracks *tracks)
{
    gt_host_threads_free(&tracks->joined);
    gt_map_free(&tracks->stacks);
    gt_map_free(&tracks->frames);
    gt_vector_free(&tracks->user_frames);
    free(tracks->threads);
    free(tracks);
}

/* The user's frames are told apart by line, and a library's by function. */
static int64_t label_of(gt_thread_tracks *tracks, int64_t id, bool is_users)
{
    const gt_frame_row *frame = gt_trace_frame(tracks->trace, id);
    uint64_t where = (uint64_t)(frame->file ? frame->file : frame->module) << 32 |
                     (is_users ? (uint64_t)frame->line & UINT32_MAX : 0);
    int64_t *first = gt_map_put(&tracks->frames, (frame->function & UINT32_MAX) * 2 + is_users,
                                (int64_t)where, NULL);
    *first = *first ? *first : frame->id;
    return gt_label_of_sample(*first, is_users);
}

static short_stack shorten(gt_thread_tracks *tracks, int64_t stack)
{
    int64_t innermost = 0, entry = 0;
    tracks->user_frames.count = 0;
    for (const gt_stack_row *row = gt_trace_stack(tracks->trace, stack); row->id;
         row = gt_trace_stack(tracks->trace, row->caller < row->id ? row->caller : 0)) {
        if (gt_sites_is_user_frame(tracks->sites, row->frame)) {
            gt_vector_push(&tracks->user_frames, row->frame);
        } else if (tracks->user_frames.count == 0 &&
                   (gt_trace_frame(tracks->trace, row->frame)->function || entry == 0)) {
            entry = row->frame;
            innermost = innermost ? innermost : entry;
        }
    }
    short_stack result = {0};
    size_t users = tracks->user_frames.count;
    for (size_t i = users; i-- > 0;)
        if (i < MOST_USER_FRAMES / 2 || users - i <= MOST_USER_FRAMES / 2)
            result.labels[result.depth++] = label_of(tracks, tracks->user_frames.items[i], true);
    result.line = users ? result.labels[result.depth - 1] >> 4 : 0;
    /* Without the user's code, the outermost frame is only where the thread started. */
    if (users && entry != innermost)
        result.labels[result.depth++] = label_of(tracks, entry, false);
    if (innermost)
        result.labels[result.depth++] = label_of(tracks, innermost, false);
    return result;
}

static gt_track_group group_of(const gt_thread_tracks *tracks, gt_track_type type, int64_t thread)
{
    const gt_host_thread *joined = &tracks->joined.sampled[thread];
    return (gt_track_group){type, joined->process ? joined->process : joined->parent, 0, thread};
}

/* Ends the spans that a sample with this state and stack does not continue. */
static void turn_to(gt_thread_tracks *tracks, int64_t thread, int64_t state,
                    const short_stack *stack, int64_t start_ns)
{
    open_spans *open = &tracks->threads[thread];
    bool touches = start_ns <= open->end_ns;
    if (!touches || state != open->state) {
        if (open->state)
            gt_builder_clipped(tracks->builder, group_of(tracks, GT_TRACK_STATES, thread), 0,
                               open->state_start_ns, open->end_ns, open->state);
        open->state = state;
        open->state_start_ns = start_ns;
    }
    size_t same = 0;
    while (touches && same < stack->depth && same < open->stack.depth &&
           stack->labels[same] == open->stack.labels[same])
        same++;
    for (size_t level = same; level < open->stack.depth; level++)
        gt_builder_clipped(tracks->builder, group_of(tracks, GT_TRACK_FRAMES, thread),
                           (int64_t)level, open->starts_ns[level], open->end_ns,
                           open->stack.labels[level]);
    for (size_t level = same; level < stack->depth; level++)
        open->starts_ns[level] = start_ns;
    open->stack = *stack;
}

void gt_thread_tracks_take(gt_thread_tracks *tracks, const gt_host_sample_row *sample)
{
    int64_t thread = gt_rows_id(&tracks->trace->host_threads, sample->thread);
    if (gt_thread_state_name(sample->state) == NULL || sample->duration_ns <= 0)
        return;
    bool added;
    short_stack *stack = gt_map_put(&tracks->stacks, sample->stack, 0, &added);
    if (added)
        *stack = shorten(tracks, sample->stack);
    turn_to(tracks, thread, gt_label_of_sample(stack->line, sample->state), stack,
            sample->start_ns);
    tracks->threads[thread].end_ns = gt_sample_end(sample);
}

void gt_thread_tracks_finish(gt_thread_tracks *tracks)
{
    for (size_t thread = 0; thread <= tracks->trace->host_threads.count; thread++)
        turn_to(tracks, (int64_t)thread, 0, &(short_stack){0}, GT_TIME_LIMIT);
}
