#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "collector/record/sampling/cpu_quota.h"
#include "collector/record/sampling/history.h"
#include "collector/record/sampling/pace.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/text.h"
#include "schemas/kinds.h"

enum {
    MS = 1000000
};

static void add(gt_thread_history *history, gt_sample_batch *batch, int64_t ms, int state,
                bool has_run, int64_t waited_ns)
{
    gt_history_add(
        history, &(gt_thread_sample){ms * MS, 2 * MS, {.state = state}, has_run, waited_ns}, batch);
}

static void assert_spans(gt_sample_batch *batch, const char *wanted)
{
    gt_text text = {0};
    for (size_t i = 0; i < batch->spans.count; i++) {
        const gt_activity_span *span = &batch->spans.items[i];
        gt_text_add(&text, "%s %d-%d; ", gt_thread_state_name(span->activity.state),
                    (int)(span->start_ns / MS), (int)(span->end_ns / MS));
    }
    assert_string_equal(gt_text_string(&text), wanted);
    gt_text_free(&text);
    gt_sample_batch_free(batch);
}

static void a_wait_for_a_core_lies_under_the_samples_before_it_is_told(void **state)
{
    (void)state;
    gt_thread_history history = {0};
    gt_sample_batch batch = {0};
    add(&history, &batch, 10, GT_THREAD_SLEEP, true, 0);
    add(&history, &batch, 12, GT_THREAD_RUNNING, true, 0);
    for (int ms = 14; ms <= 20; ms += 2)
        add(&history, &batch, ms, GT_THREAD_RUNNING, false, 0);
    add(&history, &batch, 22, GT_THREAD_RUNNING, true, 6 * MS);
    add(&history, &batch, 24, GT_THREAD_IO, true, 0);
    gt_history_end(&history, 26 * MS, 2 * MS, &batch);
    assert_spans(&batch, "sleep 9-11; running 11-15; runnable 15-21; running 21-23; io 23-25; ");
}

static void a_wait_that_was_seen_is_not_counted_again(void **state)
{
    (void)state;
    gt_thread_history history = {0};
    gt_sample_batch batch = {0};
    add(&history, &batch, 10, GT_THREAD_RUNNABLE, true, 0);
    add(&history, &batch, 12, GT_THREAD_RUNNING, true, 2 * MS);
    add(&history, &batch, 14, GT_THREAD_RUNNING, true, 0);
    gt_history_end(&history, 16 * MS, 2 * MS, &batch);
    assert_spans(&batch, "runnable 9-11; running 11-15; ");
}

static void short_waits_add_up(void **state)
{
    (void)state;
    gt_thread_history history = {0};
    gt_sample_batch batch = {0};
    for (int ms = 2; ms <= 2000; ms += 2)
        add(&history, &batch, ms, GT_THREAD_RUNNING, true, MS / 5);
    gt_history_end(&history, 2002 * MS, 2 * MS, &batch);
    int64_t waited_ns = 0;
    for (size_t i = 0; i < batch.spans.count; i++)
        if (batch.spans.items[i].activity.state == GT_THREAD_RUNNABLE)
            waited_ns += batch.spans.items[i].end_ns - batch.spans.items[i].start_ns;
    assert_in_range(waited_ns, 196 * MS, 204 * MS);
    gt_sample_batch_free(&batch);
}

static void a_stall_of_the_sampler_is_a_hole_unless_the_thread_stood_still(void **state)
{
    (void)state;
    gt_thread_history history = {0};
    gt_sample_batch batch = {0};
    add(&history, &batch, 10, GT_THREAD_LOCK, true, 0);
    add(&history, &batch, 500, GT_THREAD_LOCK, false, 0);
    add(&history, &batch, 900, GT_THREAD_IO, true, 0);
    gt_history_end(&history, 902 * MS, 2 * MS, &batch);
    assert_spans(&batch, "lock 9-255; lock 255-501; io 899-901; ");
}

/* 80 threads, of which every sample is a new row, and may add many new stacks. */
static void an_hour_stays_within_its_size(void **state)
{
    (void)state;
    for (int64_t sample_bytes = 40; sample_bytes <= 4000; sample_bytes *= 10) {
        gt_size_budget budget = {0};
        double pressure = 0;
        int64_t total = 0, step_ns = 250 * MS;
        for (int64_t ns = step_ns; ns <= INT64_C(3600000) * MS; ns += step_ns) {
            int64_t bytes = sample_bytes * step_ns / gt_pace_period_ns(pressure, true) +
                            sample_bytes * step_ns / gt_pace_period_ns(pressure, false) * 79;
            bytes = gt_pace_is_spent(pressure) ? 0 : bytes;
            total += bytes;
            pressure = gt_pace_size_pressure(&budget, bytes, ns);
        }
        assert_in_range(total, 50000000, 100000000);
    }
}

static void slow_threads_give_way_first(void **state)
{
    (void)state;
    double pressure = gt_pace_cpu_pressure(0, 0.5, 16);
    assert_int_equal(gt_pace_period_ns(pressure, true), gt_pace_period_ns(0, true));
    assert_int_equal(gt_pace_period_ns(pressure, false), 2 * gt_pace_period_ns(0, false));
    assert_true(gt_pace_cpu_pressure(pressure, 0.01, 16) == 0);
}

static void put(const char *folder, const char *name, const char *text)
{
    char *path = gt_format("%s/%s", folder, name);
    FILE *file = text ? fopen(path, "w") : NULL;
    assert_true(text ? file && fputs(text, file) >= 0 && fclose(file) == 0
                     : mkdir(path, 0700) == 0);
    free(path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void the_tightest_quota_counts_in_either_version(void **state)
{
    (void)state;
    char folder[] = "/tmp/gputrace-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *table = gt_format("%s/mounts", folder);
    char *mounts = gt_format("1 0 0:1 / %s/two rw shared:1 - cgroup2 cgroup2 rw\n"
                             "2 0 0:2 /box %s/one rw - cgroup cgroup rw,cpu,cpuacct\n"
                             "3 0 0:3 / %s/two rw - cgroup cgroup rw,cpuset\n",
                             folder, folder, folder);
    const char *const entries[][2] = {
        {"mounts", mounts},
        {"two", NULL},
        {"two/job", NULL},
        {"two/job/cpu.max", "250000 100000\n"},
        {"two/job/step", NULL},
        {"two/job/step/cpu.max", "max 100000\n"},
        {"one", NULL},
        {"one/cpu.cfs_quota_us", "25000\n"},
        {"one/cpu.cfs_period_us", "50000\n"},
    };
    for (size_t i = 0; i < GT_COUNT(entries); i++)
        put(folder, entries[i][0], entries[i][1]);
    assert_int_equal(gt_cpu_quota_find("0::/job/step\n", table), 250);
    assert_int_equal(gt_cpu_quota_find("3:cpuset:/job\n2:cpu,cpuacct:/box\n0::/\n", table), 50);
    assert_true(gt_cpu_quota_find("2:cpu,cpuacct:/boxes\n0::/other\n", table) == GT_NONE);
    nftw(folder, remove_entry, 8, FTW_DEPTH);
    free(mounts);
    free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_for_a_core_lies_under_the_samples_before_it_is_told),
        cmocka_unit_test(a_wait_that_was_seen_is_not_counted_again),
        cmocka_unit_test(short_waits_add_up),
        cmocka_unit_test(a_stall_of_the_sampler_is_a_hole_unless_the_thread_stood_still),
        cmocka_unit_test(an_hour_stays_within_its_size),
        cmocka_unit_test(slow_threads_give_way_first),
        cmocka_unit_test(the_tightest_quota_counts_in_either_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
