#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "analyzer/attribution/border.h"
#include "analyzer/attribution/symbol.h"
#include "analyzer/run/ranges.h"

static void assert_takes(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    free(actual);
}

static void names_lose_what_a_reader_skips(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"main", "main"},
        {"<module>", "<module>"},
        {"void ns::solve<std::vector<int> >(int (*)(int), float) const", "ns::solve"},
        {"(anonymous namespace)::Rod::~Rod()", "Rod::~Rod"},
        {"main::{lambda(int)#1}::operator()(int) const", "main::lambda::operator()"},
        {"f(int)::{lambda()#2}::operator()() const [clone .cold]", "f::lambda::operator()"},
        {"bool operator< <int>(A<int>, A<int>)", "operator<"},
        {"A::operator bool() const", "A::operator bool"},
        {"decltype (a->b) get<int>(int)", "get"},
        {"label[abi:cxx11](int)", "label"},
        {"cut<short(", "cut"},
    };
    for (size_t i = 0; i < GT_COUNT(cases); i++)
        assert_takes(gt_symbol_plain(cases[i][0]), cases[i][1]);
    assert_null(gt_symbol_plain(NULL));
}

static void kernels_keep_short_template_arguments(void **state)
{
    (void)state;
    assert_takes(gt_symbol_short("void tridiag<double>(double*)"), "tridiag<double>");
    assert_takes(gt_symbol_short("void k<(int)1, (int)128>(int)"), "k<1, 128>");
    assert_takes(gt_symbol_short("void k<at::native::Functor<float, float>, 4>(int)"), "k");
}

static void scrubbed_paths_lose_their_folders_and_keep_their_side(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/home/ann/solver/app.cu", "app.cu"},
        {"/home/ann/env/lib/python3.12/site-packages/torch/optim/sgd.py",
         ".../site-packages/torch/optim/sgd.py"},
        {"/tmp/torchinductor_ann/ab/cdef.py", ".../torchinductor_.../cdef.py"},
        {"/home/ann/cuda/lib64/libcublas.so.13", "libcublas.so.13"},
        {"/usr/lib/libfoo.so", "/usr/lib/libfoo.so"},
        {"torch/nn/functional.py", "torch/nn/functional.py"},
    };
    for (size_t i = 0; i < GT_COUNT(cases); i++) {
        assert_takes(gt_border_scrub(cases[i][0]), cases[i][1]);
        assert_int_equal(gt_border_side(cases[i][0]), gt_border_side(cases[i][1]));
    }
}

static void a_range_answers_to_its_name_stem_or_a_pattern(void **state)
{
    (void)state;
    assert_true(gt_range_matches("ProfilerStep", "ProfilerStep#12"));
    assert_true(gt_range_matches("layer*", "layer1"));
    assert_true(gt_range_matches("[x]", "[x]"));
    assert_false(gt_range_matches("layer", "layer1"));
    assert_false(gt_range_matches("step", "steps"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_what_a_reader_skips),
        cmocka_unit_test(kernels_keep_short_template_arguments),
        cmocka_unit_test(scrubbed_paths_lose_their_folders_and_keep_their_side),
        cmocka_unit_test(a_range_answers_to_its_name_stem_or_a_pattern),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
