#include "shim/arch/return_stubs.h"

struct stub_site stub_sites[STUB_COUNT];
