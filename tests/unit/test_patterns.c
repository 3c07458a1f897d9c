#include "collector/settings/patterns.h"
#include "tests/unit/suite.h"

#include <string.h>
#include <unistd.h>

#define PARSE "_ZN2ns6Parser5parseEPKc"        /* ns::Parser::parse(char const*) */
#define INDEX "_ZN3VecixEm"                    /* Vec::operator[](unsigned long) */
#define TIMES "_ZN3VecmlEd"                    /* Vec::operator*(double) */
#define LESS "_ZN3VecltERKS_"                  /* Vec::operator<(Vec const&) */
#define COMMA "_ZN3VeccmEi"                    /* Vec::operator,(int) */
#define PAIR "_ZN4PairIidE3getEv"              /* Pair<int, double>::get() */
#define TAGGED "_Z4nameB5cxx11v"               /* name[abi:cxx11]() */
#define RUST "_ZN3app3run17h0123456789abcdefE" /* app::run */

static const struct {
    const char *patterns, *symbol, *module;
    bool matches;
} cases[] = {
    {"malloc", "malloc", "libc.so.6", true},
    {"malloc", "malloc_trim", "libc.so.6", false},
    {" free , ,malloc ,", "malloc", "libc.so.6", true},
    {"std::allocator<char>::allocator", "_ZNSaIcEC1Ev", "libstdc++.so.6", true},
    {"std::ostream::flush", "_ZNSo5flushEv", "libstdc++.so.6", true},
    {"*iostream*", "_ZNSdD1Ev", "libstdc++.so.6", true},
    {"*(anonymous namespace)::f", "_ZN12_GLOBAL__N_11fEv", "app", true},
    {"non-virtual thunk*", "_ZThn8_N1A1fEv", "app", true},
    {"f<unsigned long>", "_Z1fImEvv", "app", true},
    {"*::[Pxyzzy]arse?::*", PARSE, "app", true},
    {"*@other,*arser::pars*", PARSE, "app", true},
    {"m?ll[a-o]c*", "malloc_trim", "libc.so.6", true},
    {"[!m]*", "malloc", "libc.so.6", false},
    {"*@libsqlite3", "f", "libsqlite3.so.0.8.6", true},
    {"*@libsqlite3.so", "f", "libsqlite3.so.0.8.6", true},
    {"*@libsqlite3.so.0", "f", "libsqlite3.so.0.8.6", true},
    {"*@/usr/lib/libz.so", "f", "libz.so", true},
    {"*@libc", "f", "libcase.so", false},
    {"*@libc*", "f", "libcase.so", true},
    {"*@python3", "f", "python3.11", false},
    {"*@libpython3.11", "f", "libpython3.11.so.1.0", true},
    {"f@liba,f@libb", "f", "libb.so", true},
    {PARSE, PARSE, "app", true},
    {"ns::Parser::*", PARSE, "app", true},
    {"ns::Parser::parse", PARSE, "app", true},
    {"parse", PARSE, "app", false},
    {"Vec::operator[],x[ab]", INDEX, "app", true},
    {"*::operator[]", INDEX, "app", true},
    {"Vec::operator\\*", TIMES, "app", true},
    {"Vec::operator\\*", INDEX, "app", false},
    {"Vec::operator<,Vec::operator>", LESS, "app", true},
    {"Vec::operator,,f", COMMA, "app", true},
    {"f,Pair<int, double>::get,g", PAIR, "app", true},
    {"Pair<*,Vec::*", TIMES, "app", true},
    {"name", TAGGED, "app", true},
    {"name[abi:cxx11]", TAGGED, "app", true},
    {"app::run", RUST, "app", true},
    {"a[1]", "a[1]", "", true},
};

START_TEST(matches_as_specified) {
    struct patterns patterns = {0};
    struct buffer error = {0};
    ck_assert(patterns_add(&patterns, cases[_i].patterns, &error));
    ck_assert_int_eq(patterns_match(&patterns, cases[_i].symbol, cases[_i].module, false),
                     cases[_i].matches);
    ck_assert(!cases[_i].matches || patterns_reach_module(&patterns, cases[_i].module, false));
    patterns_free(&patterns);
}

START_TEST(flags_every_pattern_that_matches) {
    struct patterns patterns = {0};
    patterns_add(&patterns, "*,ns::*,other," PARSE "," PARSE, &(struct buffer){0});
    patterns_match(&patterns, PARSE, "app", true);
    for (size_t i = 0; i < 5; i++)
        ck_assert_int_eq(patterns.list.items[i].matched, i != 2);
    ck_assert(!patterns_all_matched(&patterns));
    patterns_match(&patterns, "other", "app", true);
    ck_assert(patterns_all_matched(&patterns));
    patterns_free(&patterns);
}

START_TEST(patch_wildcards_mean_the_program) {
    struct patterns patterns = {.wildcards_mean_program = true};
    patterns_add(&patterns, "a*,b*@libb", &(struct buffer){0});
    ck_assert(patterns_match(&patterns, "ab", "app", true));
    ck_assert(patterns_match(&patterns, "ba", "libb.so", false));
    ck_assert(!patterns_match(&patterns, "ab", "libb.so", false));
    ck_assert(!patterns_reach_module(&patterns, "libc.so.6", false));
    patterns_add(&patterns, "Vec::operator[]", &(struct buffer){0});
    ck_assert(patterns_match(&patterns, INDEX, "libc.so.6", false));
    patterns_free(&patterns);
}

