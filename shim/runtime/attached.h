/* Whether `phprof attach` loaded the library, into a program that was running already. */
#pragma once

#include "shim/runtime/compiler.h"

#include <stdbool.h>

extern HIDDEN bool is_attached;
