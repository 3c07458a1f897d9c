#include <arm_sve.h>

svfloat64_t case_blend(svbool_t some, svfloat64_t a, svfloat64_t b, svfloat64_t c) {
    return svmla_m(some, a, b, c);
}
