#pragma once

/* ENOENT for 2; NULL for a number without a name. glibc has this only since 2.32. */
const char *errno_name(int number);
