// How the latency sample tells its neighbour when to work: one word in a file that both map.
#pragma once

#include <atomic>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "samples/sample.h"

enum Phase {
    STARTING,
    NEIGHBOUR_READY,
    NEIGHBOUR_WORKS,
    NEIGHBOUR_RESTS,
    FINISHED
};

// The file must be new or empty when the first of the two starts.
inline std::atomic<Phase> *map_phase(const char *path)
{
    void *word = MAP_FAILED;
    int file = open(path, O_RDWR | O_CREAT, 0600);
    if (file >= 0 && ftruncate(file, sizeof(Phase)) == 0)
        word = mmap(nullptr, sizeof(Phase), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (word == MAP_FAILED) {
        perror(path);
        exit(1);
    }
    close(file);
    return static_cast<std::atomic<Phase> *>(word);
}

inline void await_phase(const std::atomic<Phase> *phase, Phase wanted)
{
    for (double deadline = now_ms() + 20000; *phase < wanted;) {
        if (now_ms() > deadline) {
            fprintf(stderr, "the other process did not turn up: give both the same file\n");
            exit(1);
        }
    }
}
