#include "common/units.h"

#include <inttypes.h>
#include <stdio.h>

static const gt_figure not_recorded = {"not recorded"};

/* Three significant digits, in the largest unit that keeps the number under 1000. */
static gt_figure scaled(int64_t value, double step, const char *const units[], int last)
{
    if (value == GT_NONE)
        return not_recorded;
    double size = (double)(value < 0 ? -value : value);
    int unit = 0;
    for (; unit < last && size >= 999.5; unit++)
        size /= step;
    int decimals = unit == 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    gt_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value < 0 ? -size : size,
             units[unit]);
    return figure;
}

gt_figure gt_units_time(int64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(ns, 1000, units, 3);
}

gt_figure gt_units_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    /* Below 1 KiB the exact count is shorter than any rounding of it. */
    return scaled(bytes, 1024, units, bytes > -1024 && bytes < 1024 ? 0 : 4);
}

gt_figure gt_units_count(int64_t count)
{
    if (count == GT_NONE)
        return not_recorded;
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count), out = 0;
    gt_figure figure = {""};
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            figure.text[out++] = ',';
        figure.text[out++] = digits[i];
    }
    return figure;
}

gt_figure gt_units_percent(int64_t part, int64_t whole)
{
    if (part == GT_NONE || whole <= 0)
        return not_recorded;
    double percent = 100.0 * (double)part / (double)whole;
    if (part > 0 && percent < 0.5)
        return (gt_figure){"<1%"};
    gt_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.0f%%", percent);
    return figure;
}
