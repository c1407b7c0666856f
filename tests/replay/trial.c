/* Prints the saving of a trial that is spelled out, with no finding behind it:
 * `trial TRACE [pin LINE | cut PROCESS START_NS END_NS]...`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/replay/remedy.h"
#include "analyzer/session/analysis.h"

static void pin_line(gt_trial *trial, const gt_call_log *log, int64_t line)
{
    for (int64_t id = 1; id <= gt_causes_count(log->causes); id++)
        if (gt_causes_at(log->causes, id)->site->line == line)
            gt_remedy_pin(trial, log, gt_causes_at(log->causes, id)->site);
}

static int64_t number(const char *text)
{
    return strtoll(text, NULL, 10);
}

static bool price(gt_run *run, int count, char **words, gt_error *error)
{
    gt_call_log *log = gt_call_log_new(run);
    gt_feed *feed = gt_feed_open(run->trace, 1U << GT_FEED_RANGE | 1U << GT_FEED_CALL);
    for (const gt_feed_item *item; (item = gt_feed_next(feed)) != NULL;) {
        const gt_call *call = gt_run_advance(run, item);
        if (call)
            gt_call_log_add(log, call);
    }
    gt_call_log_rewind(log);
    gt_trial *parts = gt_trial_new(log);
    for (int i = 0; i < count; i++)
        if (gt_text_equal(words[i], "pin") && i + 1 < count)
            pin_line(parts, log, number(words[i + 1]));
        else if (gt_text_equal(words[i], "cut") && i + 3 < count)
            gt_trial_cut_host_time(parts, log, number(words[i + 1]),
                                   (gt_span){number(words[i + 2]), number(words[i + 3])});
    gt_trial *trial = gt_trial_copy(log, parts);
    gt_replay replay = gt_replay_begin(log);
    gt_replay_try(&replay, log, &trial, 1);
    printf("%" PRId64 "\n", trial->saving_ns);
    gt_trial_free(parts);
    gt_trial_free(trial);
    gt_call_log_free(log);
    return gt_feed_close(feed, error);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: trial TRACE [pin LINE | cut PROCESS START_NS END_NS]...\n", stderr);
        return 2;
    }
    gt_error error;
    gt_analysis *analysis = gt_analysis_open(argv[1], NULL, NULL, &error);
    gt_run *run = analysis ? gt_run_new(analysis->trace, NULL, NULL, &error) : NULL;
    bool ok = run && price(run, argc - 2, argv + 2, &error);
    if (!ok)
        gt_warn("%s", error.message);
    gt_run_free(run);
    gt_analysis_close(analysis);
    return ok ? 0 : 2;
}
