/* The advice of PyTorch and of the libraries on top of it, for their rows in framework_table.c. */
#ifndef GT_ATTRIBUTION_PYTORCH_ADVICE_H
#define GT_ATTRIBUTION_PYTORCH_ADVICE_H

#include "analyzer/attribution/framework.h"

extern const gt_advice gt_pytorch_advice[];
extern const gt_capture_rule gt_pytorch_capture_rules[];
extern const gt_advice gt_torchmetrics_advice[];
extern const gt_advice gt_lightning_advice[];
extern const gt_advice gt_transformers_advice[];
extern const gt_advice gt_geometric_advice[];

#endif
