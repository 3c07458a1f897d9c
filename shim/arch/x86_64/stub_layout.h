/* Shared by the assembly and the C that hands out its pieces. */
#pragma once

#define STUB_COUNT 65536
#define STUB_SIZE 16
#define STUB_CALLER_COPIES 1 /* of the table of call sites */
#define THUNK_COUNT 65536
#define THUNK_SIZE 16
