/* The threads that run a parallel region. Between regions, those of the runtime's own make no call
 * that can be timed. So each gets a frame for good, and its regions lie above that. */
#include "collector/profile/openmp.h"
#include "shim/modules/registry.h"
#include "shim/openmp/outlined.h"
#include "shim/record/recorder.h"
#include "shim/runtime/guard.h"

static __thread struct {
    bool is_known, is_worker;
    uint32_t number; /* plus one */
} member;

void workers_note_start(void) {
    member.is_known = true;
}

struct question {
    uintptr_t caller;
    int (*thread_number)(void);
};

/* A process can have several runtimes. The one that called the region knows this thread. */
static void find_runtime(void *argument) {
    struct question *question = argument;
    const struct loaded_module *runtime = module_at(question->caller);
    const Elf64_Sym *symbol =
        runtime ? dynamic_find(&runtime->dynamic, "omp_get_thread_num", NULL) : NULL;
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        question->thread_number = (int (*)(void))(runtime->bias + symbol->st_value);
}

/* Where the runtime cannot be asked, workers are numbered as they come. */
static uint32_t ask_for_number(struct lane *lane, const struct saved_registers *call) {
    static uint32_t workers;
    uintptr_t caller = unsigned_address(call->return_address);
    struct question question = {past_stub(caller), NULL};
    if (!member.is_worker)
        return 0;
    lane_upkeep(lane, find_runtime, &question);
    if (!question.thread_number)
        return __atomic_add_fetch(&workers, 1, __ATOMIC_RELAXED);
    struct suspension recording = recording_suspend();
    int number = question.thread_number();
    recording_restore(recording);
    return (uint32_t)number;
}

static struct description describe_worker(const struct lane *lane, const struct arrival *arrival) {
    (void)lane, (void)arrival;
    struct function_record *worker = function_for(NULL, 0, OPENMP_WORKER, KIND_REGION);
    return (struct description){.function = worker->excluded ? NULL : worker};
}

static bool is_waiting(const struct lane *lane) {
    const struct edge *edge = edge_at(lane, lane->top->edge);
    if (lane->top == lane->bottom || !lane->top->edge || !edge->call)
        return false;
    const struct function_entry *function = table_at(lane->tables, call_of(lane, edge)->function);
    struct suspension recording = recording_suspend_for_libc();
    bool waits = openmp_waits_in(table_at(lane->tables, function->symbol));
    recording_restore(recording);
    return waits;
}

/* A region that gets no frame must not pass for waiting. */
static void enter_region(struct saved_registers *call, int is_timed) {
    member.is_worker |= !member.is_known;
    member.is_known = true;
    struct turn *turn = turn_take(return_slot_of(call));
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    if (!member.number)
        member.number = ask_for_number(lane, call) + 1;
    lane->team_number = member.number - 1;
    if (!is_timed || lane_is_paused(lane)) {
        while (is_waiting(lane))
            frames_close(lane, lane->top, lane_now(lane), true);
    } else if (member.is_worker && lane->top == lane->bottom) {
        call_enter_for_good(lane, &(struct arrival){.key = (uintptr_t)describe_worker,
                                                    .describe = describe_worker});
    }
    turn_release(turn);
}

const struct role role_of_region = {.act = enter_region, .variant = true, .flags = ROLE_ACTS_FIRST};
const struct role role_of_untimed_region = {.act = enter_region, .flags = ROLE_ACTS_FIRST};
