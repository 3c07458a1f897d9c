#include "collector/runs/launcher.h"

#include "collector/settings/settings.h"
#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/strings.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 16, MAX_PROC_FILE = 4096 };
/* Higher numbers stand for batch scripts, salloc's shell and the like. */
#define SLURM_LAST_ORDINARY_STEP 0xfffffff0UL

static const char *value_or(char *const *environment, const char *variable, const char *otherwise) {
    const char *value = environment_value(environment, variable);
    return value ? value : otherwise;
}

static void add_digest(struct buffer *name, const char *text) {
    buffer_printf(name, "-%08x", (unsigned)hash_text(text, 0));
}

/* For launchers without a unique id: a rank that is seen a second time starts the next job. */
static void assume_new_launch(struct job *job) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    buffer_printf(&job->launch, "%d-%lld.%ld", (int)getpid(), (long long)now.tv_sec, now.tv_nsec);
}

/* Unless the user chose an id, every torchrun job is called "none". Each agent does make a fresh
 * folder for its logs, and keeps it over restarts. */
static bool name_torchrun(char *const *environment, struct job *job) {
    const char *id = environment_value(environment, "TORCHELASTIC_RUN_ID");
    const char *log = environment_value(environment, "TORCHELASTIC_ERROR_FILE");
    const char *attempt = log ? strstr(log, "/attempt_") : NULL;
    buffer_printf(&job->name, "torchrun-%.100s", id);
    if (attempt)
        buffer_add(&job->launch, log, attempt - log);
    else if (!strcmp(id, "none"))
        assume_new_launch(job);
    if (job->launch.size)
        buffer_printf(&job->name, "-n%.10s", value_or(environment, "WORLD_SIZE", ""));
    return true;
}

/* Open MPI 4 gives each job a random key. Open MPI 5 has only mpirun's host and pid, which repeat
 * in containers, and the random port of the server on each host. */
static bool name_open_mpi(char *const *environment, struct job *job) {
    const char *id = value_or(environment, "OMPI_MCA_ess_base_jobid",
                              environment_value(environment, "PMIX_NAMESPACE"));
    const char *key = environment_value(environment, "OMPI_MCA_orte_precondition_transports");
    const char *server = environment_value(environment, "PMIX_SERVER_URI2");
    bool on_one_host = !strcmp(value_or(environment, "OMPI_COMM_WORLD_SIZE", "?"),
                               value_or(environment, "OMPI_COMM_WORLD_LOCAL_SIZE", ""));
    if (!id)
        return false;
    buffer_printf(&job->name, "openmpi-%.100s", id);
    if (key || (server && on_one_host))
        add_digest(&job->name, key ? key : server);
    else if (server)
        buffer_add_text(&job->launch, server);
    else
        assume_new_launch(job);
    return true;
}

/* An id starts with a letter that is not ASCII, and is unique only within one Flux instance. */
static bool name_flux(char *const *environment, struct job *job) {
    const char *id = environment_value(environment, "FLUX_JOB_ID");
    const char *instances = environment_value(environment, "FLUX_JOB_ID_PATH");
    if (!id)
        return false;
    buffer_printf(&job->name, "flux-%.30s", id + strspn(id, "ƒ"));
    if (instances)
        add_digest(&job->name, instances);
    return true;
}

static const char *slurm_step(char *const *environment) {
    const char *step = environment_value(environment, "SLURM_STEP_ID");
    return step && strtoul(step, NULL, 10) <= SLURM_LAST_ORDINARY_STEP ? step : NULL;
}

static bool name_slurm(char *const *environment, struct job *job) {
    const char *id = environment_value(environment, "SLURM_JOB_ID");
    const char *step = slurm_step(environment);
    const char *restarts = environment_value(environment, "SLURM_RESTART_COUNT");
    if (!id || !step)
        return false;
    buffer_printf(&job->name, "slurm-%.30s.%.30s", id, step);
    if (restarts)
        buffer_printf(&job->name, "-restart%.10s", restarts);
    return true;
}

static bool name_pals(char *const *environment, struct job *job) {
    const char *id = environment_value(environment, "PALS_APID");
    if (id)
        buffer_printf(&job->name, "pals-%.100s", id);
    return id;
}

/* Flux runs inside Slurm, and on a Cray both set the variables of PALS too. A scheduler's task may
 * be a script that makes several runs. */
static bool name_scheduled(char *const *environment, struct job *job) {
    bool named =
        name_flux(environment, job) || name_slurm(environment, job) || name_pals(environment, job);
    if (named)
        assume_new_launch(job);
    return named;
}

