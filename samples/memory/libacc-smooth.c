/* An OpenACC library, as a Java or Python host would load it. It frees all its data in each call.
 */
#ifdef _OPENACC
#include <openacc.h>
#else
#define acc_init(device) ((void)0)
#define acc_shutdown(device) ((void)0)
#endif

void smooth(float *values, int count);
void smooth_shut_down(void);

static int is_started;

void smooth(float *values, int count)
{
    /* GCC's runtime starts by itself only once: after a shutdown it crashes without this. */
    if (!is_started)
        acc_init(acc_device_nvidia); // culprit: init
    is_started = 1;
#pragma acc data copy(values [0:count]) // culprit: data
    {
#pragma acc parallel loop // culprit: loop
        for (int i = 0; i < count; i++)
            values[i] = values[i] * 0.5F + 1.0F;
    }
}

void smooth_shut_down(void)
{
    acc_shutdown(acc_device_nvidia);
    is_started = 0;
}
