#include "analyzer/import/lookalike.h"

#include <string.h>

static const char jax[] =
    "a JAX or TensorFlow profile, which lacks the CUDA calls that gputrace needs; run `gputrace "
    "record python PROGRAM.py` without that profiler, or open the file in XProf";
static const char snapshot[] =
    "a PyTorch memory snapshot, which has no CUDA calls; for the owners of memory run `gputrace "
    "record python PROGRAM.py`, or open the file at pytorch.org/memory_viz";
static const char rocprof[] =
    "a rocprof file from an AMD GPU, and gputrace knows only CUDA; open rocprof's Perfetto or JSON "
    "output at ui.perfetto.dev";

static const struct {
    const char *start, *mark;
    size_t within; /* the mark lies in this many first bytes */
    const char *description;
} lookalikes[] = {
    {GT_SUMMARY_MARK, "\n", SIZE_MAX,
     "a summary, which has no events; only the text and JSON of `gputrace analyze FILE` can do "
     "without them"},
    /* An XSpace message begins with its first plane's name. The JSON beside it has the same. */
    {"\n", "/host:", 64, jax},
    {"\n", "/device:", 64, jax},
    {"{", "\"/host:CPU", SIZE_MAX, jax},
    {"{", "\"/device:GPU:", SIZE_MAX, jax},
    /* A pickled dictionary. */
    {"\x80", "segments", 64, snapshot},
    {"\x80", "device_traces", 64, snapshot},
    /* rocprofv3's database, JSON and tables, and then those of the first rocprof. */
    {"SQLite", "rocpd_", SIZE_MAX, rocprof},
    {"{", "\"rocprofiler-sdk-tool\"", 64, rocprof},
    {"\"Kind\",", "Agent_Id\"", 256, rocprof},
    {"\"Domain\",", "\"Correlation_Id\"", 256, rocprof},
    {"", "KernelName", 32, rocprof},
    {"SQLite", "BeginNs", SIZE_MAX, rocprof},
    {"{", "\"CPU HIP API\"", SIZE_MAX, rocprof},
};

const char *gt_lookalike_describe(const gt_input *input)
{
    for (size_t i = 0; i < GT_COUNT(lookalikes); i++) {
        const char *start = lookalikes[i].start, *mark = lookalikes[i].mark;
        size_t length = input->length < lookalikes[i].within ? input->length : lookalikes[i].within;
        if (length >= strlen(start) && memcmp(input->block, start, strlen(start)) == 0 &&
            memmem(input->block, length, mark, strlen(mark)))
            return lookalikes[i].description;
    }
    return NULL;
}
