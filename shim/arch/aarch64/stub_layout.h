/* Shared by the assembly and the C that hands out its pieces. */
#pragma once

#define STUB_COUNT 65536
#define ROOM_STUB_COUNT (5 * STUB_COUNT)
#define STUB_SIZE 32
#define STUB_CALLER_COPIES 2 /* of each call site; unwinders may overwrite the second */
#define THUNK_COUNT 65536
#define COUNTING_THUNK_COUNT 0
#define COUNTING_THUNK_SIZE 16
#define THUNK_SIZE 16
#define MOVABLE_THUNK_SIZE 32
#define MOVABLE_THUNK_REACH 65536 /* from one to its words; the largest page size */
