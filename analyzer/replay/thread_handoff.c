#include "analyzer/replay/thread_handoff.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/map.h"

enum {
    /* A thread is compared with this many of its process: those that called last. */
    PEERS = 16,
    HANDOFFS_PER_CLASH = 20,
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
} handoff_thread;

typedef struct {
    int count;
    int64_t threads[PEERS]; /* the latest caller first */
} recent_threads;

typedef struct {
    int64_t handoffs, clashes;
} thread_pair;

struct gt_handoffs {
    size_t thread_count, process_count;
    handoff_thread *threads;
    recent_threads *recent;
    gt_map pairs;
    int64_t followed[PEERS];
};

gt_handoffs *gt_handoffs_new(const gt_trace *trace)
{
    gt_handoffs *handoffs = GT_NEW(gt_handoffs);
    handoffs->thread_count = trace->threads.count + 1;
    handoffs->process_count = trace->processes.count + 1;
    handoffs->threads = gt_alloc(handoffs->thread_count, sizeof *handoffs->threads);
    handoffs->recent = gt_alloc(handoffs->process_count, sizeof *handoffs->recent);
    handoffs->pairs = GT_MAP(thread_pair);
    for (size_t i = 1; i < handoffs->thread_count; i++)
        handoffs->threads[i].process =
            gt_rows_id(&trace->processes, gt_trace_thread(trace, (int64_t)i)->process);
    return handoffs;
}

void gt_handoffs_free(gt_handoffs *handoffs)
{
    if (!handoffs)
        return;
    free(handoffs->threads);
    free(handoffs->recent);
    gt_map_free(&handoffs->pairs);
    free(handoffs);
}

static void note_call(gt_handoffs *handoffs, int64_t thread, int64_t start_ns, int64_t end_ns)
{
    handoff_thread *self = &handoffs->threads[thread];
    recent_threads *recent = &handoffs->recent[self->process];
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

void gt_handoffs_learn(gt_handoffs *handoffs, int64_t thread, int64_t start_ns, int64_t end_ns)
{
    handoff_thread *self = &handoffs->threads[thread];
    const recent_threads *recent = &handoffs->recent[self->process];
    for (int i = 0; i < recent->count; i++) {
        int64_t other = recent->threads[i];
        if (other == thread || (self->rivals & rival_bit(other)))
            continue;
        const handoff_thread *peer = &handoffs->threads[other];
        bool clash = peer->end_ns > start_ns;
        if (!clash && (!self->calls || peer->start_ns < self->end_ns))
            continue;
        thread_pair *seen =
            gt_map_put(&handoffs->pairs, gt_min(thread, other), gt_max(thread, other), NULL);
        seen->clashes += clash;
        seen->handoffs += !clash;
        if (seen->clashes >= ENOUGH_CLASHES && seen->clashes * 4 > seen->handoffs)
            self->rivals |= rival_bit(other);
    }
    note_call(handoffs, thread, start_ns, end_ns);
    self->all_calls++;
}

void gt_handoffs_rewind(gt_handoffs *handoffs)
{
    for (size_t i = 0; i < handoffs->thread_count; i++)
        handoffs->threads[i].calls = 0;
    memset(handoffs->recent, 0, handoffs->process_count * sizeof *handoffs->recent);
}

static bool are_partners(const gt_handoffs *handoffs, int64_t thread, int64_t other)
{
    const thread_pair *seen =
        handoffs->threads[thread].rivals & rival_bit(other)
            ? &(thread_pair){.clashes = 1}
            : gt_map_find(&handoffs->pairs, gt_min(thread, other), gt_max(thread, other));
    return !seen || seen->clashes * HANDOFFS_PER_CLASH <= seen->handoffs;
}

static bool is_join(const handoff_thread *self, const handoff_thread *peer, int64_t start_ns)
{
    int64_t pause_ns = start_ns - self->end_ns;
    return peer->calls == peer->all_calls && pause_ns >= JOIN_PAUSE_NS &&
           start_ns - peer->end_ns < pause_ns / 4;
}

/* A thread's first call follows the thread that started it: at a guess, the last to have returned
 * from a call of those that it takes turns with, or else the last to have made one. */
static int64_t starter(const gt_handoffs *handoffs, int64_t thread, int64_t start_ns)
{
    const recent_threads *recent = &handoffs->recent[handoffs->threads[thread].process];
    for (int i = 0; i < recent->count; i++) {
        int64_t other = recent->threads[i];
        if (handoffs->threads[other].end_ns <= start_ns && are_partners(handoffs, thread, other))
            return other;
    }
    return recent->threads[0];
}

gt_followed gt_handoffs_follow(gt_handoffs *handoffs, int64_t thread, int64_t start_ns,
                               int64_t end_ns)
{
    const handoff_thread *self = &handoffs->threads[thread];
    const recent_threads *recent = &handoffs->recent[self->process];
    gt_followed before = {.threads = handoffs->followed};
    if (!self->calls && recent->count)
        handoffs->followed[before.count++] = starter(handoffs, thread, start_ns);
    for (int i = 0; self->calls && i < recent->count && recent->threads[i] != thread; i++) {
        int64_t other = recent->threads[i];
        const handoff_thread *peer = &handoffs->threads[other];
        if (peer->end_ns > start_ns || peer->end_ns <= self->end_ns)
            continue;
        bool partners = are_partners(handoffs, thread, other);
        if (!partners && !is_join(self, peer, start_ns))
            continue;
        before.joins |= !partners;
        handoffs->followed[before.count++] = other;
    }
    note_call(handoffs, thread, start_ns, end_ns);
    return before;
}

int64_t gt_handoffs_latest(const gt_handoffs *handoffs, int64_t process)
{
    bool known = (uint64_t)process < handoffs->process_count && handoffs->recent[process].count;
    return known ? handoffs->recent[process].threads[0] : 0;
}
