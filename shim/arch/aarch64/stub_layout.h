/* Shared by the assembly and the C that hands out its pieces. */
#pragma once

#define STUB_COUNT 65536
#define STUB_SIZE 32
#define THUNK_COUNT 65536
#define THUNK_SIZE 16
