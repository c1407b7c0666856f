/* One rank of a job on the stand-in for NCCL: `nccl-job SCENE`, alone or under mpirun. Tests find
 * lines by the comments at their ends. */
#include "tests/fake-cupti/fake.h"
#include "tests/fake-cupti/nccl.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    WORLD = 0xa1,
    PART = 0xb2,
    STEPS = 12
};

static int rank, size;

static void operations(void)
{
    ncclComm_t world = ncclCommInitRank(WORLD, 4, 2);
    ncclAllReduce(world, 4096, 0); /* all-reduce */
    ncclBroadcast(world, 10, 3);   /* broadcast */
    for (int i = 0; i < 2; i++) {
        ncclGroupStart();
        ncclSend(world, 100, 3); /* send */
        fake_launch("own", 1, NULL);
        ncclRecv(world, 200, 1); /* receive */
        ncclGroupEnd();
    }
    ncclAllGather(world, UINT64_C(5) << 30, 0); /* all-gather */
}

static void alone(void)
{
    ncclAllReduce(ncclCommInitRank(WORLD, 1, 0), 64, 0); /* alone */
}

static void communicators(void)
{
    ncclGroupStart();
    ncclComm_t world = ncclCommInitRank(WORLD, 4, 2);
    ncclGroupEnd();
    ncclAllReduce(world, 1, 0);
    ncclComm_t kept = ncclCommSplit(world, PART, 2, 1);
    ncclComm_t destroyed = ncclCommSplit(world, PART + 1, 2, 0);
    ncclGroupStart();
    ncclAllReduce(kept, 2, 0);
    ncclAllReduce(destroyed, 3, 0);
    ncclGroupEnd();
    ncclCommDestroy(destroyed);
    ncclAllReduce(ncclCommInitAll(PART + 2, 2), 4, 0);

    ncclGroupStart();
    ncclComm_t both = ncclCommInitRank(PART + 3, 2, 0);
    cudaSetDevice(1);
    ncclCommInitRank(PART + 3, 2, 1);
    ncclGroupEnd();
    ncclAllReduce(both, 5, 0);
}

static void window(void)
{
    ncclComm_t world = ncclCommInitRank(WORLD, 2, 0);
    for (int i = 1; i <= 4; i++) {
        if (i == 3)
            cudaProfilerStart();
        ncclReduce(world, (size_t)i, 1);
        if (i == 3)
            cudaProfilerStop();
    }
}

static void killed_in_group(void)
{
    ncclComm_t world = ncclCommInitRank(WORLD, 2, 0);
    ncclGroupStart();
    ncclSend(world, 1, 1);
    usleep(300000);
    ncclGroupEnd();
    ncclGroupStart();
    ncclSend(world, 2, 1);
    raise(SIGKILL);
}

/* Rank 1 is slow in every step, and in the last it stops for good. */
static void train(void)
{
    ncclComm_t world = ncclCommInitRank(WORLD, size, rank);
    for (int step = 1; step <= STEPS; step++) {
        fake_launch("forward", 2000, NULL);
        cudaStreamSynchronize(NULL);
        if (rank == 1)
            usleep(40000); /* slow */
        if (rank == 1 && step == STEPS)
            pause();                      /* hung */
        ncclAllReduce(world, 1 << 20, 0); /* gradients */
        cudaStreamSynchronize(NULL);      /* waits */
    }
}

int main(int count, char **words)
{
    const char *scene = count > 1 ? words[1] : "";
    rank = (int)fake_setting("OMPI_COMM_WORLD_RANK", 0);
    size = (int)fake_setting("OMPI_COMM_WORLD_SIZE", 1);
    if (strcmp(scene, "operations") == 0)
        operations();
    else if (strcmp(scene, "alone") == 0)
        alone();
    else if (strcmp(scene, "communicators") == 0)
        communicators();
    else if (strcmp(scene, "window") == 0)
        window();
    else if (strcmp(scene, "killed") == 0)
        killed_in_group();
    else if (strcmp(scene, "hang") == 0)
        train();
    else
        return fprintf(stderr, "nccl-job: no scene `%s`\n", scene) > 0;
    return (int)cudaDeviceSynchronize();
}
