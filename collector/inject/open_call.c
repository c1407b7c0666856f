#include "collector/inject/open_call.h"

#include "collector/inject/cupti.h"

int gt_open_call_device(const struct gt_open_call *open)
{
    const struct gt_signature *signature = open->function->signature;
    if (signature &&
        (signature->action == GT_MAKE_CONTEXT || signature->action == GT_END_CONTEXT) &&
        open->arguments.j >= 0)
        return open->arguments.j;
    return gt_cupti_device(open->context);
}
