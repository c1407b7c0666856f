#include "analyzer/import/kineto/decimal.h"

#include <stdbool.h>

enum {
    HUGE_EXPONENT = 1 << 24
};

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

static bool parse_exponent(const char *at, const char *end, int64_t *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if (*at != 'e' && *at != 'E')
        return false;
    bool negative = ++at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end || skip_digits(at, end) != end)
        return false;
    for (; at < end; at++)
        *exponent = gt_min(*exponent * 10 + (*at - '0'), HUGE_EXPONENT);
    *exponent = negative ? -*exponent : *exponent;
    return true;
}

static int64_t parse_any(const char *text, const char *end, int scale)
{
    const char *point = skip_digits(text, end), *last = point;
    if (point < end && *point == '.')
        last = skip_digits(point + 1, end);
    int64_t exponent, value = 0;
    if (point == text || !parse_exponent(last, end, &exponent))
        return GT_NONE;
    int64_t wanted = (point - text) + exponent + scale; /* digits in the result */
    const char *at = text;
    for (; wanted > 0 && (at < last || value != 0); wanted--) {
        at += at == point && at < last;
        int digit = at < last ? *at++ - '0' : 0;
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return GT_NONE;
    }
    at += at == point && at < last;
    return value + (wanted == 0 && at < last && *at >= '5' && value < INT64_MAX);
}

int64_t gt_decimal_parse(const char *text, size_t length, int scale)
{
    bool negative = length > 0 && *text == '-';
    const char *first = text + negative, *at = first, *end = text + length;
    /* Nearly every number is a few digits, with no more decimals than the scale. */
    uint64_t value = 0;
    for (; at < end && (unsigned)(*at - '0') < 10; at++)
        value = value * 10 + (unsigned)(*at - '0');
    bool small = at > first && at - first + scale <= 19;
    at += at < end && *at == '.';
    for (int place = 0; place < scale; place++)
        value = value * 10 + (at < end && (unsigned)(*at - '0') < 10 ? (unsigned)(*at++ - '0') : 0);
    int64_t whole =
        small && at == end && value <= INT64_MAX ? (int64_t)value : parse_any(first, end, scale);
    return negative && whole != GT_NONE ? -whole : whole;
}
