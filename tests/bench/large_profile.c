/* Writes made-up profiles, for sizes that would take long to record.
 *   large_profile huge FILE                100,000 functions in a million contexts
 *   large_profile ranks PROFILE N FOLDER   N copies of PROFILE, as the ranks of one job */
#include "collector/analysis/call_tree.h"
#include "collector/profile/profile_file.h"
#include "lib/base/files.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/output.h"

#include <stdlib.h>
#include <string.h>

enum { FUNCTIONS = 100000, ROOTS = 10, FAN_OUT = 3, THREADS = 4, SAMPLES = 20 };

static void add_functions(struct profile *profile) {
    uint32_t module = profile_module(profile, "/opt/large/bin/large", "");
    struct buffer symbol = {0};
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        buffer_clear(&symbol);
        buffer_printf(&symbol, i % 2 ? "step_%06u" : "_ZN6engine11Stage%06uIiE3runEPKcm", i);
        profile_function(profile, &(struct function){
                                      .symbol = symbol.bytes, .module = module, .offset = 64 * i});
    }
    buffer_free(&symbol);
}

/* Each root has all the functions under it, in an order of its own: ten callers a function. */
static void add_contexts(struct profile *profile) {
    static const uint32_t strides[ROOTS] = {1, 3, 7, 9, 11, 13, 17, 19, 21, 23};
    for (uint32_t root = 0; root < ROOTS; root++) {
        for (uint32_t i = 0; i < FUNCTIONS; i++) {
            uint32_t parent = i ? root * FUNCTIONS + (i - 1) / FAN_OUT : NONE;
            uint32_t node = profile_node(profile, parent, (root + i * strides[root]) % FUNCTIONS);
            profile->nodes.items[node].calls = 1 + (uint64_t)lrand48() % 1000;
            profile->nodes.items[node].self_ns = 1e5 * drand48() / (1e-3 + drand48());
            profile->nodes.items[node].parts.cpu_ns = profile->nodes.items[node].self_ns;
        }
    }
}

static void sum_contexts(struct profile *profile) {
    double *totals = profile_node_totals(profile);
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        struct function *function = &profile->functions.items[node->function];
        function->calls += node->calls;
        function->self_ns += node->self_ns;
        function->cpu_ns = function->total_ns += totals[i];
        function->has_cpu_time = true;
        parts_add(&function->parts, node->parts);
        uint32_t caller = node->parent == NONE ? NONE : profile->nodes.items[node->parent].function;
        uint32_t site = profile_site(profile, 0, 64 * (uint64_t)caller + 8, false);
        uint32_t call = profile_call(profile, caller, node->function, site);
        profile->calls.items[call].calls += node->calls;
        profile->calls.items[call].total_ns += totals[i];
        function_add_slow_call(function,
                               &(struct slow_call){.duration_ns = totals[i] / (double)node->calls,
                                                   .start_ns = i,
                                                   .node = i,
                                                   .site = site});
    }
    mem_free(totals);
}

static void add_durations(struct function *function) {
    double mean_ns = function->total_ns / (double)function->calls;
    struct durations *durations = &function->durations;
    *durations = (struct durations){.timed = function->calls,
                                    .count = function->calls,
                                    .sum_ns = function->total_ns,
                                    .min_ns = mean_ns / 2,
                                    .max_ns = mean_ns * 3 / 2};
    for (uint64_t i = 0; i < SAMPLES; i++)
        durations_add_bucket(durations, mean_ns * (0.5 + (double)i / SAMPLES),
                             (function->calls + i) / SAMPLES);
}

static void add_threads(struct profile *profile) {
    ARRAY_PUSH(profile->processes, (struct process){.program = profile->modules.items->path,
                                                    .host = "host",
                                                    .pid = 1,
                                                    .rank = -1,
                                                    .ending = ENDING_EXITED,
                                                    .wall_ns = profile_timed_ns(profile) / THREADS,
                                                    .cpu_ns = profile_timed_ns(profile)});
    for (uint32_t t = 0; t < THREADS; t++) {
        struct thread thread = {.tid = t + 1, .name = "worker", .threads = 1};
        for (uint32_t i = t; i < FUNCTIONS; i += THREADS) {
            const struct function *function = &profile->functions.items[i];
            thread_add_subtotal(&thread, &(struct subtotal){i, function->calls, function->total_ns,
                                                            function->self_ns, function->parts});
        }
        ARRAY_PUSH(profile->threads, thread);
    }
}

static void write_huge(const char *path) {
    struct profile profile = {.probe_ns = 40};
    add_functions(&profile);
    add_contexts(&profile);
    sum_contexts(&profile);
    ARRAY_EACH (function, profile.functions)
        add_durations(function);
    add_threads(&profile);
    write_profile(path, &profile);
}

static void write_ranks(const char *model, size_t count, const char *folder) {
    struct profile profile = {0};
    struct buffer bytes = {0}, text = {0};
    if (!file_read(model, SIZE_MAX, &bytes) ||
        !profile_decode(bytes.bytes, bytes.size, &profile, &text))
        fail("cannot read %s", model);
    for (size_t rank = 0; rank < count; rank++) {
        profile.processes.items->rank = (int32_t)rank;
        buffer_clear(&text);
        buffer_printf(&text, "%s/%zu.phprof", folder, rank);
        write_profile(text.bytes, &profile);
    }
}

int main(int argc, char **argv) {
    if (argc == 3 && !strcmp(argv[1], "huge"))
        write_huge(argv[2]);
    else if (argc == 5 && !strcmp(argv[1], "ranks"))
        write_ranks(argv[2], option_number("N", argv[3]), argv[4]);
    else
        fail("usage: large_profile huge FILE | ranks PROFILE N FOLDER");
    return 0;
}
