/* Orders to a recording process, from itself or from another that has mapped its tables. */
#pragma once

#include "collector/tables_header.h"

void control_pause(struct tables_header *tables);
void control_resume(struct tables_header *tables);
void control_reset(struct tables_header *tables);
void control_set_phase(struct tables_header *tables, table_ref phase);
/* Makes every thread leave its fast path once. */
void control_alert(struct tables_header *tables);
