#include "analyzer/passes/managed/traffic.h"

#include <inttypes.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/passes/managed/pages.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    MOST_LISTED = 3
};

typedef struct {
    gt_toucher toucher;
    int64_t bytes, order;
} share;

typedef struct {
    int64_t low, high;
} extent;

gt_traffic *gt_traffic_new(gt_finding *finding, gt_traffic_type traffic)
{
    gt_traffic *tally = GT_NEW(gt_traffic);
    *tally = (gt_traffic){.finding = finding,
                          .type = traffic,
                          .lost_until_ns = GT_NONE,
                          .touchers = GT_MAP(share),
                          .extents = GT_MAP(extent)};
    return tally;
}

void gt_traffic_free(gt_traffic *tally)
{
    gt_map_free(&tally->touchers);
    gt_map_free(&tally->extents);
    free(tally);
}

void gt_traffic_lose(gt_traffic *tally, int64_t start_ns, int64_t duration_ns)
{
    int64_t end_ns = start_ns + gt_max(duration_ns, 0);
    int64_t fresh_ns = gt_max(0, end_ns - gt_max(start_ns, tally->lost_until_ns));
    tally->lost_ns = gt_sum(tally->lost_ns, fresh_ns);
    tally->lost_until_ns = gt_max(tally->lost_until_ns, end_ns);
}

void gt_traffic_touch(gt_traffic *tally, const gt_toucher *toucher, int64_t bytes)
{
    if (!toucher->on_host && toucher->kind == 0)
        return;
    bool added;
    int64_t what = toucher->on_host ? (intptr_t)toucher->after : toucher->name * 4 + toucher->kind;
    share *kept =
        gt_map_put(&tally->touchers, what,
                   (toucher->site ? toucher->site->id : 0) * 2 + toucher->on_host, &added);
    if (added)
        *kept = (share){*toucher, 0, (int64_t)tally->touchers.count};
    kept->toucher.among_others |= toucher->among_others;
    kept->bytes = gt_sum(kept->bytes, bytes);
}

void gt_traffic_cover(gt_traffic *tally, int64_t address, int64_t bytes)
{
    if (tally->has_allocation || !gt_is_address(address))
        return;
    bool added;
    extent *kept = gt_map_put(&tally->extents, address >> GT_PAGE_BLOCK_BITS, 0, &added);
    kept->low = added ? address : gt_min(kept->low, address);
    kept->high = gt_max(kept->high, gt_sum(address, gt_max(bytes, 1)));
}

static int by_address(const void *a, const void *b)
{
    return gt_compare(((const extent *)a)->low, ((const extent *)b)->low);
}

static int by_size(const void *first, const void *second)
{
    const extent *a = first, *b = second;
    int order = gt_compare(b->high - b->low, a->high - a->low);
    return order ? order : by_address(a, b);
}

static int by_bytes(const void *first, const void *second)
{
    const share *a = first, *b = second;
    return a->bytes != b->bytes ? gt_compare(b->bytes, a->bytes) : gt_compare(a->order, b->order);
}

/* Without allocations to go by, traffic in neighbouring blocks is one range. */
static void say_addresses(const gt_traffic *tally)
{
    GT_VECTOR(extent) ranges = {0};
    size_t at = 0, count = 0;
    for (const extent *one; (one = gt_map_next(&tally->extents, &at, NULL)) != NULL;)
        gt_vector_push(&ranges, *one);
    gt_vector_sort(&ranges, by_address);
    for (size_t i = 0; i < ranges.count; i++) {
        extent next = ranges.items[i], *last = &ranges.items[count ? count - 1 : 0];
        if (count && next.low >> GT_PAGE_BLOCK_BITS <= ((last->high - 1) >> GT_PAGE_BLOCK_BITS) + 1)
            last->high = gt_max(last->high, next.high);
        else
            ranges.items[count++] = next;
    }
    ranges.count = count;
    gt_vector_sort(&ranges, by_size);
    gt_text list = {0};
    for (size_t i = 0; i < count && i < MOST_LISTED; i++)
        gt_text_add(&list, "%s%s at 0x%" PRIx64, i ? ", " : "",
                    GT_BYTES(ranges.items[i].high - ranges.items[i].low), ranges.items[i].low);
    if (count > MOST_LISTED)
        gt_text_add(&list, " and %s more", GT_NUMBER((int64_t)(count - MOST_LISTED)));
    if (count)
        gt_finding_say(tally->finding,
                       "The trace does not show its allocation, only addresses: %s.",
                       gt_text_string(&list));
    gt_text_free(&list);
    gt_vector_free(&ranges);
}

