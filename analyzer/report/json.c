#include "analyzer/report/json.h"

#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "common/alloc.h"
#include "common/number.h"
#include "common/text.h"

struct gt_json {
    yajl_gen generator;
};

static void write_out(void *out, const char *text, size_t length)
{
    fwrite(text, 1, length, out);
}

gt_json *gt_json_open(FILE *out, bool indented)
{
    gt_json *json = GT_NEW(gt_json);
    json->generator = yajl_gen_alloc(NULL);
    yajl_gen_config(json->generator, yajl_gen_beautify, indented);
    yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
    yajl_gen_config(json->generator, yajl_gen_print_callback, write_out, out);
    return json;
}

void gt_json_close(gt_json *json)
{
    yajl_gen_free(json->generator);
    free(json);
}

static void put_string(gt_json *json, const char *string)
{
    const char *rest = string;
    while (*rest && !(*rest & 0x80))
        rest++;
    char *valid = *rest ? gt_text_printable(string, GT_KEEP_CONTROLS) : NULL;
    string = valid ? valid : string;
    yajl_gen_string(json->generator, (const unsigned char *)string, strlen(string));
    free(valid);
}

static yajl_gen after_key(gt_json *json, const char *key)
{
    if (key)
        put_string(json, key);
    return json->generator;
}

void gt_json_begin_object(gt_json *json, const char *key)
{
    yajl_gen_map_open(after_key(json, key));
}

void gt_json_end_object(gt_json *json)
{
    yajl_gen_map_close(json->generator);
}

void gt_json_begin_array(gt_json *json, const char *key)
{
    yajl_gen_array_open(after_key(json, key));
}

void gt_json_end_array(gt_json *json)
{
    yajl_gen_array_close(json->generator);
}

void gt_json_string(gt_json *json, const char *key, const char *value)
{
    yajl_gen generator = after_key(json, key);
    if (value)
        put_string(json, value);
    else
        yajl_gen_null(generator);
}

void gt_json_number(gt_json *json, const char *key, int64_t value)
{
    if (value == GT_NONE)
        yajl_gen_null(after_key(json, key));
    else
        yajl_gen_integer(after_key(json, key), value);
}

void gt_json_decimal(gt_json *json, const char *key, const char *digits)
{
    yajl_gen_number(after_key(json, key), digits, strlen(digits));
}

void gt_json_bool(gt_json *json, const char *key, bool value)
{
    yajl_gen_bool(after_key(json, key), value);
}
