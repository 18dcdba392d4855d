/* Ctrl-C, SIGTERM and SIGHUP as a request to stop at the next safe place. */
#ifndef UMPROF_BASE_INTERRUPT_H
#define UMPROF_BASE_INTERRUPT_H

#include <stdbool.h>

/* Catches those of the signals that are not ignored. They also cut short a wait in poll(). */
void interrupt_catch(void);
/* Whether `number` is one of those signals. */
bool interrupt_is_request(int number);
/* Stops as if one had come. */
void interrupt_request(void);
bool interrupted(void);

#endif
