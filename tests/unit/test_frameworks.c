#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "analyzer/attribution/framework.h"
#include "analyzer/findings/kind.h"
#include "common/alloc.h"
#include "common/text.h"

/* A misspelt topic would only make its advice vanish. */
static void every_topic_is_a_kind_of_finding(void **state)
{
    (void)state;
    int topics = 0;
    for (GT_EACH_FRAMEWORK(framework))
        for (const gt_advice *row = framework->advice; row && row->fix; row++)
            for (const char *at = row->topics; at; at = strchr(at + 1, '|'), topics++) {
                at += *at == '|';
                char *kind = gt_format("%.*s", (int)strcspn(at, "|/"), at);
                if (gt_kind_find(kind) == NULL)
                    fail_msg("%s has advice on \"%s\"", framework->name, kind);
                free(kind);
            }
    assert_true(topics > 0);
}

static void an_environment_named_after_a_framework_is_not_it(void **state)
{
    (void)state;
    const gt_framework *framework =
        gt_framework_of_frame("get", "/envs/libtorch/lib/site-packages/cupy/_core/core.py", NULL);
    assert_string_equal(framework->name, "CuPy");
    assert_null(gt_framework_of_frame("f", "/envs/libtorch/lib/site-packages/numpy/a.py", NULL));
}

static void an_operator_is_named_without_its_overload(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"at::_ops::add__Tensor::call", "aten::add_"},
        {"at::_ops::sum_dim_IntList::redispatch", "aten::sum"},
        {"at::_ops::where_self_out::call", "aten::where"},
        {"at::_ops::sort_values_stable::call", "aten::sort"},
        {"at::_ops::native_batch_norm::call", "aten::native_batch_norm"},
        {"at::_ops::_values::call", "aten::_values"},
    };
    for (size_t i = 0; i < GT_COUNT(cases); i++) {
        char *name = gt_framework_of_operator("aten::add")->operator_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_topic_is_a_kind_of_finding),
        cmocka_unit_test(an_environment_named_after_a_framework_is_not_it),
        cmocka_unit_test(an_operator_is_named_without_its_overload),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
