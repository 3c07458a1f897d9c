/* Marks that have no frame, in one lane. For collect_lane.c and the files that it calls. */
#pragma once

#include "collector/tables/lane_sums.h"

/* False, and nothing is done, unless the tally is a counter's. */
bool add_counter(struct lane_sums *sums, const struct tally *tally);
/* One with EVENT_OF_TALLY. */
void add_event_of_tally(struct lane_sums *sums, struct event_entry event);
/* The spans that began in the lane, and have not ended. */
void add_open_spans(struct lane_sums *sums);
