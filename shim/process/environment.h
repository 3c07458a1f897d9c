/* Changes what the program's children inherit, without setenv, which allocates. */
#pragma once

/* Inside the guard. It takes effect in environment_publish. */
void environment_set(const char *variable, const char *value);

/* Inside the guard. If libc has not yet set `environ`, this happens again once it has. */
void environment_publish(void);
