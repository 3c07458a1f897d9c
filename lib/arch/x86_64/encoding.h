/* What decoding and searching share. */
#pragma once

#include <stdint.h>

enum { LONGEST_INSTRUCTION = 15, MODRM_RSP = 4, MODRM_RBP = 5 };

/* Reaches count from an instruction's start, and the CPU counts from its end. */
#define SHORT_REACH (INT8_MAX - 2)
#define NEAR_REACH (INT32_MAX - LONGEST_INSTRUCTION)
