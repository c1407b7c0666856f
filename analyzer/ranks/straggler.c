#include "analyzer/ranks/straggler.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/units.h"

enum {
    /* A party is late if the others wait this part of the window for it. */
    LATE_PART = 10,
    /* A share of its lateness is mentioned from this part on. */
    NOTABLE_PART = 10,
    MOST_NAMED = 4,
    MOST_CAUSES = 3,
    /* A job is replayed if no more than this part of its kernels match none. */
    UNMATCHED_PART = 4,
};

static const char *keep(gt_judgement *judgement, gt_text *text)
{
    const char *kept = gt_intern_keep(&judgement->strings, text->data);
    gt_text_free(text);
    return kept;
}

static const char *find_doubt(gt_judgement *judgement, int64_t missing)
{
    int64_t all = judgement->total.collectives, matched = judgement->total.matched;
    gt_text text = {0};
    if (missing > 0 && all > 0)
        gt_text_add(&text, "%s rank%s of the job %s missing, so no rank is named as late.",
                    GT_NUMBER(missing), GT_PLURAL(missing), missing == 1 ? "is" : "are");
    else if (matched < all && judgement->party_count > 1)
        gt_text_add(&text,
                    "%s of %s collective kernels match none on another GPU in order, name and "
                    "end, so no rank is blamed for those.",
                    GT_NUMBER(all - matched), GT_NUMBER(all));
    return keep(judgement, &text);
}

static void say_why(gt_text *all, const gt_party *party, const gt_lateness *late)
{
    gt_text line = {0}, *detail = &line;
    bool works = late->work_ns >= late->ns / NOTABLE_PART;
    bool idles = late->idle_ns >= late->ns / NOTABLE_PART;
    gt_text_add(detail, "The others wait %s (%s) for %s, in %s of %s collectives.",
                GT_TIME(late->ns), GT_PERCENT(late->ns, party->window_ns), party->row.label,
                GT_NUMBER(late->count), GT_NUMBER(late->of));
    if (works)
        gt_text_add(detail, " Its GPU works %s longer than theirs before those.",
                    GT_TIME(late->work_ns));
    if (idles)
        gt_text_add(detail, " Its GPU idles %s longer than theirs before those",
                    GT_TIME(late->idle_ns));
    int64_t named_ns = 0;
    for (size_t i = 0; idles && i < late->causes.count && i < MOST_CAUSES; i++) {
        const gt_delay_cause *cause = &late->causes.items[i];
        if (i > 0 && cause->ns < late->idle_ns / NOTABLE_PART)
            break;
        gt_text_add(detail, "%s%s, %s", i ? "; " : ": ", cause->row->text, GT_TIME(cause->ns));
        named_ns = gt_sum(named_ns, cause->ns);
    }
    if (idles && late->causes.count && late->idle_ns - named_ns >= late->idle_ns / NOTABLE_PART)
        gt_text_add(detail, "; the rest in smaller parts");
    gt_text_add(detail, "%s", idles ? "." : "");
    if (late->first_wait_ns >= late->ns / NOTABLE_PART)
        gt_text_add(detail, " That leaves out %s in the first collective, which holds start-up.",
                    GT_TIME(late->first_wait_ns));
    /* A newline in a name from the trace must not pass for the start of another line. */
    char *safe = gt_text_printable(line.data, GT_ONE_LINE);
    gt_text_add(all, "%s%s", all->length ? "\n" : "", safe);
    free(safe);
    gt_text_free(&line);
}

static void take_latest(gt_finding_row *row, const gt_party *party, const gt_lateness *late)
{
    bool idles = late->idle_ns > late->work_ns;
    row->device = party->row.ordinal;
    row->first_ns = late->first_ns;
    row->last_ns = late->last_ns;
    row->worst_ns = late->worst_ns;
    if (idles && late->causes.count) {
        row->file = late->causes.items->row->file;
        row->line = late->causes.items->row->line;
        row->function = row->file ? late->causes.items->row->function : NULL;
    }
    row->fix = idles ? "see to what the late rank's CPU does meanwhile, or spread that over all "
                       "ranks."
                     : "give each rank the same amount of work. If they have it, the late rank's "
                       "GPU is slower: `gputrace diff` compares its kernels with another rank's.";
}

static void describe(gt_judgement *judgement, const gt_party *parties, size_t count,
                     const gt_lateness *all, int64_t late_count)
{
    gt_finding_row *row = &judgement->finding;
    gt_text title = {0}, detail = {0}, ranks = {0};
    int64_t named = 0;
    for (size_t i = 0; i < count; i++) {
        if (!parties[i].row.late)
            continue;
        gt_text_add(&ranks, "%s%" PRId64, ranks.length ? ", " : "", parties[i].row.rank);
        row->count += all[i].count;
        row->cost_ns = gt_min(gt_sum(row->cost_ns, all[i].cost_ns), parties[i].window_ns);
        if (i != judgement->latest && named++ >= MOST_NAMED - 1)
            continue;
        gt_text_add(&title, "%s%s",
                    title.length == 0 ? "the others wait for "
                    : late_count == 2 ? " and "
                                      : ", ",
                    parties[i].row.label);
        say_why(&detail, &parties[i], &all[i]);
    }
    if (late_count > MOST_NAMED)
        gt_text_add(&title, " and %s more", GT_NUMBER(late_count - MOST_NAMED));
    take_latest(row, &parties[judgement->latest], &all[judgement->latest]);
    row->title = keep(judgement, &title);
    row->detail = keep(judgement, &detail);
    row->ranks = keep(judgement, &ranks);
}

