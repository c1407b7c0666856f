#include "analyzer/import/kineto/losses.h"

#include "common/units.h"

void gt_losses_record(gt_stage *stage, const gt_json_flaws *flaws, int64_t unpaired)
{
    gt_writer *writer = stage->writer;
    if (flaws->cut_short)
        stage->incomplete = "the file is cut short";
    if (flaws->mended || flaws->skipped)
        gt_writer_note(writer,
                       "The source has invalid JSON, as PyTorch writes for some names and numbers: "
                       "%s event%s mended, and %s skipped.",
                       GT_NUMBER(flaws->mended), flaws->mended == 1 ? " was" : "s were",
                       GT_NUMBER(flaws->skipped));
    if (flaws->other)
        gt_writer_note(writer, "The source has invalid JSON outside its events, in %s place%s.",
                       GT_NUMBER(flaws->other), GT_PLURAL(flaws->other));
    if (unpaired)
        gt_writer_note(writer, "%s begin or end event%s skipped for want of the other half.",
                       GT_NUMBER(unpaired), unpaired == 1 ? " was" : "s were");
    if (flaws->skipped + unpaired > 0)
        gt_writer_count(writer, "dropped", flaws->skipped + unpaired);
}
