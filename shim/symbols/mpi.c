#include "shim/symbols/mpi.h"

#include "lib/base/buffer.h"
#include "lib/base/strings.h"

#include <ctype.h>

static bool is_mpi(const char *name) {
    return (*name == 'm' || *name == 'M') &&
           (!strncasecmp(name, "mpi_", 4) || !strncasecmp(name, "mpix_", 5));
}

static bool cut(struct buffer *name, const char *ending) {
    bool found = ends_with(name->bytes, ending);
    if (found)
        buffer_truncate(name, name->size - strlen(ending));
    return found;
}

/* PMPI_Send for mpi_send_, MPI_SEND or mpi_send_f08ts_, and PMPI_Send_c for large counts. */
static void spell_profiling_name(struct buffer *name, const char *binding) {
    buffer_printf(name, "P%s", binding);
    const char *last_capital = strchr(name->bytes, '_') + 1;
    for (char *at = name->bytes; *at; at++)
        *at =
            (char)(at <= last_capital ? toupper((unsigned char)*at) : tolower((unsigned char)*at));
    while (cut(name, "_"))
        ;
    bool large = cut(name, "_large");
    static const char *const endings[] = {"_f08ts", "_f08", "_fts", "_f", "_cptr"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        cut(name, endings[i]);
    buffer_add_text(name, large ? "_c" : "");
}

/* Tools define MPI_ names too, but only the library itself has the PMPI_ ones. */
struct definition mpi_function_for(const char *binding, struct loaded_module *definer) {
    struct definition found = {0};
    if (!is_mpi(binding))
        return found;
    struct buffer name = {0};
    spell_profiling_name(&name, binding);
    if (strcmp(name.bytes + 1, binding) != 0)
        found = definition_of(name.bytes, NULL, definer, 0);
    if (found.module)
        found.symbol = dynamic_find(&found.module->dynamic, name.bytes + 1, NULL);
    buffer_free(&name);
    return found.symbol ? found : (struct definition){0};
}

bool mpi_passes_on(const struct loaded_module *user, const char *name) {
    return is_mpi(name) && !user->is_program &&
           (dynamic_find(&user->dynamic, "mpi_init_", NULL) ||
            dynamic_find(&user->dynamic, "mpi_init_f08_", NULL));
}
