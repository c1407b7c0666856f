/* gputrace explain */
#include "analyzer/findings/kind.h"
#include "analyzer/report/printer.h"
#include "cli/command.h"
#include "common/text.h"

static void list_kinds(gt_printer *printer)
{
    static const char *const families[] = {[GT_FAMILY_WAITS] = "Waits",
                                           [GT_FAMILY_CONCURRENCY] = "Concurrency",
                                           [GT_FAMILY_MANAGED] = "Managed memory",
                                           [GT_FAMILY_BUDGET] = "Time",
                                           [GT_FAMILY_MEMORY] = "Memory",
                                           [GT_FAMILY_CONTEXTS] = "Contexts",
                                           [GT_FAMILY_ERRORS] = "Errors"};
    for (const gt_kind *kind = gt_kinds; kind < gt_kinds + GT_KIND_COUNT; kind++) {
        if (kind == gt_kinds || kind->family != kind[-1].family)
            gt_print_styled(printer, GT_STYLE_STRONG, "%s\n", families[kind->family]);
        gt_print(printer, "  %-18s %s\n", kind->name, kind->title);
    }
}

static int run(const gt_arguments *arguments)
{
    gt_printer printer = gt_printer_for(stdout);
    if (arguments->operand_count == 0) {
        list_kinds(&printer);
        return GT_EXIT_DONE;
    }
    const gt_kind *kind = gt_kind_find(arguments->operands[0]);
    if (kind == NULL) {
        gt_warn("no kind of finding is called \"%s\"; `gputrace explain` lists them",
                arguments->operands[0]);
        return GT_EXIT_BAD_INPUT;
    }
    gt_print_styled(&printer, GT_STYLE_STRONG, "%s: %s\n\n", kind->name, kind->title);
    gt_print_paragraph(&printer, 0, GT_STYLE_PLAIN, "%s", kind->why);
    gt_print(&printer, "\n");
    gt_print_paragraph(&printer, 0, GT_STYLE_ADVICE, "Fix: %s", kind->fix);
    return GT_EXIT_DONE;
}

const gt_command gt_command_explain = {
    .name = "explain",
    .operands = "[KIND]",
    .summary = "say why a kind of finding happens and how to fix it, or list the kinds",
    .most_operands = 1,
    .run = run,
};
