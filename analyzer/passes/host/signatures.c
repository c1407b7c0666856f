#include "analyzer/passes/host/signatures.h"

#include <string.h>

#include "common/alloc.h"
#include "common/intern.h"
#include "common/pattern.h"

#define PAIRWISE_KERNELS "*SendRecv*|*_Send*|*_Recv*"

/* The operations that share a launch. */
typedef struct {
    int64_t kernels, operations;
    int64_t communicator, sequence; /* of the first */
    int64_t peer;                   /* GT_NONE unless they all have the same */
    int64_t bytes, bus_bytes;       /* GT_NONE if any is not known */
    int64_t sent_bytes;
    bool sends, receives, has_others;
} launched;

struct gt_signatures {
    gt_run *run;
    gt_rows communicators;
    gt_map launches;
    gt_intern known;
};

/* As NCCL's own benchmarks count it. */
static int64_t bus_bytes_of(const gt_collective_call_row *call, int64_t ranks)
{
    double times = 1, others = (double)ranks - 1;
    if (call->operation == GT_COLLECTIVE_ALL_REDUCE)
        times = ranks > 0 ? 2 * others / (double)ranks : 0;
    else if (call->operation != GT_COLLECTIVE_BROADCAST &&
             call->operation != GT_COLLECTIVE_REDUCE && !gt_collective_is_pairwise(call->operation))
        times = call->operation == GT_COLLECTIVE_OTHER ? 0 : others;
    double bytes = times * (double)call->bytes;
    return call->bytes >= 0 && times > 0 && bytes < 1e18 ? (int64_t)bytes : GT_NONE;
}

static int64_t add_known(int64_t sum, int64_t more)
{
    return sum == GT_NONE || more < 0 ? GT_NONE : gt_sum(sum, more);
}

static void add_call(gt_signatures *signatures, const gt_collective_call_row *call)
{
    launched *launch = gt_map_put(&signatures->launches, call->launch, 0, NULL);
    const gt_communicator_row *group = gt_rows_get(&signatures->communicators, call->communicator);
    if (launch->operations++ == 0) {
        launch->communicator = call->communicator;
        launch->sequence = call->sequence;
        launch->peer = call->peer;
    }
    launch->peer = launch->peer == call->peer ? call->peer : GT_NONE;
    launch->bytes = add_known(launch->bytes, call->bytes);
    int64_t *bus_bytes =
        call->operation == GT_COLLECTIVE_SEND ? &launch->sent_bytes : &launch->bus_bytes;
    *bus_bytes = add_known(*bus_bytes, bus_bytes_of(call, group->size));
    launch->sends |= call->operation == GT_COLLECTIVE_SEND;
    launch->receives |= call->operation == GT_COLLECTIVE_RECEIVE;
    launch->has_others |= !gt_collective_is_pairwise(call->operation);
}

gt_signatures *gt_signatures_new(gt_run *run)
{
    gt_signatures *signatures = GT_NEW(gt_signatures);
    *signatures = (gt_signatures){run, .launches = GT_MAP(launched)};
    gt_error error;
    bool ok = gt_rows_load(&signatures->communicators, run->trace->db, &gt_communicator_table,
                           "ORDER BY id", &error);
    gt_cursor cursor;
    gt_cursor_open(&cursor, run->trace->db, &gt_collective_call_table,
                   "WHERE launch IS NOT NULL ORDER BY id");
    for (gt_collective_call_row call; gt_cursor_next(&cursor, &call);)
        add_call(signatures, &call);
    if (!gt_cursor_close(&cursor, &error) || !ok)
        gt_run_fail(run, &error);
    return signatures;
}

void gt_signatures_free(gt_signatures *signatures)
{
    gt_rows_free(&signatures->communicators);
    gt_map_free(&signatures->launches);
    gt_intern_free(&signatures->known);
    free(signatures);
}

void gt_signatures_expect(gt_signatures *signatures, const gt_kernel_origin *origin)
{
    launched *launch = gt_map_find(&signatures->launches, origin->launch, 0);
    if (launch)
        launch->kernels++;
}

static int64_t hash_of(const char *text, int64_t a, int64_t b, int64_t c)
{
    int64_t key[] = {(int64_t)gt_hash_bytes(text, strlen(text)), a, b, c};
    return (int64_t)(gt_hash_bytes(key, sizeof key) >> 1);
}

/* Sends and receives have a channel for each pair and direction. Those that go both ways at once
 * have one for the pair, and those with several peers one for the communicator. */
static int64_t channel_of(const launched *launch, const gt_communicator_row *group, bool *numbered)
{
    bool has_pair = !launch->has_others && launch->peer >= 0 && group->rank >= 0;
    bool one_way = has_pair && launch->sends != launch->receives;
    *numbered = launch->sequence >= 0 && (launch->has_others || one_way);
    if (!has_pair)
        return hash_of(group->name, -1, launch->has_others, *numbered);
    bool own_first = one_way ? launch->sends : group->rank < launch->peer;
    return hash_of(group->name, own_first ? group->rank : launch->peer,
                   own_first ? launch->peer : group->rank, one_way);
}

static void add_operations(const gt_signatures *signatures, const launched *launch,
                           gt_party_signature_row *row, gt_party_kernel *kernel)
{
    const gt_communicator_row *group =
        gt_rows_get(&signatures->communicators, launch->communicator);
    bool numbered = false;
    row->communicator = group->name;
    row->size = group->size;
    row->bytes = launch->bytes;
    /* A link carries both directions at once. */
    row->bus_bytes = launch->bus_bytes == GT_NONE || launch->sent_bytes == GT_NONE
                         ? GT_NONE
                         : gt_max(launch->bus_bytes, launch->sent_bytes);
    if (group->name)
        row->channel = channel_of(launch, group, &numbered);
    kernel->sequence = numbered ? (int32_t)(launch->sequence & INT32_MAX) : -1;
}

void gt_signatures_sign(gt_signatures *signatures, const gt_kernel_origin *origin,
                        gt_party_kernel *kernel)
{
    gt_party_signature_row row = gt_party_signature_blank;
    row.stream = origin->stream;
    row.name = gt_trace_text(signatures->run->trace, origin->name);
    kernel->sequence = -1;
    const launched *launch = gt_map_find(&signatures->launches, origin->launch, 0);
    /* The trace does not say which of a graph's kernels an operation has. */
    launch = launch && launch->kernels == 1 ? launch : NULL;
    if (launch)
        add_operations(signatures, launch, &row, kernel);
    bool is_exchange = gt_pattern_matches(PAIRWISE_KERNELS, row.name);
    row.pairwise = launch && launch->bus_bytes != GT_NONE ? !launch->has_others : is_exchange;
    /* In an all-to-all the ranks may send different amounts. */
    row.likeness = is_exchange || row.pairwise ? 0 : hash_of(row.name, row.bytes, 0, 0);
    int64_t key[] = {origin->stream, origin->name, row.channel,  row.size,
                     row.pairwise,   row.bytes,    row.bus_bytes};
    bool added;
    row.id = gt_intern_bytes(&signatures->known, key, sizeof key, &added);
    kernel->signature = (uint32_t)row.id;
    if (added)
        gt_inserter_add(signatures->run->out, &gt_party_signature_table, &row);
}
