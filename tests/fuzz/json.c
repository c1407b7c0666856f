/* libFuzzer's way into the JSON importer. Whatever the bytes, it must refuse them with a message or
 * write sound rows. This file takes the inserter's place and checks each row instead of storing it,
 * which is a hundred times faster than making a database. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/import/convert.h"
#include "analyzer/import/input.h"
#include "store/inserter.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

static int64_t last_call;

static void require(bool holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        abort();
    }
}

static void check_row(const gt_table *table, const void *row)
{
    for (int i = 0; i < table->column_count; i++) {
        const gt_column *column = &table->columns[i];
        const void *field = (const char *)row + column->offset;
        if (column->type == GT_COLUMN_TEXT) {
            const char *text = *(const char *const *)field;
            require(text == NULL || strlen(text) < 1 << 16, column->name);
            continue;
        }
        int64_t number = *(const int64_t *)field;
        if (column->is_time && !(column->type == GT_COLUMN_OPTIONAL && number == GT_NONE))
            require(number >= 0 && number < GT_TIME_LIMIT, column->name);
        if (column->type == GT_COLUMN_REFERENCE)
            require(number >= 0, column->name);
    }
    if (table == &gt_call_table) {
        const gt_call_row *call = row;
        require(call->id > last_call && call->id % 2 == 1, "a call's key is out of order");
        last_call = call->id;
    }
}

void gt_inserter_init(gt_inserter *inserter, sqlite3 *db)
{
    *inserter = (gt_inserter){.db = db};
    last_call = 0;
}

int64_t gt_inserter_add(gt_inserter *inserter, const gt_table *table, const void *row)
{
    return gt_inserter_try(inserter, table, row);
}

bool gt_inserter_try(gt_inserter *inserter, const gt_table *table, const void *row)
{
    gt_inserter_add_many(inserter, table, row, 1);
    return true;
}

size_t gt_inserter_try_many(gt_inserter *inserter, const gt_table *table, const void *rows,
                            size_t count)
{
    gt_inserter_add_many(inserter, table, rows, count);
    return count;
}

void gt_inserter_add_many(gt_inserter *inserter, const gt_table *table, const void *rows,
                          size_t count)
{
    (void)inserter;
    for (size_t i = 0; i < count; i++)
        check_row(table, (const char *)rows + i * table->row_size);
}

void gt_inserter_run(gt_inserter *inserter, const char *sql)
{
    (void)inserter, (void)sql;
}

bool gt_inserter_close(gt_inserter *inserter, gt_error *error)
{
    (void)inserter, (void)error;
    return true;
}

/* Most changes to bytes end at the JSON parser. Half the time, a number is changed instead. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    static const char *const numbers[] = {"0",
                                          "1",
                                          "2",
                                          "7",
                                          "-1",
                                          "0.001",
                                          "null",
                                          "\"x\"",
                                          "4294967295",
                                          "1e15",
                                          "-1e15",
                                          "3.6e13",
                                          "9223372036854775807",
                                          "-9223372036854775807",
                                          "9223372036854775.807",
                                          "-9223372036854775.807"};
    const char *number = numbers[rand_r(&seed) % GT_COUNT(numbers)];
    size_t start = 1 + (size_t)rand_r(&seed) % (size + 1), length = strlen(number);
    while (start < size && !(bytes[start - 1] == ':' && strchr("-0123456789", bytes[start])))
        start++;
    if (rand_r(&seed) % 2 || start >= size || size + length > room)
        return LLVMFuzzerMutate(bytes, size, room);
    size_t end = start;
    while (end < size && strchr("-.e0123456789", bytes[end]))
        end++;
    memmove(bytes + start + length, bytes + end, size - end);
    for (size_t i = 0; i < length; i++)
        bytes[start + i] = (uint8_t)number[i];
    return size - (end - start) + length;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    gt_error error = {""};
    char source[32];
    int input = memfd_create("input", 0);
    require(input >= 0 && gt_scratch_write(input, bytes, size, &error), "cannot keep the input");
    snprintf(source, sizeof source, "/proc/self/fd/%d", input);
    require(gt_convert(source, "", NULL, &error) || error.message[0], "refused without a message");
    close(input);
    return 0;
}
