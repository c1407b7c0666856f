#include "analyzer/model/turns.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/map.h"

enum {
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
    int64_t threads[GT_TURNS_PEERS]; /* the latest caller first */
} recent_threads;

typedef struct {
    int64_t turns, clashes;
} pair;

struct gt_turns {
    size_t thread_count, process_count;
    thread_state *threads;
    recent_threads *recent;
    gt_map pairs;
};

gt_turns *gt_turns_new(const gt_trace *trace)
{
    gt_turns *turns = GT_NEW(gt_turns);
    turns->thread_count = trace->threads.count + 1;
    turns->process_count = trace->processes.count + 1;
    turns->threads = gt_alloc(turns->thread_count, sizeof *turns->threads);
    turns->recent = gt_alloc(turns->process_count, sizeof *turns->recent);
    turns->pairs = GT_MAP(pair);
    for (size_t i = 1; i < turns->thread_count; i++) {
        uint64_t process = (uint64_t)gt_trace_thread(trace, (int64_t)i)->process;
        turns->threads[i].process = process < turns->process_count ? (int64_t)process : 0;
    }
    return turns;
}

void gt_turns_free(gt_turns *turns)
{
    if (!turns)
        return;
    free(turns->threads);
    free(turns->recent);
    gt_map_free(&turns->pairs);
    free(turns);
}

static void note_call(gt_turns *turns, int64_t thread, int64_t start_ns, int64_t end_ns)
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
    if (recent->count < GT_TURNS_PEERS)
        recent->threads[recent->count++] = moved;
}

static uint64_t rival_bit(int64_t thread)
{
    return thread < 64 ? UINT64_C(1) << thread : 0;
}

static bool takes_turns(const pair *seen)
{
    return !seen || seen->clashes * TURNS_PER_CLASH <= seen->turns;
}

void gt_turns_learn(gt_turns *turns, int64_t thread, int64_t start_ns, int64_t end_ns)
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

void gt_turns_rewind(gt_turns *turns)
{
    for (size_t i = 0; i < turns->thread_count; i++)
        turns->threads[i].calls = 0;
    memset(turns->recent, 0, turns->process_count * sizeof *turns->recent);
}

static bool follows(const gt_turns *turns, int64_t thread, int64_t other, int64_t start_ns)
{
    const thread_state *self = &turns->threads[thread], *peer = &turns->threads[other];
    if (peer->end_ns > start_ns || peer->end_ns <= self->end_ns)
        return false;
    int64_t pause_ns = start_ns - self->end_ns;
    if (peer->calls == peer->all_calls && pause_ns >= JOIN_PAUSE_NS &&
        start_ns - peer->end_ns < pause_ns / 4)
        return true;
    return !(self->rivals & rival_bit(other)) &&
           takes_turns(gt_map_find(&turns->pairs, gt_min(thread, other), gt_max(thread, other)));
}

/* A thread's first call follows the thread that started it: at a guess, the last to have returned
 * from a call of those that it takes turns with, or else the last to have made one. */
static int64_t starter(const gt_turns *turns, int64_t thread, int64_t start_ns)
{
    const recent_threads *recent = &turns->recent[turns->threads[thread].process];
    for (int i = 0; i < recent->count; i++) {
        int64_t other = recent->threads[i];
        if (turns->threads[other].end_ns <= start_ns &&
            takes_turns(gt_map_find(&turns->pairs, gt_min(thread, other), gt_max(thread, other))))
            return other;
    }
    return recent->threads[0];
}

int gt_turns_follow(gt_turns *turns, int64_t thread, int64_t start_ns, int64_t end_ns,
                    int64_t before[GT_TURNS_PEERS])
{
    const thread_state *self = &turns->threads[thread];
    const recent_threads *recent = &turns->recent[self->process];
    int count = 0;
    if (!self->calls && recent->count)
        before[count++] = starter(turns, thread, start_ns);
    for (int i = 0; self->calls && i < recent->count && recent->threads[i] != thread; i++)
        if (follows(turns, thread, recent->threads[i], start_ns))
            before[count++] = recent->threads[i];
    note_call(turns, thread, start_ns, end_ns);
    return count;
}

int64_t gt_turns_latest(const gt_turns *turns, int64_t process)
{
    bool known = (uint64_t)process < turns->process_count && turns->recent[process].count;
    return known ? turns->recent[process].threads[0] : 0;
}