static bool name_pmix(char *const *environment, struct job *job) {
    const char *space = environment_value(environment, "PMIX_NAMESPACE");
    if (!space || starts_with(space, "slurm.") || environment_value(environment, "PALS_APID"))
        if (name_scheduled(environment, job))
            return true;
    if (space) {
        buffer_printf(&job->name, "pmix-%.100s", space);
        assume_new_launch(job);
    }
    return space;
}

static bool read_proc(pid_t pid, const char *file, struct buffer *bytes) {
    buffer_clear(bytes);
    return file_read(path_printf("/proc/%d/%s", (int)pid, file).text, MAX_PROC_FILE, bytes) &&
           bytes->size;
}

static pid_t parent_of(pid_t pid, struct buffer *scratch) {
    const char *label = "\nPPid:";
    const char *line = read_proc(pid, "status", scratch) ? strstr(scratch->bytes, label) : NULL;
    return line ? (pid_t)strtol(line + strlen(label), NULL, 10) : 0;
}

/* MPICH's Hydra exports no job id. Its proxy on each host, an ancestor of the ranks, has the
 * address of the job's mpiexec among its arguments. */
static bool name_hydra(struct job *job) {
    static const char option[] = "--control-port";
    struct buffer text = {0};
    pid_t pid = getppid();
    for (int i = 0; i < MAX_ANCESTORS && pid > 0 && !job->name.size; i++) {
        const char *found = read_proc(pid, "cmdline", &text)
                                ? memmem(text.bytes, text.size, option, sizeof option)
                                : NULL;
        if (found) {
            buffer_printf(&job->name, "mpich-%.100s", found + sizeof option);
            buffer_printf(&job->launch, "%d", (int)pid);
        }
        pid = parent_of(pid, &text);
    }
    buffer_free(&text);
    return job->name.size;
}

static bool name_pmi(char *const *environment, struct job *job) {
    const char *intel_id = environment_value(environment, "I_MPI_HYDRA_UUID");
    if (intel_id)
        buffer_printf(&job->name, "intelmpi-%.100s", intel_id);
    return intel_id || name_hydra(job) || name_scheduled(environment, job);
}

static bool is_under_torchrun(char *const *environment) {
    return environment_value(environment, "TORCHELASTIC_RUN_ID");
}

/* Batch scripts and the shells of salloc and `srun --pty` have a rank too. A step that is started
 * from such a shell inherits the terminal's port. */
static bool is_slurm_task(char *const *environment) {
    const char *tasks =
        value_or(environment, "SLURM_STEP_NUM_TASKS", value_or(environment, "SLURM_NTASKS", "1"));
    bool is_shell = environment_value(environment, "SLURM_PTY_PORT") && !strcmp(tasks, "1");
    return slurm_step(environment) && !is_shell;
}

struct launcher {
    const char *rank;
    bool (*applies)(char *const *environment); /* NULL for always */
    bool (*name)(char *const *environment, struct job *job);
};

/* Innermost first: srun starts torchrun and mpirun's daemons, whose ranks inherit its variables. */
static const struct launcher launchers[] = {
    {"RANK", is_under_torchrun, name_torchrun},
    {"OMPI_COMM_WORLD_RANK", NULL, name_open_mpi},
    {"PMI_RANK", NULL, name_pmi},
    {"PMI_ID", NULL, name_pmi},
    {"PMIX_RANK", NULL, name_pmix},
    {"FLUX_TASK_RANK", NULL, name_scheduled},
    {"SLURM_PROCID", is_slurm_task, name_scheduled},
    {"PALS_RANKID", NULL, name_scheduled},
};

static const struct launcher *find_launcher(char *const *environment, int32_t *rank) {
    for (const struct launcher *one = launchers; one < launchers + COUNT_OF(launchers); one++) {
        const char *text = environment_value(environment, one->rank);
        if (!text || (one->applies && !one->applies(environment)))
            continue;
        char *end;
        unsigned long number = strtoul(text, &end, 10);
        if (!*end && number <= INT32_MAX) {
            *rank = (int32_t)number;
            return one;
        }
    }
    *rank = -1;
    return NULL;
}

int32_t launcher_rank(char *const *environment) {
    int32_t rank;
    find_launcher(environment, &rank);
    return rank;
}

void launcher_job(char *const *environment, struct job *job) {
    int32_t rank;
    const struct launcher *launcher = find_launcher(environment, &rank);
    if (launcher && !launcher->name(environment, job)) {
        buffer_printf(&job->name, "job-%d", (int)getppid());
        assume_new_launch(job);
    }
}

void job_free(struct job *job) {
    buffer_free(&job->name);
    buffer_free(&job->launch);
}
