#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "analyzer/cuda/engine.h"
#include "common/median.h"
#include "common/record_file.h"

typedef struct {
    int64_t fields[GT_RECORD_FILE_FIELDS];
} record;

static record record_at(int number)
{
    static const int64_t values[] = {0, 1, -1, 63, 64, -65, 1 << 20, INT64_MAX, INT64_MIN, 0, 0};
    record made;
    for (int i = 0; i < GT_RECORD_FILE_FIELDS; i++)
        made.fields[i] = values[(size_t)(number * (i + 1) + number / 11) % GT_COUNT(values)];
    return made;
}

static void check_file(size_t memory_bytes)
{
    const int records = 3000;
    gt_error error;
    gt_record_file *file = gt_record_file_new(memory_bytes);
    for (int i = 0; i < records; i++)
        gt_record_file_put(file, record_at(i).fields, sizeof(record));
    for (int reading = 0; reading < 2; reading++) {
        record read;
        gt_record_file_rewind(file);
        for (int i = 0; i < records; i++) {
            assert_true(gt_record_file_get(file, &read, sizeof read));
            assert_memory_equal(&read, record_at(i).fields, sizeof read);
        }
        assert_false(gt_record_file_get(file, &read, sizeof read));
    }
    assert_true(gt_record_file_check(file, &error));
    gt_record_file_free(file);
}

static void a_record_file_gives_back_its_records_from_memory_and_from_a_file(void **state)
{
    (void)state;
    check_file(1 << 20);
    check_file(1000);
    check_file(0);
}

static void a_record_file_says_why_it_cannot_spill(void **state)
{
    (void)state;
    gt_error error;
    record read;
    setenv("TMPDIR", "/no/such/folder", 1);
    gt_record_file *file = gt_record_file_new(100);
    for (int i = 0; i < 100; i++)
        gt_record_file_put(file, record_at(i).fields, sizeof(record));
    gt_record_file_rewind(file);
    assert_false(gt_record_file_get(file, &read, sizeof read));
    assert_false(gt_record_file_check(file, &error));
    assert_non_null(strstr(error.message, "/no/such/folder"));
    gt_record_file_free(file);
    unsetenv("TMPDIR");
}

static void work_flows_round_what_is_booked(void **state)
{
    (void)state;
    gt_bookings bookings = {0};
    assert_int_equal(gt_bookings_take(&bookings, 100000, 50000, GT_WHOLE_ENGINE), 150000);
    assert_int_equal(gt_bookings_take(&bookings, 300000, 50000, 256), 350000);
    assert_int_equal(gt_bookings_admit(&bookings, 99999, 1), 99999);
    assert_int_equal(gt_bookings_admit(&bookings, 100000, 1), 150000);
    assert_int_equal(gt_bookings_admit(&bookings, 310000, 768), 310000);
    assert_int_equal(gt_bookings_admit(&bookings, 310000, 769), 350000);
    assert_int_equal(gt_bookings_room(&bookings, 120000, 320000), 150000);

    assert_int_equal(gt_bookings_take(&bookings, 0, 20000, 1), 20000);
    assert_int_equal(gt_bookings_take(&bookings, 90000, 170000, 1), 360000);
    assert_int_equal(bookings.count, 2);
    assert_int_equal(gt_bookings_room(&bookings, 0, 400000), 70000 + 40000);
}

static void bookings_forget_the_earliest(void **state)
{
    (void)state;
    gt_bookings bookings = {0};
    for (int64_t i = 0; i < 1000; i++)
        gt_bookings_take(&bookings, i * 100000, 10000, GT_WHOLE_ENGINE);
    assert_int_equal(gt_bookings_admit(&bookings, 0, 1), 0);
    assert_int_equal(gt_bookings_admit(&bookings, 96000000, 1), 96010000);
}

static void a_median_covers_the_whole_series(void **state)
{
    (void)state;
    gt_median median = {0};
    assert_int_equal(gt_median_value(&median, 7), 7);
    for (int64_t i = 0; i < 1000000; i++)
        gt_median_add(&median, i);
    assert_in_range(gt_median_value(&median, 0), 450000, 550000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_file_gives_back_its_records_from_memory_and_from_a_file),
        cmocka_unit_test(a_record_file_says_why_it_cannot_spill),
        cmocka_unit_test(work_flows_round_what_is_booked),
        cmocka_unit_test(bookings_forget_the_earliest),
        cmocka_unit_test(a_median_covers_the_whole_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
