/* Text for a terminal or a pipe. Whatever is printed is made safe first, so a trace's strings can
 * be passed as they are; a newline ends a line only where the format has it. */
#ifndef GT_REPORT_PRINTER_H
#define GT_REPORT_PRINTER_H

#include <stdio.h>

#include "common/error.h"
#include "rows.h"

typedef enum {
    GT_STYLE_PLAIN,
    GT_STYLE_STRONG,
    GT_STYLE_FAINT,
    GT_STYLE_PROBLEM,
    GT_STYLE_ADVICE,
} gt_style;

typedef enum {
    GT_PRINTED_BEFORE, /* its headline comes next */
    GT_PRINTED_SOURCE,
    GT_PRINTED_AFTER,
} gt_printed_place;

/* A format other than plain text. It gets the words as they are, and must make them safe. */
typedef struct {
    void (*piece)(void *context, gt_style style, const char *words); /* of a line */
    void (*end_line)(void *context);
    void (*paragraph)(void *context, int indent, gt_style style, const char *words);
    void (*finding)(void *context, const gt_finding_row *finding, gt_printed_place place);
} gt_printer_format;

typedef struct {
    FILE *out;
    bool colour;
    const gt_printer_format *format; /* if set, it takes the place of `out` */
    void *context;
} gt_printer;

/* Colour only on a terminal, and without NO_COLOR. */
gt_printer gt_printer_for(FILE *out);

/* Newlines may stand only at the start and the end of the format. */
void gt_print(gt_printer *printer, const char *format, ...) GT_PRINTF(2, 3);
void gt_print_styled(gt_printer *printer, gt_style style, const char *format, ...) GT_PRINTF(3, 4);
/* A paragraph: indented, folded at 100 columns, and ended. */
void gt_print_paragraph(gt_printer *printer, int indent, gt_style style, const char *format, ...)
    GT_PRINTF(4, 5);

/* Tells another format where a finding's words are. False for plain text, which marks nothing. */
bool gt_print_mark(gt_printer *printer, const gt_finding_row *finding, gt_printed_place place);

#endif
