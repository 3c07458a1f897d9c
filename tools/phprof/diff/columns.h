/* The columns that show a change in one figure. */
#pragma once

#include "tools/phprof/diff/comparison.h"

enum { CHANGE_BASE, CHANGE_NEW, CHANGE_SHOWN, CHANGE_RATIO, CHANGE_COLUMNS };

enum { FIGURES_FOR_PEOPLE = 5 }; /* later ones are only in CSV and JSON */

struct column change_column(enum figure figure, unsigned which);
struct cell change_cell(const struct change *change, enum figure figure, unsigned which);
