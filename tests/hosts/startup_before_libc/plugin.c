#include "../work.h"

long case_plugin_run(void) {
    return work(1000);
}
