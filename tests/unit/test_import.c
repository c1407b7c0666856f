/* The importers' sorter and their reading of numbers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "analyzer/import/kineto/decimal.h"
#include "analyzer/import/sorter.h"

static gt_sort_key key_of(int64_t number)
{
    return (gt_sort_key){number * 7919 % 101 - 50, number * 31 % 3};
}

static size_t words_of(int64_t number)
{
    return 1 + (size_t)(number * 13) % (GT_SORTER_LARGEST_RECORD / sizeof(int64_t));
}

static gt_sorter *filled_sorter(size_t memory_bytes, int64_t count)
{
    gt_sorter *sorter = gt_sorter_new(memory_bytes);
    for (int64_t number = 0; number < count; number++) {
        int64_t *record = gt_sorter_add(sorter, key_of(number), words_of(number) * sizeof *record);
        record[0] = record[words_of(number) - 1] = number;
    }
    return sorter;
}

static void check_sorting(size_t memory_bytes, int64_t count)
{
    gt_sorter *sorter = filled_sorter(memory_bytes, count);
    int64_t seen = 0, last = -1;
    gt_sort_key key;
    for (const int64_t *record; (record = gt_sorter_next(sorter, &key)) != NULL; seen++) {
        int64_t number = record[0];
        assert_int_equal(record[words_of(number) - 1], number);
        assert_true(key.first == key_of(number).first && key.second == key_of(number).second);
        int64_t place = (key.first + 50) * 3 * count + key.second * count + number;
        assert_true(place > last);
        last = place;
    }
    assert_int_equal(seen, count);
    assert_null(gt_sorter_next(sorter, &key));
    assert_true(gt_sorter_close(sorter, &(gt_error){0}));
}

static void sorts_stably_in_any_amount_of_memory(void **state)
{
    (void)state;
    check_sorting(1 << 24, 0);
    check_sorting(1 << 24, 5000);
    check_sorting(200000, 5000);
    check_sorting(0, 500);
}

static void reports_a_temporary_file_that_cannot_be_made(void **state)
{
    (void)state;
    setenv("TMPDIR", "/dev/null/folder", 1);
    gt_sorter *sorter = filled_sorter(0, 100);
    gt_sort_key key;
    gt_error error;
    assert_null(gt_sorter_next(sorter, &key));
    assert_false(gt_sorter_close(sorter, &error));
    assert_non_null(strstr(error.message, "TMPDIR"));
    unsetenv("TMPDIR");
}

static void reads_decimals_exactly(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int scale;
        int64_t value;
    } cases[] = {
        {"0", 3, 0},
        {"-12", 0, -12},
        {"7.0", 0, 7},
        {"1712195495519689.001", 3, 1712195495519689001},
        {"1.712195495519689001E+15", 3, 1712195495519689001},
        {"0.0004999", 3, 0},
        {"0.0005", 3, 1},
        {"-1.9996", 3, -2000},
        {"5e-4", 3, 1},
        {"5e-5", 3, 0},
        {"0e99999999999999999999", 3, 0},
        {"0.000000000000000000000001e24", 0, 1},
        {"9223372036854775807", 0, INT64_MAX},
        {"9223372036854775808", 0, GT_NONE},
        {"18446744073709551617", 0, GT_NONE},
        {"9223372036854775.808", 3, GT_NONE},
        {"1e99999999999999999999", 0, GT_NONE},
        {"", 0, GT_NONE},
        {"-", 0, GT_NONE},
        {".5", 3, GT_NONE},
        {"1e", 0, GT_NONE},
        {"7 days", 0, GT_NONE},
    };
    for (size_t i = 0; i < GT_COUNT(cases); i++)
        if (gt_decimal_parse(cases[i].text, strlen(cases[i].text), cases[i].scale) !=
            cases[i].value)
            fail_msg("\"%s\" is misread", cases[i].text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_stably_in_any_amount_of_memory),
        cmocka_unit_test(reports_a_temporary_file_that_cannot_be_made),
        cmocka_unit_test(reads_decimals_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
