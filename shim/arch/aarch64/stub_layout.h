/* Shared by the assembly and the C that hands out its pieces. */
#pragma once

#define STUB_COUNT 65536
#define STUB_SIZE 32
#define STUB_CALLER_COPIES 2 /* of the table of call sites; unwinders may overwrite the second */
#define THUNK_COUNT 65536
#define THUNK_SIZE 16
