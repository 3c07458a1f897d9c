/* `phprof top --batch`: one interval after the other, as plain text. */
#pragma once

#include "tools/phprof/top/screen.h"

/* Until the run ends, or for `count` intervals if that is not 0. Of a run that has ended already,
 * it prints the whole. */
void batch_follow(struct watch *watch, struct screen *screen, double delay_s, size_t count);
