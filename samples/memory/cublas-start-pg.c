/* cublas-start built with -pg, so that SIGPROF keeps interrupting it. It leaves a gmon.out. */
#include "cublas-start.c" // NOLINT(bugprone-suspicious-include)
