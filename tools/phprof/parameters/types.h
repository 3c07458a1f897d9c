/* What a calling convention needs to know of a type in DWARF. */
#pragma once

#include "collector/tables/value_key.h"

#include <elfutils/libdw.h>

enum { MOST_LEAVES = 32 };

struct shape {
    bool is_known; /* else nothing here can be relied on */
    bool is_aggregate;
    bool is_by_reference; /* a C++ class that cannot be copied as bytes */
    bool is_packed;
    uint64_t size, alignment;
    /* Its scalars. Only their number is kept past MOST_LEAVES. */
    size_t leaf_count;
    struct leaf {
        uint64_t offset, size;
        enum { LEAF_INTEGER, LEAF_FLOAT, LEAF_LONG_DOUBLE, LEAF_VECTOR } kind;
    } leaves[MOST_LEAVES];
};

/* The type of a parameter, member or function. False for void. */
bool type_of(Dwarf_Die *die, Dwarf_Die *type);

void type_shape(Dwarf_Die *type, struct shape *shape);

/* Fills in how a value of the type reads, with a string as text. Returns why it cannot be read, or
 * NULL. */
const char *type_describe(Dwarf_Die *type, struct value_key *key);

/* An attribute that is a number or a flag, also through abstract origins; 0 if it is absent. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute);

#define EACH_CHILD(child, parent)                                                                  \
    for (Dwarf_Die child, *more = dwarf_child(parent, &child) ? NULL : &child; more;               \
         more = dwarf_siblingof(&child, &child) ? NULL : &child)
