/* Writes JSON through YAJL. `key` is NULL for an array's items and for the outermost value. */
#ifndef GT_REPORT_JSON_H
#define GT_REPORT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct gt_json gt_json;

gt_json *gt_json_open(FILE *out, bool indented);
void gt_json_close(gt_json *json);

void gt_json_begin_object(gt_json *json, const char *key);
void gt_json_end_object(gt_json *json);
void gt_json_begin_array(gt_json *json, const char *key);
void gt_json_end_array(gt_json *json);
/* NULL is null. Bytes that are not UTF-8 are written as \xNN. */
void gt_json_string(gt_json *json, const char *key, const char *value);
/* GT_NONE is null. */
void gt_json_number(gt_json *json, const char *key, int64_t value);
/* A number that the caller has formatted. */
void gt_json_decimal(gt_json *json, const char *key, const char *digits);
void gt_json_bool(gt_json *json, const char *key, bool value);

#endif
