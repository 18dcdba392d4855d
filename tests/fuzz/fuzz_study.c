/* Study files. */
#include "fuzz.h"
#include "study/plan/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    struct plan *plan = plan_parse("fuzz.ini", (const char *)data, size, NULL, &err);
    insist(plan || (err.kind == ERROR_INPUT && err.text[0]), "a refusal names its cause");
    plan_free(plan);
    return 0;
}
