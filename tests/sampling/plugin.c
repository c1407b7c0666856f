/* Built twice, with another function name each time, so that both libraries have one layout. */
#include <unistd.h>

int run(void);

__attribute__((noinline)) static int PLUGIN_FUNCTION(void)
{
    return usleep(200000) + 1;
}

int run(void)
{
    return PLUGIN_FUNCTION() + 1;
}
