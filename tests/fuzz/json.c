/* libFuzzer's way into the JSON importer. Whatever the bytes, it must refuse them with a message,
 * or write a trace that opens and holds no time outside itself. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/import/convert.h"
#include "analyzer/import/input.h"
#include "schemas/store/database.h"
#include "schemas/store/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void require(bool holds, const gt_error *error)
{
    if (!holds) {
        fprintf(stderr, "%s\n", error->message);
        abort();
    }
}

static void check_trace(const char *path)
{
    static const char strays[] =
        "SELECT count(*) FROM (SELECT start_ns, duration_ns FROM call UNION ALL "
        "SELECT start_ns, duration_ns FROM gpu_op UNION ALL "
        "SELECT start_ns, duration_ns FROM time_range UNION ALL SELECT time_ns, 0 FROM memory_event) "
        "WHERE start_ns < 0 OR duration_ns < 0 OR start_ns + duration_ns > "
        "(SELECT CAST(value AS INTEGER) FROM meta WHERE key = 'duration_ns')";
    gt_error error = {"a time lies outside the trace"};
    int64_t count;
    gt_trace *trace = gt_trace_open(path, &error);
    require(trace && gt_database_number(trace->db, strays, NULL, &count, &error) && count == 0, &error);
    gt_trace_close(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    gt_error error = {"no message"};
    char source[32], *output;
    int input = memfd_create("input", 0), file = gt_scratch_open(&output, &error);
    require(input >= 0 && file >= 0 && gt_scratch_write(input, bytes, size, &error), &error);
    snprintf(source, sizeof source, "/proc/self/fd/%d", input);
    error.message[0] = '\0';
    if (gt_convert(source, output, NULL, &error))
        check_trace(output);
    else
        require(error.message[0] != '\0', &(gt_error){"refused without a message"});
    unlink(output);
    free(output);
    close(file);
    close(input);
    return 0;
}
