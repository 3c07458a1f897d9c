/* Shared by the assembly and the C that hands out its pieces. */
#pragma once

#define STUB_COUNT 65536
#define ROOM_STUB_COUNT (5 * STUB_COUNT)
#define STUB_SIZE 16
#define STUB_CALLER_COPIES 1 /* of each call site */
#define THUNK_COUNT 65536
#define COUNTING_THUNK_COUNT 2048
#define COUNTING_THUNK_SIZE 96
#define THUNK_SIZE 16
#define MOVABLE_THUNK_SIZE 16
#define MOVABLE_THUNK_REACH 65536 /* from one to its words; the largest page size */

/* What the code that counts calls knows of the C. detour.c checks each. */
#define THREAD_TICKET 96
#define THREAD_COUNTING 104
#define THREAD_COUNTERS 112
#define DETOUR_COUNTER 8
