#include "analyzer/attribution/symbol.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"

enum {
    SHORT_ARGUMENTS = 24
};

/* Just past the bracket that closes the one at `at`, or the end. */
static const char *skip_brackets(const char *at)
{
    int depth = 0;
    do {
        if (strchr("<([{", *at))
            depth++;
        else if (strchr(">)]}", *at) && !(*at == '>' && at[-1] == '-'))
            depth--;
    } while (*++at && depth > 0);
    return at;
}

/* The length of "operator<<" and the like, whose signs are no brackets; 0 for anything else. */
static size_t operator_length(const char *at)
{
    if (!gt_text_starts(at, "operator") || isalnum((unsigned char)at[8]) || at[8] == '_')
        return 0;
    if (gt_text_starts(at + 8, "()") || gt_text_starts(at + 8, "[]"))
        return 10;
    if (at[8] == ' ')
        return 9;
    /* Template arguments follow most signs with no space between: "operator=<int>". */
    size_t signs = at[8] == '<' ? 1 + (at[9] == '<') : 0;
    return 8 + signs + strspn(at + 8 + signs, ">=+-*/%&|^!~");
}

/* The length of a namespace that tells a reader nothing, with its "::". */
static size_t noise_length(const char *at)
{
    static const char *const prefixes[] = {
        "(anonymous namespace)", "THRUST_", "CUB_", "_GLOBAL__N", "__cxx11", "_V_"};
    for (size_t i = 0; i < GT_COUNT(prefixes); i++) {
        if (!gt_text_starts(at, prefixes[i]))
            continue;
        const char *end = at + strlen(prefixes[i]);
        while (isalnum((unsigned char)*end) || *end == '_')
            end++;
        return gt_text_starts(end, "::") ? (size_t)(end - at) + 2 : 0;
    }
    return 0;
}

/* Without the casts that some demanglers write: <(int)128>. */
static void add_arguments(gt_text *out, const char *at, const char *end)
{
    while (at < end) {
        const char *after = *at == '(' ? skip_brackets(at) : at;
        if (after > at && after < end && isdigit((unsigned char)*after))
            at = after;
        gt_text_add_bytes(out, at++, 1);
    }
}

static char *shorten(const char *name, bool keep_arguments)
{
    gt_text out = {0};
    if (name == NULL)
        return NULL;
    /* Python's <module> and <lambda>, and names that are no C++ at all. */
    const char *at = *name == '<' || !strpbrk(name, "(<:[") ? "" : name;
    while (*at) {
        bool at_word = at == name || at[-1] == ':' || at[-1] == ' ';
        size_t length = at_word ? operator_length(at) : 0;
        if (length) {
            gt_text_add_bytes(&out, at, length);
            at += length + (at[length] == ' ' && at[length + 1] == '<');
        } else if (at_word && noise_length(at)) {
            at += noise_length(at);
        } else if (strchr("<([{", *at)) {
            const char *end = skip_brackets(at);
            bool last = !gt_text_starts(end, "::") && !gt_text_starts(end, " const::");
            if (*at == '(' && last && out.length && *end != ' ')
                break;
            if (*at == '(' && last && (gt_text_starts(end, " const") || gt_text_starts(end, " [")))
                break;
            if (*at == '{')
                gt_text_add(&out, "lambda");
            else if (*at == '<' && keep_arguments && last && end - at <= SHORT_ARGUMENTS)
                add_arguments(&out, at, end);
            at = gt_text_starts(end, " const::") ? end + 6 : end;
        } else if (*at == ' ') {
            gt_text_free(&out); /* that was the return type */
            at++;
        } else {
            gt_text_add_bytes(&out, at++, 1);
        }
    }
    if (out.length == 0)
        gt_text_add(&out, "%s", name);
    return gt_text_take(&out);
}

char *gt_symbol_plain(const char *name)
{
    return shorten(name, false);
}

char *gt_symbol_short(const char *name)
{
    return shorten(name, true);
}

char *gt_symbol_kernel(const char *name)
{
    char *label = gt_symbol_short(name);
    const char *argument = gt_text_starts(label, "cutlass::Kernel") ? strchr(name, '<') : NULL;
    if (argument == NULL)
        return label;
    free(label);
    return gt_format("%.*s", (int)strcspn(argument + 1, "<,>"), argument + 1);
}

const char *gt_symbol_last(const char *plain)
{
    for (const char *next; plain && (next = strstr(plain, "::")) != NULL;)
        plain = next + 2;
    return plain;
}

char *gt_symbol_as_call(const char *plain)
{
    if (gt_text_equal(plain, "operator()"))
        return gt_strdup("a lambda or functor");
    if (gt_text_starts(plain, "a ")) /* A framework's entry point may be named in words. */
        return gt_strdup(plain);
    if (gt_text_ends(plain, "::operator()"))
        return gt_format("%.*s()", (int)(strlen(plain) - strlen("::operator()")), plain);
    bool is_bare = operator_length(gt_symbol_last(plain)) > 0;
    return gt_format("%s%s", plain, is_bare || gt_text_ends(plain, ">") ? "" : "()");
}
