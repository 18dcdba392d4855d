/* The last step of a diagnosis: turns a finding's gain and check into words. */
#ifndef UMPROF_DIAGNOSE_WORDING_H
#define UMPROF_DIAGNOSE_WORDING_H

#include "diagnose/finding.h"

/* Sets `outlook` and `confirm`. */
void word_finding(struct finding *found, struct arena *arena);

#endif
