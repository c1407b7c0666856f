// The smallest module that the driver will load, for samples that load code at run time.
#pragma once

static const char EMPTY_PTX[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                                ".visible .entry empty() { ret; }\n";
