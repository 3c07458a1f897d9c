/* The sections that hold a profile's records. */
#pragma once

#include "collector/profile/codec.h"

struct section {
    const char *tag;
    void (*codec)(struct codec *);
};

enum { REQUIRED_SECTIONS = 12 }; /* all that format 1 has */
enum { RECORD_SECTIONS = 31 };
extern const struct section record_sections[];
