#include "analyzer/report/printer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"

enum {
    COLUMNS = 100
};

gt_printer gt_printer_for(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR");
    return (gt_printer){out, .colour = isatty(fileno(out)) && !(no_colour && *no_colour) &&
                                       !gt_text_equal(getenv("TERM"), "dumb")};
}

static void put(gt_printer *printer, gt_style style, const char *safe, size_t length)
{
    static const char *const codes[] = {"", "\033[1m", "\033[2m", "\033[1;33m", "\033[32m"};
    bool styled = printer->colour && style != GT_STYLE_PLAIN;
    fprintf(printer->out, "%s%.*s%s", styled ? codes[style] : "", (int)length, safe,
            styled ? "\033[0m" : "");
}

static void end_lines(gt_printer *printer, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (printer->format)
            printer->format->end_line(printer->context);
        else
            fputc('\n', printer->out);
}

static void print(gt_printer *printer, gt_style style, const char *format, va_list arguments)
    GT_PRINTF(3, 0);

static void print(gt_printer *printer, gt_style style, const char *format, va_list arguments)
{
    size_t before = strspn(format, "\n"), after = 0, length = strlen(format);
    while (before + after < length && format[length - 1 - after] == '\n')
        after++;
    gt_text text = {0};
    gt_text_add_list(&text, format, arguments);
    if (text.length >= before + after) {
        text.data[text.length - after] = '\0';
        char *safe = gt_text_printable(text.data + before, GT_ONE_LINE);
        end_lines(printer, before);
        if (printer->format)
            printer->format->piece(printer->context, style, text.data + before);
        else
            put(printer, style, safe, strlen(safe));
        end_lines(printer, after);
        free(safe);
    }
    gt_text_free(&text);
}

void gt_print(gt_printer *printer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(printer, GT_STYLE_PLAIN, format, arguments);
    va_end(arguments);
}

void gt_print_styled(gt_printer *printer, gt_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(printer, style, format, arguments);
    va_end(arguments);
}

/* A word longer than the line is left whole. */
static size_t line_length(const char *text, size_t room)
{
    if (strnlen(text, room + 1) <= room)
        return strlen(text);
    size_t length = room;
    while (length > 0 && text[length] != ' ')
        length--;
    return length ? length : strcspn(text + 1, " ") + 1;
}

void gt_print_paragraph(gt_printer *printer, int indent, gt_style style, const char *format, ...)
{
    gt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(&text, format, arguments);
    va_end(arguments);
    if (printer->format) {
        printer->format->paragraph(printer->context, indent, style, gt_text_string(&text));
        gt_text_free(&text);
        return;
    }
    char *safe = gt_text_printable(gt_text_string(&text), GT_ONE_LINE);
    for (const char *rest = safe; *rest; rest += strspn(rest, " ")) {
        size_t length = line_length(rest, (size_t)(COLUMNS - indent));
        fprintf(printer->out, "%*s", indent, "");
        /* Folding can bring any word to the start of a line. */
        char *line = gt_format("%.*s", (int)length, rest),
             *safe_line = gt_text_printable(line, GT_ONE_LINE);
        put(printer, style, safe_line, strlen(safe_line));
        free(safe_line);
        free(line);
        fputc('\n', printer->out);
        rest += length;
    }
    free(safe);
    gt_text_free(&text);
}

bool gt_print_mark(gt_printer *printer, const gt_finding_row *finding, gt_printed_place place)
{
    if (printer->format)
        printer->format->finding(printer->context, finding, place);
    return printer->format != NULL;
}