START_TEST(only_plain_names_spell_a_function_out) {
    struct patterns patterns = {0};
    patterns_add(&patterns, "*,ns::Parser::parse,Vec::operator[],f@libf", &(struct buffer){0});
    ck_assert(patterns_spell_out(&patterns, PARSE, "app", true, NULL));
    ck_assert(patterns_spell_out(&patterns, INDEX, "app", true, NULL));
    ck_assert(patterns_spell_out(&patterns, "f", "libf.so", false, NULL));
    ck_assert(!patterns_spell_out(&patterns, "f", "app", true, NULL));
    ck_assert(!patterns_spell_out(&patterns, TIMES, "app", true, NULL));
    patterns_free(&patterns);
}

START_TEST(an_address_matches_one_place_in_one_module) {
    struct patterns patterns = {0};
    patterns_add(&patterns, "libstdc++.so.6+0x01aB0,/bin/app+0x10", &(struct buffer){0});
    ck_assert(!patterns_match_address(&patterns, 0x1ab0, "app"));
    ck_assert(!patterns_match_address(&patterns, 0x11, "app"));
    ck_assert(!patterns_match(&patterns, "", "app", true));
    ck_assert(!patterns_reach_module(&patterns, "libc.so.6", false));
    ck_assert(patterns_match_address(&patterns, 0x1ab0, "libstdc++.so.6.0.30"));
    ck_assert(patterns_match_address(&patterns, 0x10, "app"));
    ck_assert(patterns_all_matched(&patterns));
    patterns_free(&patterns);
}

#define BYTES(text)                                                                                \
    { text, sizeof(text) - 1 }

static const struct {
    const char *bytes;
    size_t size;
} saved_files[] = {
    BYTES("f\ng\xc3\xa9\n"),
    BYTES("\xef\xbb\xbf# names\r\nf # one\r\n\r\n\tg\xc3\xa9\xc2\xa0\r\n\x1a"),
    BYTES("f\rg\xc3\xa9"),
    BYTES("\xff\xfe"
          "f\0\r\0\n\0g\0\xe9\0"),
    BYTES("\xfe\xff\0f\0\n\0g\0\xe9"),
};

START_TEST(reads_files_as_editors_save_them) {
    struct patterns patterns = {0};
    ck_assert(patterns_add_lines(&patterns, saved_files[_i].bytes, saved_files[_i].size,
                                 &(struct buffer){0}));
    ck_assert_uint_eq(patterns.list.count, 2);
    ck_assert_str_eq(patterns.list.items[0].text, "f");
    ck_assert_str_eq(patterns.list.items[1].text, "g\xc3\xa9");
    patterns_free(&patterns);
}

START_TEST(a_lambdas_number_is_no_comment) {
    struct patterns patterns = {0};
    const char line[] = "main::{lambda()#1}::operator()#1 comment";
    patterns_add_lines(&patterns, line, strlen(line), &(struct buffer){0});
    ck_assert_str_eq(patterns.list.items[0].text, "main::{lambda()#1}::operator()");
    patterns_free(&patterns);
}

static const char *const refusals[][2] = {
    {"good,f@", "'f@'"},
    {"@/no/such/file,good", "No such file"},
    {"good,@/", "Not a regular file"},
    {"good,@/proc/self/cmdline", "zero bytes"},
};

START_TEST(names_what_is_bad_and_keeps_the_rest) {
    struct patterns patterns = {0};
    struct buffer error = {0};
    ck_assert(!patterns_add(&patterns, refusals[_i][0], &error));
    ck_assert_ptr_nonnull(strstr(error.bytes, refusals[_i][1]));
    ck_assert(patterns_match(&patterns, "good", "app", true));
    patterns_free(&patterns);
    buffer_free(&error);
}

START_TEST(anchors_relative_files) {
    struct buffer text = {0};
    ck_assert(!chdir("/usr"));
    ck_assert(patterns_anchor_files("f@m,@a,@/b", &text));
    ck_assert_str_eq(text.bytes, "f@m,@/usr/a,@/b");
    ck_assert(!patterns_anchor_files("f@m,@/b", &text));
    buffer_free(&text);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, matches_as_specified, 0, COUNT_OF(cases));
    tcase_add_test(tests, flags_every_pattern_that_matches);
    tcase_add_test(tests, patch_wildcards_mean_the_program);
    tcase_add_test(tests, only_plain_names_spell_a_function_out);
    tcase_add_test(tests, an_address_matches_one_place_in_one_module);
    tcase_add_loop_test(tests, reads_files_as_editors_save_them, 0, COUNT_OF(saved_files));
    tcase_add_test(tests, a_lambdas_number_is_no_comment);
    tcase_add_loop_test(tests, names_what_is_bad_and_keeps_the_rest, 0, COUNT_OF(refusals));
    tcase_add_test(tests, anchors_relative_files);
}
