#include "shim/runtime/attached.h"

bool is_attached;
