/* Signals, stops and the terminal, as the program would have them with no command above it. */
#pragma once

#include "tools/phprof/run/sentinel.h"

/* Passes on a signal that the command has taken, unless it has reached the program already. */
void signals_pass_on(const struct sentinel *sentinel, const siginfo_t *signal);
bool signal_asks_to_end(int number);
bool signal_is_pending(int number);

/* Stops the command as the program has stopped, and returns when it is continued. */
void signals_stop_too(const struct sentinel *sentinel, int number);
/* Raises a signal with its default action, though it is blocked or ignored. */
void signal_raise_default(int number);

/* Unprofiled, a program that leads its job keeps the terminal when it makes a group of its own.
 * So the command must move the terminal to that group. Opens the terminal if that may be needed,
 * and otherwise returns -1. */
int terminal_of_job(void);
/* Moves the foreground, if group `from` has it. */
bool terminal_move(int terminal, pid_t from, pid_t to);
