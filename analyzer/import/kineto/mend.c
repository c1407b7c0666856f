#include "analyzer/import/kineto/mend.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <yajl_parse.h>

#include "common/vector.h"

typedef struct {
    const char *at, *end;
    gt_text *out;
    GT_VECTOR(char) open; /* the brackets that are open */
    bool wants_key;
} mender;

const char *gt_mend_skip_blanks(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* What follows the mark, if that is the next thing but for blanks; else NULL. NULL stays NULL. */
static const char *after(char mark, const char *at, const char *end)
{
    at = at ? gt_mend_skip_blanks(at, end) : end;
    return at < end && *at == mark ? at + 1 : NULL;
}

bool gt_mend_is_key(const char *at, const char *end, const char *const *keys)
{
    for (; at < end && *at == '"' && *keys; keys++) {
        size_t length = strlen(*keys);
        if ((size_t)(end - at) > length + 1 && memcmp(at + 1, *keys, length) == 0 &&
            at[length + 1] == '"')
            return after(':', at + length + 2, end) != NULL;
    }
    return false;
}

bool gt_mend_is_event_key_after(char mark, const char *at, const char *end)
{
    static const char *const keys[] = {"ph",  "cat",  "name", "pid", "tid", "ts",
                                       "dur", "args", "id",   "s",   "bp",  NULL};
    at = after(mark, at, end);
    return at && gt_mend_is_key(gt_mend_skip_blanks(at, end), end, keys);
}

/* Whether the rest of the event can follow a string that ends just before `at`. */
static bool can_follow_string(const mender *mend, const char *at)
{
    const char *end = mend->end;
    if (mend->wants_key)
        return after(':', at, end);
    if (*gt_vector_last(&mend->open) == '[')
        return after(',', at, end) || after(']', at, end);
    if (mend->open.count == 1)
        return gt_mend_is_event_key_after(',', at, end) || after('}', at, end) == end;
    const char *key = after('"', after(',', at, end), end), *closed = after('}', at, end);
    const char *key_end = key ? memchr(key, '"', (size_t)(end - key)) : NULL;
    return (key_end && after(':', key_end + 1, end)) || after(',', closed, end) ||
           after('}', closed, end) || after(']', closed, end);
}

/* The closing quote, if the string is valid as it stands. */
static const char *valid_string_end(const char *at, const char *end)
{
    for (; at < end && (unsigned char)*at >= ' '; at++) {
        if (*at == '"')
            return at;
        if (*at != '\\')
            continue;
        if (++at == end || *at == '\0' || !strchr("\"\\/bfnrtu", *at))
            return NULL;
        for (int digit = 1; *at == 'u' && digit <= 4; digit++)
            if (end - at <= digit || !isxdigit((unsigned char)at[digit]))
                return NULL;
    }
    return NULL;
}

/* A string with one flaw was not escaped at all, so each of its bytes stands for itself. */
static bool mend_string(mender *mend)
{
    const char *at = mend->at + 1, *close = valid_string_end(at, mend->end);
    if (close && can_follow_string(mend, close + 1)) {
        gt_text_add_bytes(mend->out, mend->at, (size_t)(close + 1 - mend->at));
        mend->at = close + 1;
        return true;
    }
    gt_text_add_bytes(mend->out, "\"", 1);
    for (; at < mend->end && !mend->wants_key; at++) {
        if (*at == '"' && can_follow_string(mend, at + 1)) {
            gt_text_add_bytes(mend->out, "\"", 1);
            mend->at = at + 1;
            return true;
        }
        if (*at == '"' || *at == '\\' || (unsigned char)*at < ' ')
            gt_text_add(mend->out, "\\u%04x", (unsigned)*at);
        else
            gt_text_add_bytes(mend->out, at, 1);
    }
    return false;
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || (byte && strchr("+-.()", byte));
}

/* Covers inf, -Infinity, NaN and -nan(ind). */
static void mend_word(mender *mend)
{
    const char *word = mend->at, *letters = word + (*word == '-' || *word == '+');
    while (mend->at < mend->end && is_in_word(*mend->at))
        mend->at++;
    if (mend->at - letters >= 3 &&
        (strncasecmp(letters, "inf", 3) == 0 || strncasecmp(letters, "nan", 3) == 0))
        gt_text_add(mend->out, "null");
    else
        gt_text_add_bytes(mend->out, word, (size_t)(mend->at - word));
}

static void copy_mark(mender *mend)
{
    char mark = *mend->at;
    gt_text_add_bytes(mend->out, mend->at++, 1);
    if (mark == '{' || mark == '[')
        gt_vector_push(&mend->open, mark);
    else if (mark == '}' || mark == ']')
        mend->open.count--;
    if (mark == '{' || mark == '[' || mark == ',' || mark == ':')
        mend->wants_key = mark != ':' && *gt_vector_last(&mend->open) == '{';
}

static bool is_valid(const gt_text *text)
{
    yajl_handle handle = yajl_alloc(NULL, NULL, NULL);
    yajl_config(handle, yajl_dont_validate_strings, 1);
    bool valid =
        yajl_parse(handle, (const unsigned char *)text->data, text->length) == yajl_status_ok &&
        yajl_complete_parse(handle) == yajl_status_ok;
    yajl_free(handle);
    return valid;
}

bool gt_mend_event(const char *at, const char *end, gt_text *mended)
{
    mender mend = {at, end, .out = mended};
    mended->length = 0;
    if (at == end || *at != '{')
        return false;
    copy_mark(&mend);
    bool ok = true;
    while (ok && mend.at < end && mend.open.count > 0) {
        if (*mend.at == '"')
            ok = mend_string(&mend);
        else if (is_in_word(*mend.at))
            mend_word(&mend);
        else
            copy_mark(&mend);
    }
    gt_vector_free(&mend.open);
    return ok && mend.at == end && is_valid(mended);
}
