#include "analyzer/replay/thread_handoff.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/map.h"

enum {
    /* A thread is compared with this many of its process: those that called last. */
    PEERS = 16,
    TURNS_PER_CLASH = 20,
    /* A pause this long, in which another thread makes its last call, may be a join. */
    JOIN_PAUSE_NS = 100000,
    /* After this many meetings, a pair that has mostly clashed is counted no further. */
    ENOUGH_CLASHES = 1024,
};

typedef struct {
    int64_t process;
    int64_t start_ns, end_ns; /* of its last call */
    int64_t calls, all_calls;
    uint64_t rivals; /* a bit for each thread below 64 that is known to run beside it */
} thread_state;

typedef struct {
    int count;
    int64_t threads[PEERS]; /* the latest caller first */
} recent_threads;

typedef struct {
    int64_t turns, clashes;
} pair;

struct gt_handoffs {
    size_t thread_count, process_count;
    thread_state *threads;
    recent_threads *recent;
    gt_map pairs;
    int64_t followed[PEERS];
};

gt_handoffs *gt_handoffs_new(const gt_trace *trace)
{
    gt_handoffs *turns = GT_NEW(gt_handoffs);
    turns->thread_count = trace->threads.count + 1;
    turns->process_count = trace->processes.count + 1;
    turns->threads = gt_alloc(turns->thread_count, sizeof *turns->threads);
    turns->recent = gt_alloc(turns->process_count, sizeof *turns->recent);
    turns->pairs = GT_MAP(pair);
    for (size_t i = 1; i < turns->thread_count; i++)
        turns->threads[i].process =
            gt_rows_id(&trace->processes, gt_trace_thread(trace, (int64_t)i)->process);
    return turns;
}

void gt_handoffs_free(gt_handoffs *turns)
{
    if (!turns)
        return;
    free(turns->threads);
    free(turns->recent);
    gt_map_free(&turns->pairs);
    free(turns);
}

static void note_call(gt_handoffs *turns, int64_t thread, int64_t start_ns, int64_t end_ns)
{
    thread_state *self = &turns->threads[thread];
    recent_threads *recent = &turns->recent[self->process];
    self->start_ns = start_ns;
    self->end_ns = end_ns;
    self->calls++;
    int64_t moved = thread;
    for (int i = 0; i < recent->count; i++) {
        int64_t next = recent->threads[i];
        recent->threads[i] = moved;
        if (next == thread)
            return;
        moved = next;
    }
    if (recent->count < PEERS)
        recent->threads[recent->count++] = moved;
}

static uint64_t rival_bit(int64_t thread)
{
    return thread < 64 ? UINT64_C(1) << thread : 0;
}

void gt_handoffs_learn(gt_handoffs *turns, int64_t thread, int64_t start_ns, int64_t end_ns)
{
    thread_state *self = &turns->threads[thread];
    const recent_threads *recent = &turns->recent[self->process];
    for (int i = 0; i < recent->count; i++) {
        int64_t other = recent->threads[i];
        if (other == thread || (self->rivals & rival_bit(other)))
            continue;
        const thread_state *peer = &turns->threads[other];
        bool clash = peer->end_ns > start_ns;
        if (!clash && (!self->calls || peer->start_ns < self->end_ns))
            continue;
        pair *seen = gt_map_put(&turns->pairs, gt_min(thread, other), gt_max(thread, other), NULL);
        seen->clashes += clash;
        seen->turns += !clash;
        if (seen->clashes >= ENOUGH_CLASHES && seen->clashes * 4 > seen->turns)
            self->rivals |= rival_bit(other);
    }
    note_call(turns, thread, start_ns, end_ns);
    self->all_calls++;
}

void gt_handoffs_rewind(gt_handoffs *turns)
{
    for (size_t i = 0; i < turns->thread_count; i++)
        turns->threads[i].calls = 0;
    memset(turns->recent, 0, turns->process_count * sizeof *turns->recent);
}

static bool are_partners(const gt_handoffs *turns, int64_t thread, int64_t other)
{
    const pair *seen =
        turns->threads[thread].rivals & rival_bit(other)
            ? &(pair){.clashes = 1}
            : gt_map_find(&turns->pairs, gt_min(thread, other), gt_max(thread, other));
    return !seen || seen->clashes * TURNS_PER_CLASH <= seen->turns;
}

static bool is_join(const thread_state *self, const thread_state *peer, int64_t start_ns)
{
    int64_t pause_ns = start_ns - self->end_ns;
    return peer->calls == peer->all_calls && pause_ns >= JOIN_PAUSE_NS &&
           start_ns - peer->end_ns < pause_ns / 4;
}

/* A thread's first call follows the thread that started it: at a guess, the last to have returned
 * from a call of those that it takes turns with, or else the last to have made one. */
static int64_t starter(const gt_handoffs *turns, int64_t thread, int64_t start_ns)
{
    const recent_threads *recent = &turns->recent[turns->threads[thread].process];
    for (int i = 0; i < recent->count; i++) {
        int64_t other = recent->threads[i];
        if (turns->threads[other].end_ns <= start_ns && are_partners(turns, thread, other))
            return other;
    }
    return recent->threads[0];
}

gt_followed gt_handoffs_follow(gt_handoffs *turns, int64_t thread, int64_t start_ns, int64_t end_ns)
{
    const thread_state *self = &turns->threads[thread];
    const recent_threads *recent = &turns->recent[self->process];
    gt_followed before = {.threads = turns->followed};
    if (!self->calls && recent->count)
        turns->followed[before.count++] = starter(turns, thread, start_ns);
    for (int i = 0; self->calls && i < recent->count && recent->threads[i] != thread; i++) {
        int64_t other = recent->threads[i];
        const thread_state *peer = &turns->threads[other];
        if (peer->end_ns > start_ns || peer->end_ns <= self->end_ns)
            continue;
        bool partners = are_partners(turns, thread, other);
        if (!partners && !is_join(self, peer, start_ns))
            continue;
        before.joins |= !partners;
        turns->followed[before.count++] = other;
    }
    note_call(turns, thread, start_ns, end_ns);
    return before;
}

int64_t gt_handoffs_latest(const gt_handoffs *turns, int64_t process)
{
    bool known = (uint64_t)process < turns->process_count && turns->recent[process].count;
    return known ? turns->recent[process].threads[0] : 0;
}