/* "relax (app.cu:40)", "a memset" or "host code after cudaDeviceSynchronize". */
static const char *name_toucher(gt_run *run, const gt_toucher *toucher)
{
    const gt_site *site = toucher->site;
    gt_text text = {0};
    char *kernel = gt_symbol_short(gt_trace_text(run->trace, toucher->name));
    if (toucher->on_host)
        gt_text_add(&text, "host code%s%s", toucher->after ? " after " : "",
                    toucher->after ? toucher->after : "");
    else if (toucher->kind == GT_OP_KERNEL)
        gt_text_add(&text, "%s", kernel ? kernel : "a kernel");
    else
        gt_text_add(&text, toucher->kind == GT_OP_COPY ? "a copy" : "a memset");
    if (site && gt_site_is_known(site)) {
        char *label =
            gt_site_label(site->function, site->file, site->line, site->module, site->offset);
        gt_text_add(&text, " (%s)", label);
        free(label);
    }
    const char *name = gt_findings_keep(run->findings, "%s", gt_text_string(&text));
    gt_text_free(&text);
    free(kernel);
    return name;
}

/* Returns the name of the GPU operation that touched most of it, or NULL. */
static const char *say_touchers(const gt_traffic *tally, gt_run *run)
{
    GT_VECTOR(share) shares = {0};
    size_t at = 0;
    for (const share *one; (one = gt_map_next(&tally->touchers, &at, NULL)) != NULL;)
        gt_vector_push(&shares, *one);
    gt_vector_sort(&shares, by_bytes);
    gt_text list = {0};
    const char *chief = NULL;
    bool unsure = false, by_size_too = shares.count > 1 && tally->type != GT_TRAFFIC_THRASHING;
    for (size_t i = 0; i < shares.count && i < MOST_LISTED; i++) {
        const char *name = name_toucher(run, &shares.items[i].toucher);
        gt_text_add(&list, "%s%s", i == 0 ? "" : i + 1 == shares.count ? " and " : ", ", name);
        if (by_size_too)
            gt_text_add(&list, " for %s", GT_BYTES(shares.items[i].bytes));
        chief = chief || shares.items[i].toucher.on_host ? chief : name;
        unsure |= shares.items[i].toucher.among_others;
    }
    if (shares.count > MOST_LISTED)
        gt_text_add(&list, " and %s more", GT_NUMBER((int64_t)(shares.count - MOST_LISTED)));
    if (shares.count)
        gt_finding_say(tally->finding, "%s by %s%s.",
                       tally->type == GT_TRAFFIC_EVICTION ? "It was pushed out" : "It was touched",
                       gt_text_string(&list),
                       unsure ? ", or by GPU work that ran at the same time" : "");
    gt_text_free(&list);
    gt_vector_free(&shares);
    return chief;
}

static void say_traffic(const gt_traffic *tally, gt_run *run)
{
    static const char *const ways[] = {"moved to the GPU", "moved to the host",
                                       "moved between GPUs", "were evicted"};
    gt_text faults = {0};
    if (tally->faults > 0)
        gt_text_add(&faults, ", after %s page fault%s", GT_NUMBER(tally->faults),
                    GT_PLURAL(tally->faults));
    else if (tally->type != GT_TRAFFIC_EVICTION && !gt_trace_recorded(run->trace, "faults"))
        gt_text_add(&faults,
                    ". Page faults were not recorded, so the cost is that of the transfers alone");
    gt_finding_say(tally->finding, "%s %s in %s transfer%s%s.", GT_BYTES(tally->bytes),
                   ways[tally->type], GT_NUMBER(tally->transfers), GT_PLURAL(tally->transfers),
                   gt_text_string(&faults));
    gt_text_free(&faults);
}

static void say_thrashing(const gt_traffic *tally)
{
    gt_finding *finding = tally->finding;
    if (tally->pages == 1)
        gt_finding_say(finding, "The page at 0x%" PRIx64 " changed sides %s times.",
                       tally->busiest_page, GT_NUMBER(tally->most_moves));
    else if (tally->pages > 1)
        gt_finding_say(finding, "%s of pages changed sides, up to %s times each.",
                       GT_BYTES(tally->pages * GT_PAGE_BYTES), GT_NUMBER(tally->most_moves));
    if (tally->driver_alarms > 0)
        gt_finding_say(finding, "The driver itself reported thrashing %s time%s.",
                       GT_NUMBER(tally->driver_alarms), GT_PLURAL(tally->driver_alarms));
    if (tally->throttled_ns > 0)
        gt_finding_say(finding, "To calm it, the driver held one side back for %s.",
                       GT_TIME(tally->throttled_ns));
}

