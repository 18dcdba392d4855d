#include "base/interrupt.h"

#include <signal.h>

#include "base/memory.h"

static const int requests[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t requested;

static void on_request(int number)
{
    (void)number;
    requested = 1;
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = on_request, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct sigaction before;
        if (sigaction(requests[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(requests[i], &action, NULL);
    }
}

bool interrupt_is_request(int number)
{
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        if (number == requests[i])
            return true;
    return false;
}

void interrupt_request(void)
{
    requested = 1;
}

bool interrupted(void)
{
    return requested;
}
