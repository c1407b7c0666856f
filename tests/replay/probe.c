/* Prints a replay as the viewer gets it: `probe TRACE RANK [LAUNCH LONGER_NS]`. RANK is the finding
 * to fix, 0 for none or -1 for all. The lines are "call ID START END", "op LAUNCH SEQUENCE START
 * END" and last "duration NS". */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/session/whatif.h"
#include "common/text.h"

static void print_item(void *unused, const gt_feed_item *item)
{
    (void)unused;
    const gt_call_row *call = item->call;
    if (call)
        printf("call %" PRId64 " %" PRId64 " %" PRId64 "\n", call->id, call->start_ns,
               call->start_ns + gt_or(call->duration_ns, 0));
    for (const gt_gpu_op_row *op = item->ops; op < item->ops + item->op_count; op++)
        printf("op %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", op->launch, op->sequence,
               op->start_ns, op->start_ns + op->duration_ns);
}

static bool probe(const gt_analysis *analysis, const gt_whatif_change *change, gt_error *error)
{
    int64_t duration_ns;
    if (change->rank > 0 && !gt_whatif_can_fix(analysis, change->rank))
        return gt_error_set(error, "replay has no fix for that finding");
    if (!gt_whatif_run(analysis, change, print_item, NULL, NULL, &duration_ns, error))
        return false;
    printf("duration %" PRId64 "\n", duration_ns);
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 5) {
        fputs("usage: probe TRACE RANK [LAUNCH LONGER_NS]\n", stderr);
        return 2;
    }
    gt_whatif_change change = {.rank = strtoll(argv[2], NULL, 10)};
    if (argc == 5) {
        change.launch = strtoll(argv[3], NULL, 10);
        change.longer_ns = strtoll(argv[4], NULL, 10);
    }
    gt_error error;
    gt_analysis *analysis = gt_analysis_open(argv[1], NULL, NULL, &error);
    bool ok = analysis && probe(analysis, &change, &error);
    if (!ok)
        gt_warn("%s", error.message);
    gt_analysis_close(analysis);
    return ok ? 0 : 2;
}