static const char *choose_fix(const gt_traffic *tally, gt_run *run, const char *kernel)
{
    static const char oversubscribed[] =
        "the data does not fit on the GPU. Work on it in parts that do, and prefetch each with "
        "cudaMemPrefetchAsync; leave what is seldom used on the host with "
        "cudaMemAdviseSetPreferredLocation and cudaMemAdviseSetAccessedBy.";
    if (tally->type == GT_TRAFFIC_EVICTION || tally->evicted_bytes > tally->bytes / 4)
        return oversubscribed;
    if (tally->type == GT_TRAFFIC_THRASHING && tally->pages > 16)
        return "do the host's part of each round in a kernel, so that the data stays on the GPU. "
               "If both sides only read it, advise cudaMemAdviseSetReadMostly; if they must take "
               "turns, prefetch it each way with cudaMemPrefetchAsync.";
    if (tally->type == GT_TRAFFIC_THRASHING)
        return tally->finding->row.fix;
    if (tally->thrashing_bytes > tally->bytes / 3)
        return "much of this is pages that go back and forth: fix the managed-thrashing first.";
    /* CUDA 13 changed the function's arguments. CUPTI's version is the toolkit's from then on. */
    int64_t cupti = gt_trace_meta_number(run->trace, "cupti_version");
    bool is_older = cupti > 0 && cupti < 130000;
    if (tally->type == GT_TRAFFIC_TO_HOST)
        return gt_findings_keep(
            run->findings, "prefetch it to the host after the GPU's last use of it: %s.",
            is_older
                ? "cudaMemPrefetchAsync(pointer, bytes, cudaCpuDeviceId, stream)"
                : "cudaMemPrefetchAsync(pointer, bytes, {cudaMemLocationTypeHost, 0}, 0, stream)");
    return gt_findings_keep(run->findings, "prefetch it before %s, on that stream: %s.%s",
                            kernel ? kernel : "the GPU uses it",
                            is_older ? "cudaMemPrefetchAsync(pointer, bytes, device, stream)"
                                     : "cudaMemPrefetchAsync(pointer, bytes, "
                                       "{cudaMemLocationTypeDevice, device}, 0, stream)",
                            tally->type == GT_TRAFFIC_BETWEEN_DEVICES
                                ? " If the GPUs only read it, advise cudaMemAdviseSetReadMostly."
                                : "");
}

void gt_traffic_describe(gt_traffic *tally, gt_run *run)
{
    static const char *const titles[GT_TRAFFIC_TYPES] = {
        [GT_TRAFFIC_TO_DEVICE] = "managed memory moves to the GPU on demand",
        [GT_TRAFFIC_TO_HOST] = "managed memory moves to the host on demand",
        [GT_TRAFFIC_BETWEEN_DEVICES] = "managed memory moves between GPUs on demand",
        [GT_TRAFFIC_EVICTION] = "managed memory is evicted from a full GPU",
    };
    gt_finding_row *row = &tally->finding->row;
    if (row->count == 0)
        return;
    if (tally->type == GT_TRAFFIC_THRASHING) {
        say_thrashing(tally);
        row->count = gt_max(tally->most_moves, tally->most_moves ? 0 : row->count);
    } else {
        row->title = titles[tally->type];
        say_traffic(tally, run);
    }
    const char *kernel = say_touchers(tally, run);
    if (tally->has_allocation && !gt_site_is_known(tally->finding->site))
        gt_finding_say(tally->finding, "Its allocation is the %s at 0x%" PRIx64 ".",
                       GT_BYTES(tally->allocation_bytes), tally->allocation_address);
    if (tally->type != GT_TRAFFIC_THRASHING || tally->pages != 1)
        say_addresses(tally);
    if (tally->prefetches && tally->type <= GT_TRAFFIC_BETWEEN_DEVICES)
        gt_finding_say(tally->finding, "What the program prefetches is not counted here.");
    row->fix = choose_fix(tally, run, kernel);
    row->bytes = tally->bytes > 0 ? tally->bytes : GT_NONE;
    tally->finding->costs_more = !gt_trace_recorded(run->trace, "faults");
    row->cost_ns = tally->lost_ns > 0 ? tally->lost_ns : GT_NONE;
}
