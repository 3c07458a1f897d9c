/* Code that looks like a function and must not be treated as one, known by its name. */
#pragma once

#include "lib/code/plan.h"

enum refusal special_function(const char *name);
