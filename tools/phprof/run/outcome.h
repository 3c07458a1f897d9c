/* How the program ended, which only its parent knows for certain. */
#pragma once

#include "collector/runs/membership.h"

/* Finishes the program's tables, and puts its wait status into the profile of its last image that
 * has one. A program that failed and has none gets an empty one, beside those of its children. */
void outcome_record(const struct membership *membership, const char *program, pid_t pid,
                    int status);
