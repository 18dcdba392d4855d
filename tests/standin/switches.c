/* The environment's switches. The linker's --wrap sends the worker's calls of some functions here.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "model/protocol.h"
#include "tests/standin/standin.h"

#define VIOLATION_STATUS 98

bool __real_request_parse(char *line, struct request *request, struct error *err);
bool __wrap_request_parse(char *line, struct request *request, struct error *err);
int64_t __real_machine_available_bytes(void);
int64_t __wrap_machine_available_bytes(void);
int __wrap_machine_cpu_count(void);

/* The request at hand, with a tab on each side of every field. */
static struct buffer fields;

void violation(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("CUDA stand-in: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    _exit(VIOLATION_STATUS);
}

int64_t switch_size(const char *name, int64_t fallback)
{
    const char *text = getenv(name);
    if (text && !parse_size(text, &fallback, NULL))
        violation("%s is not a number", name);
    return fallback;
}

double switch_percent(const char *name, double fallback)
{
    const char *text = getenv(name);
    if (text && !parse_percent(text, &fallback))
        violation("%s is not a percentage", name);
    return fallback;
}

bool switch_matches(const char *name)
{
    const char *wanted = getenv(name);
    if (!wanted || !*wanted)
        return false;
    while (*wanted) {
        char field[256];
        size_t length = strcspn(wanted, " ");
        snprintf(field, sizeof field, "\t%.*s\t", (int)length, wanted);
        if (!strstr(buffer_text(&fields), field))
            return false;
        wanted += length + strspn(wanted + length, " ");
    }
    return true;
}

bool __wrap_request_parse(char *line, struct request *request, struct error *err)
{
    buffer_clear(&fields);
    buffer_printf(&fields, "\t%.*s\t", (int)strcspn(line, "\n"), line);
    if (!__real_request_parse(line, request, err))
        return false;
    const char *delay = getenv("STANDIN_DELAY");
    int64_t ns = 0;
    if (request->kind == REQUEST_POINT && delay && parse_duration(delay, &ns))
        nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
    return true;
}

int64_t __wrap_machine_available_bytes(void)
{
    return switch_size("STANDIN_HOST_MEMORY", __real_machine_available_bytes());
}

int __wrap_machine_cpu_count(void)
{
    return (int)switch_size("STANDIN_CPUS", 1);
}
