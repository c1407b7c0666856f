/* `--between A B`: what each owner gained or lost from the first checkpoint named A to the last
 * named B. What was made in between, added to its owner and was never freed is a `leak`. */
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    NAMES_OFFERED = 8
};

typedef struct {
    gt_share change;
    gt_amount left; /* made in between, and not freed yet */
    const gt_owner_stack *source;
} owner_change;

typedef struct {
    gt_memory *memory;
    int64_t moments[2];
    int passed; /* how many of them */
    GT_VECTOR(owner_change) changes;
    gt_map places; /* by owner */
} between_state;

static void offer_names(const gt_trace *trace, const char *name, gt_error *error)
{
    gt_cursor cursor;
    gt_cursor_open(&cursor, trace->db, &gt_time_range_table,
                   "WHERE kind IN (?1, ?2) AND name IS NOT NULL GROUP BY name ORDER BY min(id)");
    gt_cursor_seek(&cursor, GT_RANGE_MARK, GT_RANGE_CHECKPOINT);
    gt_text names = {0};
    gt_time_range_row row;
    for (int count = 0; count <= NAMES_OFFERED && gt_cursor_next(&cursor, &row); count++) {
        const char *text = gt_trace_text(trace, row.name);
        gt_text_add(&names, "%s%.60s", count ? ", " : "",
                    count < NAMES_OFFERED && text ? text : "...");
    }
    if (gt_cursor_close(&cursor, error))
        gt_error_set(error, "The trace has no checkpoint, mark or range named \"%.200s\". %s%s.",
                     name, names.length ? "It has: " : "Add some with nvtxMarkA or gputrace.h",
                     gt_text_string(&names));
    gt_text_free(&names);
}

/* A range stands for its start as the first moment, and for its end as the second. */
static bool find_moment(const gt_trace *trace, const char *name, bool second, int64_t *time_ns,
                        gt_error *error)
{
    gt_cursor cursor;
    gt_cursor_open(&cursor, trace->db, &gt_time_range_table,
                   second ? "WHERE name IN (SELECT id FROM string WHERE text = ?1) ORDER BY id DESC"
                          : "WHERE name IN (SELECT id FROM string WHERE text = ?1) ORDER BY id");
    if (cursor.statement)
        sqlite3_bind_text(cursor.statement, 1, name, -1, SQLITE_STATIC);
    gt_time_range_row row;
    bool found = gt_cursor_next(&cursor, &row);
    if (!gt_cursor_close(&cursor, error))
        return false;
    if (!found)
        offer_names(trace, name, error);
    else if (second && row.duration_ns == GT_NONE)
        *time_ns = gt_max(row.start_ns, trace->duration_ns);
    else
        *time_ns = row.start_ns + (second ? row.duration_ns : 0);
    return found;
}

static bool find_moments(const gt_memory *memory, int64_t moments[2], gt_error *error)
{
    const char *const *names = memory->run->options->between;
    if (!find_moment(memory->trace, names[0], false, &moments[0], error) ||
        !find_moment(memory->trace, names[1], true, &moments[1], error))
        return false;
    if (moments[1] <= moments[0])
        return gt_error_set(error,
                            "\"%.200s\" never comes after \"%.200s\". Give the earlier first.",
                            names[1], names[0]);
    return gt_trace_recorded(memory->trace, "allocations") || memory->trace->pools.count ||
           gt_error_set(error, "The trace has no allocations for --between to compare.");
}

static void *begin(gt_memory *memory)
{
    const gt_options *options = memory->run->options;
    if (!options->between[0] || !options->between[1])
        return NULL;
    between_state found = {.memory = memory, .places = GT_MAP(size_t)};
    gt_error error;
    if (!find_moments(memory, found.moments, &error)) {
        gt_run_fail(memory->run, &error);
        return NULL;
    }
    between_state *state = GT_NEW(between_state);
    *state = found;
    return state;
}

