#include "collector/runs/elsewhere.h"

#include "collector/runs/run_folder.h"
#include "lib/base/map.h"

static void list_roots(struct paths *roots) {
    struct paths names = {0};
    struct map seen = {0};
    uint64_t ours = file_identity(TMPFS_FOLDER);
    folder_list("/proc", &names);
    ARRAY_EACH (name, names.list) {
        uint64_t identity = file_identity(path_printf("/proc/%s/root" TMPFS_FOLDER, *name).text);
        if (!identity || identity == ours || map_get(&seen, identity))
            continue;
        map_put(&seen, identity, true);
        paths_add(roots, path_printf("/proc/%s/root", *name).text);
    }
    map_free(&seen);
    paths_free(&names);
}

bool elsewhere_find(struct elsewhere *elsewhere, const char *stem, struct path *path) {
    if (!elsewhere->is_listed)
        list_roots(&elsewhere->roots);
    elsewhere->is_listed = true;
    ARRAY_EACH (root, elsewhere->roots.list) {
        *path = path_printf("%s%s", *root, tables_path_on_tmpfs(stem).text);
        if (file_identity(path->text))
            return true;
    }
    return false;
}

void elsewhere_free(struct elsewhere *elsewhere) {
    paths_free(&elsewhere->roots);
}
