/* The enumerations that settings, tables and profiles share. Their values are stored in files. */
#pragma once

enum kind { KIND_HOOK, KIND_SYMBOL, KIND_PATCH, KIND_REGION, KIND_TIMER, KIND_PHASE, KIND_COUNT };
enum clock { CLOCK_TSC, CLOCK_TSC_UNORDERED, CLOCK_WALL, CLOCK_CPU, CLOCK_COUNT };

extern const char *const kind_names[KIND_COUNT];
extern const char *const clock_names[CLOCK_COUNT];
