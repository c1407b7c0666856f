#include "gui/scene/sheet.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/units.h"
#include "gui/scene/scene.h"

void gt_sheet_free(gt_sheet *sheet)
{
    g_free(sheet->search);
    gt_vector_free(&sheet->order);
}

static char *folded_text(const gt_sheet *sheet, size_t row, int column)
{
    gt_cell cell = sheet->cell(sheet->data, row, column);
    char *valid = g_utf8_make_valid(cell.text ? cell.text : "", -1);
    char *folded = g_utf8_casefold(valid, -1);
    g_free(valid);
    free(cell.text);
    return folded;
}

static bool matches(const gt_sheet *sheet, size_t row)
{
    bool found = sheet->search == NULL;
    for (int column = 0; !found && column < GT_MOST_COLUMNS; column++) {
        if (!sheet->columns[column].title || !gt_cell_is_text(sheet->columns[column].type))
            continue;
        char *text = folded_text(sheet, row, column);
        found = strstr(text, sheet->search) != NULL;
        g_free(text);
    }
    return found;
}

typedef struct {
    size_t row;
    int64_t number;
    char *text;
    int sign;
} sort_key;

/* Equal rows keep their own order, in either direction. */
static int by_key(const void *a, const void *b)
{
    const sort_key *left = a, *right = b;
    int order =
        left->text ? strcmp(left->text, right->text) : gt_compare(left->number, right->number);
    return order ? (order > 0 ? 1 : -1) * left->sign
                 : gt_compare((int64_t)left->row, (int64_t)right->row);
}

static sort_key key_of(const gt_sheet *sheet, size_t row)
{
    sort_key key = {.row = row, .sign = sheet->descending ? -1 : 1};
    if (gt_cell_is_text(sheet->columns[sheet->sorted_by].type)) {
        /* So that line 9 comes before line 10. */
        char *text = folded_text(sheet, row, sheet->sorted_by);
        key.text = g_utf8_collate_key_for_filename(text, -1);
        g_free(text);
        return key;
    }
    gt_cell cell = sheet->cell(sheet->data, row, sheet->sorted_by);
    free(cell.text);
    key.number = cell.number;
    return key;
}

void gt_sheet_arrange(gt_sheet *sheet)
{
    sheet->order.count = 0;
    for (size_t row = 0; row < sheet->rows; row++)
        if (matches(sheet, row))
            gt_vector_push(&sheet->order, row);
    if (sheet->sorted_by < 0 || sheet->columns[sheet->sorted_by].title == NULL)
        return;
    GT_VECTOR(sort_key) keys = {0};
    for (size_t i = 0; i < sheet->order.count; i++)
        gt_vector_push(&keys, key_of(sheet, sheet->order.items[i]));
    gt_vector_sort(&keys, by_key);
    for (size_t i = 0; i < keys.count; i++) {
        sheet->order.items[i] = keys.items[i].row;
        g_free(keys.items[i].text);
    }
    gt_vector_free(&keys);
}

void gt_sheet_search(gt_sheet *sheet, const char *text)
{
    g_free(sheet->search);
    sheet->search = *text ? g_utf8_casefold(text, -1) : NULL;
    gt_sheet_arrange(sheet);
}

char *gt_sheet_text(const gt_sheet *sheet, size_t row, int column)
{
    gt_cell cell = sheet->cell(sheet->data, row, column);
    gt_cell_type type = sheet->columns[column].type;
    char *text = cell.text || gt_cell_is_text(type) ? gt_shown(cell.text)
                 : type == GT_CELL_TIME             ? gt_strdup(GT_TIME(cell.number))
                 : type == GT_CELL_BYTES            ? gt_strdup(GT_BYTES(cell.number))
                 : type == GT_CELL_COUNT            ? gt_strdup(GT_NUMBER(cell.number))
                                         : gt_strdup(GT_PERCENT(cell.number, cell.whole));
    free(cell.text);
    return text;
}

static void add_field(gt_text *csv, const char *text)
{
    char *field = text && *text ? gt_text_csv_field(text, GT_ONE_LINE) : NULL;
    gt_text_add(csv, "%s", field ? field : "");
    free(field);
}

static void add_title(gt_text *csv, const gt_sheet_column *column)
{
    static const char *const units[] = {
        [GT_CELL_TIME] = " (ns)", [GT_CELL_BYTES] = " (bytes)", [GT_CELL_SHARE] = " (%)"};
    char *title = gt_format("%s%s", column->title, units[column->type] ? units[column->type] : "");
    add_field(csv, title);
    free(title);
}

static void add_cell(gt_text *csv, gt_cell cell, gt_cell_type type)
{
    if (gt_cell_is_text(type))
        add_field(csv, cell.text);
    else if (cell.number != GT_NONE && type != GT_CELL_SHARE)
        gt_text_add(csv, "%" PRId64, cell.number);
    else if (cell.number != GT_NONE && cell.whole > 0)
        gt_text_add(csv, "%.2f", 100 * (double)cell.number / (double)cell.whole);
    free(cell.text);
}

char *gt_sheet_csv(const gt_sheet *sheet)
{
    gt_text csv = {0};
    for (size_t line = 0; line <= sheet->order.count; line++) {
        int written = 0;
        for (int at = 0; at < GT_MOST_COLUMNS; at++) {
            const gt_sheet_column *column = &sheet->columns[at];
            if (column->title == NULL)
                continue;
            gt_text_add(&csv, "%s", written++ ? "," : "");
            if (line == 0)
                add_title(&csv, column);
            else
                add_cell(&csv, sheet->cell(sheet->data, sheet->order.items[line - 1], at),
                         column->type);
        }
        gt_text_add(&csv, "\n");
    }
    return gt_text_take(&csv);
}
