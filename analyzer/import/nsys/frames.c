/* The frames in an Nsight Systems export's tables of call chains. */
#include "analyzer/import/nsys/nsys.h"
#include "common/path.h"
#include "common/text.h"

static bool is_shared_library(const char *path)
{
    const char *base = gt_path_base(path);
    return gt_text_ends(base, ".so") || gt_text_contains(base, ".so.") ||
           gt_text_starts(base, "[") || gt_text_ends(base, ".dll");
}

/* The export gives addresses in the process, and not where its modules lay. Only in a program that
 * is not position-independent is an address also an offset. */
int64_t gt_nsys_frame(gt_scan *scan, gt_frame_row *frame, const char *symbol_column,
                      bool unresolved)
{
    gt_writer *writer = scan->file->stage->writer;
    const char *path = gt_scan_string(scan, "module");
    if (path && *path)
        frame->module = gt_writer_module(
            writer, &(gt_module_row){.path = path, .executable = !is_shared_library(path)});
    int64_t returns_to = gt_scan_number(scan, "originalIP");
    if (frame->module && !is_shared_library(path) && returns_to > 0 && returns_to < INT32_MAX)
        frame->offset = returns_to - 1;
    if (!unresolved && !gt_text_starts(gt_scan_string(scan, symbol_column), "0x"))
        frame->function = gt_scan_name(scan, symbol_column);
    return gt_writer_frame(writer, frame);
}

int64_t gt_nsys_chain_frame(gt_scan *scan)
{
    /* "[Max depth]" and "[Broken backtraces]" are remarks. */
    if (gt_text_starts(gt_scan_string(scan, "symbol"), "["))
        return 0;
    gt_frame_row row = gt_frame_blank;
    return gt_nsys_frame(scan, &row, "symbol", gt_scan_number(scan, "unresolved") > 0);
}
