#include "common/text.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/vector.h"

static char *room(gt_text *text, size_t length)
{
    if (text->data == NULL || text->length + length + 1 > text->capacity)
        text->data = gt_vector_grow(text->data, &text->capacity, text->length + length + 1, 1);
    return text->data + text->length;
}

void gt_text_add_list(gt_text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        return;
    vsnprintf(room(text, (size_t)length), (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void gt_text_add(gt_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(text, format, arguments);
    va_end(arguments);
}

void gt_text_add_bytes(gt_text *text, const char *bytes, size_t length)
{
    char *end = memcpy(room(text, length), bytes, length);
    end[length] = '\0';
    text->length += length;
}

const char *gt_text_string(const gt_text *text)
{
    return text->data ? text->data : "";
}

char *gt_text_take(gt_text *text)
{
    char *string = text->data ? text->data : gt_strdup("");
    *text = (gt_text){0};
    return string;
}

void gt_text_free(gt_text *text)
{
    free(text->data);
    *text = (gt_text){0};
}

/* The length of the UTF-8 character at `at`, or 0 if it is malformed. */
static size_t decode(const unsigned char *at, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = *at;
    if (*at < 0x80)
        return 1;
    if (*at < 0xc0 || *at >= 0xf8)
        return 0;
    size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool must_escape(uint32_t code, gt_controls controls)
{
    if (controls == GT_KEEP_CONTROLS || (controls == GT_KEEP_NEWLINES && code == '\n'))
        return false;
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* CI systems obey a line of their log that starts with "::", and "##[" or "##word[" anywhere. */
static bool starts_ci_command(const char *at, bool line_is_blank)
{
    if (at[0] == ':')
        return line_is_blank && at[1] == ':';
    return at[0] == '#' && at[1] == '#' &&
           at[2 + strspn(at + 2, "abcdefghijklmnopqrstuvwxyz")] == '[';
}

char *gt_text_printable(const char *string, gt_controls controls)
{
    gt_text text = {0};
    bool line_is_blank = true; /* Unicode has more blanks, so only ASCII counts as text */
    for (const unsigned char *at = (const unsigned char *)string; at && *at;) {
        uint32_t code;
        size_t length = decode(at, &code);
        bool is_command =
            controls != GT_KEEP_CONTROLS && starts_ci_command((const char *)at, line_is_blank);
        line_is_blank = code == '\n' || (line_is_blank && (code <= ' ' || code > '~'));
        if (length == 0 || is_command || must_escape(code, controls)) {
            gt_text_add(&text, "\\x%02x", *at++);
        } else {
            gt_text_add_bytes(&text, (const char *)at, length);
            at += length;
        }
    }
    return gt_text_take(&text);
}

char *gt_text_shell_word(const char *string)
{
    gt_text word = {0};
    const char *quote = *string && !strpbrk(string, " \t\n!\"#$&'()*;<>?[\\]^`{|}~") ? "" : "'";
    gt_text_add(&word, "%s%s", quote, *string == '-' ? "./" : "");
    for (; *string; string++)
        gt_text_add_bytes(&word, *string == '\'' ? "'\\''" : string, *string == '\'' ? 4 : 1);
    gt_text_add(&word, "%s", quote);
    return gt_text_take(&word);
}

char *gt_text_csv_field(const char *string, gt_controls controls)
{
    char *safe = gt_text_printable(string, controls), *end;
    (void)strtod(safe, &end);
    bool formula = *safe && strchr("=+-@", *safe) && *end;
    const char *quote = *safe == '\0' || strpbrk(safe, ",\"\n") ? "\"" : "";
    gt_text field = {0};
    gt_text_add(&field, "%s%s", quote, formula ? "'" : "");
    for (const char *at = safe; *at; at++)
        gt_text_add_bytes(&field, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    gt_text_add(&field, "%s", quote);
    free(safe);
    return gt_text_take(&field);
}

bool gt_text_equal(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool gt_text_starts(const char *string, const char *prefix)
{
    return string && prefix && strncmp(string, prefix, strlen(prefix)) == 0;
}

bool gt_text_ends(const char *string, const char *suffix)
{
    return string && suffix && strlen(string) >= strlen(suffix) &&
           strcmp(string + strlen(string) - strlen(suffix), suffix) == 0;
}

bool gt_text_contains(const char *string, const char *part)
{
    return string && part && strstr(string, part) != NULL;
}

void gt_warn(const char *format, ...)
{
    gt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(&text, format, arguments);
    va_end(arguments);
    char *safe = gt_text_printable(gt_text_string(&text), GT_ONE_LINE);
    fprintf(stderr, "gputrace: %s\n", safe);
    free(safe);
    gt_text_free(&text);
}