static owner_change *change_of(between_state *state, const gt_owner *owner)
{
    bool added;
    size_t *place = gt_map_put(&state->places, (intptr_t)owner, 0, &added);
    if (added) {
        *place = state->changes.count;
        gt_vector_push(&state->changes,
                       (owner_change){.change = {.owner = owner, .role = owner->role}});
    }
    return &state->changes.items[*place];
}

static void reach(void *context, int64_t time_ns)
{
    between_state *state = context;
    for (; state->passed < 2 && state->moments[state->passed] < time_ns; state->passed++)
        gt_live_advance(state->memory->live, state->moments[state->passed]);
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    (void)time_ns;
    between_state *state = context;
    bool made_between = block->time_ns > state->moments[0] && block->time_ns <= state->moments[1];
    if (state->passed != 1 && !made_between)
        return;
    owner_change *e = change_of(state, block->source->owner);
    int64_t sign = change == GT_BLOCK_MADE ? 1 : -1;
    if (state->passed == 1)
        gt_amount_add(&e->change.amount, block->amount, sign);
    if (made_between && (change != GT_BLOCK_ABANDONED || state->passed == 1))
        gt_amount_add(&e->left, block->amount, sign);
    if (change == GT_BLOCK_MADE)
        e->source = block->source;
}

static void find_leak(const between_state *state, const owner_change *e)
{
    const gt_memory *memory = state->memory;
    const gt_owner *owner = e->change.owner;
    if (e->left.count < 1 || e->change.amount.count < 1 || owner->framework ||
        owner->role == GT_OWNS_WORKSPACE || owner->role == GT_OWNS_GRAPHS ||
        !gt_memory_exited(memory, e->source->process))
        return;
    gt_finding *finding = gt_memory_finding(memory, GT_KIND_LEAK, owner);
    if (!finding->row.count) {
        gt_finding_occurs(finding, state->moments[1], 0, e->source->stack, e->source->process);
        finding->row.count = e->left.count;
        finding->row.bytes = e->left.bytes;
        finding->row.title = "memory allocated between the checkpoints is never freed";
    }
    gt_finding_say(finding, "Between \"%s\" and \"%s\" it left behind %s in %s %s%s.",
                   memory->run->options->between[0], memory->run->options->between[1],
                   GT_BYTES(e->left.bytes), GT_NUMBER(e->left.count), gt_owner_noun(owner),
                   GT_PLURAL(e->left.count));
}

static int gains_first(const void *left, const void *right)
{
    const gt_share *a = &((const owner_change *)left)->change,
                   *b = &((const owner_change *)right)->change;
    int order = gt_compare(b->amount.bytes, a->amount.bytes);
    return order ? order : gt_compare(a->owner->number, b->owner->number);
}

static void finish(void *context)
{
    between_state *state = context;
    const gt_run *run = state->memory->run;
    gt_inserter_add(run->out, &gt_memory_between_table,
                    &(gt_memory_between_row){0, run->options->between[0], run->options->between[1],
                                             state->moments[0], state->moments[1]});
    gt_vector_sort(&state->changes, gains_first);
    for (size_t i = 0; i < state->changes.count; i++) {
        const owner_change *e = &state->changes.items[i];
        if (!e->change.amount.bytes && !e->change.amount.count)
            continue;
        gt_share named = e->change;
        named.amount.count = llabs(named.amount.count);
        char *label = gt_share_label(&named);
        gt_memory_owner_row row = gt_memory_owner_blank;
        row.moment = "between";
        row.label = label;
        gt_memory_store_share(state->memory, row, &e->change);
        free(label);
        find_leak(state, e);
    }
}

static void free_part(void *context)
{
    between_state *state = context;
    gt_vector_free(&state->changes);
    gt_map_free(&state->places);
    free(state);
}

const gt_memory_part gt_memory_between = {
    .begin = begin, .reach = reach, .block = on_block, .finish = finish, .free = free_part};
