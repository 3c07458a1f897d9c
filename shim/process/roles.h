/* The functions that this process watches, and what it does at each. */
#pragma once

void roles_watch(void);
