#include "common/pattern.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

bool gt_pattern_matches(const char *patterns, const char *text)
{
    while (patterns && text && *patterns) {
        char pattern[128];
        size_t length = strcspn(patterns, "|");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        if (fnmatch(pattern, text, 0) == 0)
            return true;
        patterns += length + (patterns[length] == '|');
    }
    return false;
}
