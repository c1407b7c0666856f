#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "common/intern.h"
#include "common/text.h"
#include "common/units.h"

static void assert_takes(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    free(actual);
}

static void a_map_agrees_with_an_array_through_insertions_and_removals(void **state)
{
    (void)state;
    enum {
        KEYS = 500
    };
    int64_t expected[KEYS] = {0};
    gt_map map = GT_MAP(int64_t);
    uint64_t random = 1;
    for (int64_t turn = 1; turn < 50000; turn++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        int64_t key = (int64_t)(random >> 33) % KEYS;
        const int64_t *found = gt_map_find(&map, key, -key);
        assert_int_equal(found ? *found : 0, expected[key]);
        if (random >> 63)
            *(int64_t *)gt_map_put(&map, key, -key, NULL) = turn;
        else
            assert_int_equal(gt_map_remove(&map, key, -key), expected[key] != 0);
        expected[key] = random >> 63 ? turn : 0;
    }
    gt_map_free(&map);
}

static void equal_strings_are_interned_once(void **state)
{
    (void)state;
    gt_intern intern = {0};
    char copy[] = "one";
    assert_int_equal(gt_intern_string(&intern, "one"), 1);
    assert_int_equal(gt_intern_string(&intern, ""), 2);
    assert_int_equal(gt_intern_string(&intern, NULL), 0);
    assert_ptr_equal(gt_intern_keep(&intern, copy), gt_intern_get(&intern, 1));
    gt_intern_free(&intern);
}

static void figures_round_into_the_next_unit(void **state)
{
    (void)state;
    assert_string_equal(GT_TIME(850), "850 ns");
    assert_string_equal(GT_TIME(999999), "1.00 ms");
    assert_string_equal(GT_BYTES(532 << 20), "532 MiB");
    assert_string_equal(GT_BYTES((1 << 30) - 1), "1.00 GiB");
    assert_string_equal(GT_NUMBER(1234567), "1,234,567");
    assert_string_equal(GT_PERCENT(1, 1000), "<1%");
    assert_string_equal(GT_TIME(GT_NONE), "not recorded");
}

static void sums_skip_the_unknown_and_do_not_overflow(void **state)
{
    (void)state;
    assert_true(gt_sum(GT_NONE, GT_NONE) == GT_NONE);
    assert_true(gt_sum(GT_NONE, -5) == -5);
    assert_true(gt_sum(INT64_MAX, 1) == INT64_MAX);
}

static void printable_text_is_utf8_without_controls(void **state)
{
    (void)state;
    assert_takes(gt_text_printable("caf\xc3\xa9 \xff\033\n", GT_ONE_LINE),
                 "caf\xc3\xa9 \\xff\\x1b\\x0a");
    assert_takes(gt_text_printable("\xc2\x9b\n", GT_KEEP_NEWLINES), "\\xc2\\x9b\n");
}

static void a_file_name_becomes_one_shell_word(void **state)
{
    (void)state;
    assert_takes(gt_text_shell_word("run/a.gputrace"), "run/a.gputrace");
    assert_takes(gt_text_shell_word("it's $x"), "'it'\\''s $x'");
    assert_takes(gt_text_shell_word("-f"), "./-f");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_through_insertions_and_removals),
        cmocka_unit_test(equal_strings_are_interned_once),
        cmocka_unit_test(figures_round_into_the_next_unit),
        cmocka_unit_test(sums_skip_the_unknown_and_do_not_overflow),
        cmocka_unit_test(printable_text_is_utf8_without_controls),
        cmocka_unit_test(a_file_name_becomes_one_shell_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