static gt_party_row add_up(const gt_party *parties, size_t count)
{
    gt_party_row total = gt_party_blank;
    for (const gt_party *party = parties; party < parties + count; party++) {
        total.collectives += party->row.collectives;
        total.matched += party->row.matched;
        total.exposed_transfer_ns =
            gt_sum(total.exposed_transfer_ns, party->row.exposed_transfer_ns);
        total.exposed_waiting_ns = gt_sum(total.exposed_waiting_ns, party->row.exposed_waiting_ns);
        total.bus_bytes = gt_sum(total.bus_bytes, party->row.bus_bytes);
        total.bus_ns = gt_sum(total.bus_ns, party->row.bus_ns);
    }
    return total;
}

static int64_t largest_communicator(const gt_party *parties, size_t count)
{
    int64_t size = 0;
    for (size_t i = 0; i < count; i++)
        for (int64_t id = 1; id <= (int64_t)parties[i].signatures.count; id++)
            size = gt_max(
                size,
                ((const gt_party_signature_row *)gt_rows_get(&parties[i].signatures, id))->size);
    return size;
}

static bool is_mostly_matched(const gt_party_row *total)
{
    return total->matched > 0 &&
           total->collectives - total->matched <= total->collectives / UNMATCHED_PART;
}

void gt_judgement_make(gt_judgement *judgement, gt_party *parties, size_t count, int64_t missing)
{
    *judgement = (gt_judgement){parties, count, gt_matching_find(parties, count),
                                .finding = gt_finding_blank};
    missing = gt_max(missing, largest_communicator(parties, count) - (int64_t)count);
    judgement->finding.kind = gt_kinds[GT_KIND_STRAGGLER].name;
    judgement->finding.leading = 1;
    const gt_lateness *all = judgement->lateness =
        gt_lateness_measure(parties, count, &judgement->matching);
    int64_t late_count = 0;
    for (size_t i = 0; i < count; i++) {
        parties[i].row.late = missing <= 0 && parties[i].window_ns > 0 &&
                              all[i].ns > parties[i].window_ns / LATE_PART;
        if (parties[i].row.late && (late_count++ == 0 || all[i].ns > all[judgement->latest].ns))
            judgement->latest = i;
    }
    if (late_count)
        describe(judgement, parties, count, all, late_count);
    judgement->total = add_up(parties, count);
    judgement->doubt = find_doubt(judgement, missing);
    judgement->is_whole = missing <= 0 && is_mostly_matched(&judgement->total);
}

void gt_judgement_free(gt_judgement *judgement)
{
    gt_matching_free(&judgement->matching);
    gt_lateness_free(judgement->lateness, judgement->party_count);
    gt_intern_free(&judgement->strings);
}

void gt_judgement_describe_exposed(const gt_judgement *judgement, gt_finding_row *row,
                                   gt_text *detail)
{
    const gt_party_row *total = &judgement->total;
    int64_t exposed_ns = gt_sum(total->exposed_transfer_ns, total->exposed_waiting_ns);
    bool splits = judgement->is_whole && exposed_ns > 0;
    row->fix = !splits ? gt_kinds[GT_KIND_EXPOSED_COMMUNICATION].fix
               : judgement->finding.count
                   ? "the waiting goes with the straggler. To shorten the transfer, send less, or "
                     "start it earlier on a stream of its own, so that other work runs meanwhile."
               : gt_judgement_mostly_waits(judgement)
                   ? "most of it is waiting for other ranks, so even out what they do before each "
                     "collective."
                   : "most of it is transfer. Send less, or start it earlier on a stream of its "
                     "own, so that other work runs meanwhile.";
    if (splits)
        gt_text_add(
            detail,
            "%sOf the collectives' exposed time, %s is waiting for other ranks and %s is transfer.",
            detail->length ? "\n" : "", GT_PERCENT(total->exposed_waiting_ns, exposed_ns),
            GT_PERCENT(total->exposed_transfer_ns, exposed_ns));
    if (total->bus_bytes > 0 && total->bus_ns > 0)
        gt_text_add(detail, "%sThe bus bandwidth is %s%.1f GB/s.", detail->length ? "\n" : "",
                    judgement->is_whole ? "" : "at least ",
                    (double)total->bus_bytes / (double)total->bus_ns);
}
