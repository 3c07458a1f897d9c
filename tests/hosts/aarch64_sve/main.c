// Passes scalable vectors and a predicate, also in the first timed call of a new thread. The
// variant calling convention keeps more of them in registers across the call.
#include <arm_sve.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/auxv.h>

svfloat64_t case_blend(svbool_t some, svfloat64_t a, svfloat64_t b, svfloat64_t c);

__attribute__((noinline)) static void *run(void *unused) {
    svbool_t all = svptrue_b64(), odd = svtrn1_b64(svpfalse(), all);
    svfloat64_t step = svcvt_f64_x(all, svindex_s64(1, 3)), sum = step, kept = step;
    for (int i = 0; i < 1000; i++) {
        sum = case_blend(i % 3 ? odd : all, sum, step, svdup_f64(i));
        kept = svadd_m(odd, kept, sum);
    }
    printf("%a %a\n", svaddv(all, sum), svaddv(all, kept));
    return unused;
}

int main(void) {
    if (!(getauxval(AT_HWCAP) & HWCAP_SVE))
        return 77; // Skipped.
    pthread_t thread;
    run(NULL);
    pthread_create(&thread, NULL, run, NULL);
    pthread_join(thread, NULL);
}
