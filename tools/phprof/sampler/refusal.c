#include "tools/phprof/sampler/refusal.h"

#include "tools/phprof/sampler/proc.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

/* Up to this level, users may sample their own programs. */
enum { MOST_PARANOID = 2 };

static const char *fixed_text(int reason) {
    switch (reason) {
    case REFUSAL_OTHER_PROC:
        return "/proc is that of another pid namespace; mount one for this";
    case ENOBUFS:
        return "no more memory may be locked; raise `ulimit -l` or kernel.perf_event_mlock_kb";
    case EMFILE:
        return "too few files may be open; raise `ulimit -Hn`";
    case EACCES:
    case EPERM:
        return "the program is setuid or not dumpable, or a security module refuses; try as root";
    case ENOSYS:
    case ENOENT:
        return "this system has no perf events";
    default:
        return NULL;
    }
}

void refusal_explain(struct buffer *out, int reason) {
    long level = proc_setting("kernel/perf_event_paranoid", 0);
    bool is_denied = reason == EACCES || reason == EPERM;
    bool is_filtered = prctl(PR_GET_SECCOMP) > 0 &&
                       (reason == EPERM || reason == ENOSYS || reason == REFUSAL_FATAL);
    if (is_filtered)
        buffer_add_text(out, "a seccomp filter forbids perf_event_open; in Docker, use "
                             "--cap-add PERFMON");
    else if (is_denied && level > MOST_PARANOID)
        buffer_printf(out,
                      "perf events are forbidden; `sysctl kernel.perf_event_paranoid=%d` "
                      "allows them",
                      MOST_PARANOID);
    else if (fixed_text(reason))
        buffer_add_text(out, fixed_text(reason));
    else
        buffer_printf(out, "perf_event_open: %s", reason > 0 ? strerror(reason) : "killed");
}
