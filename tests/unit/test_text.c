#include "lib/text/demangle.h"
#include "lib/text/escape.h"
#include "lib/text/short_names.h"
#include "lib/text/shorten.h"
#include "lib/text/table.h"
#include "tests/unit/suite.h"

#include <math.h>
#include <string.h>

static struct buffer out;

static void tear_down(void) {
    buffer_free(&out);
}

static const struct {
    void (*escape)(struct buffer *, const char *);
    const char *text, *safe;
} escapes[] = {
    {escape_terminal, "a\n\xc3\xa9\xff\xc3", "a\\x0a\xc3\xa9\\xff\\xc3"},
    {escape_terminal, "\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80",
     "\\xc0\\xaf\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80"},
    {escape_terminal, "\033[2J\r\n\x7f\xc2\x9b", "\\x1b[2J\\x0d\\x0a\\x7f\\xc2\\x9b"},
    {escape_terminal, "a\xe2\x80\xa8z 日本", "a\\xe2\\x80\\xa8z 日本"},
    {escape_csv, "plain", "plain"},
    {escape_csv, "f(\"a\", b)", "\"f(\"\"a\"\", b)\""},
    {escape_csv, "a;=b", "\"a;=b\""},
    {escape_csv, "=1+1", "'=1+1"},
    {escape_csv, " @SUM(1,2)", "\"' @SUM(1,2)\""},
    {escape_csv, "\t-1", "\\x09-1"},
    {escape_json, "a<b>\"\\\n\xff", "\"a<b>\\\"\\\\\\u000a\\\\xff\""},
    {escape_json, "</script><!--", "\"\\u003c/script>\\u003c!--\""},
    {escape_markdown, "a_b|<i>*_", "a_b\\|&lt;i&gt;\\*\\_"},
    {escape_shell, "/bin/a-b,c", "/bin/a-b,c"},
    {escape_shell, "", "''"},
    {escape_shell, "it's $(*)", "'it'\\''s $(*)'"},
    {escape_shell, "a\nb", "'a'$'\\x0a''b'"},
};

START_TEST(users_bytes_stay_text) {
    escapes[_i].escape(&out, escapes[_i].text);
    ck_assert_str_eq(buffer_text(&out), escapes[_i].safe);
}

static const struct {
    const char *symbol, *full, *plain; /* empty where it is not mangled */
} names[] = {
    {"main", "", ""},
    {"_Zebra", "", ""},
    {"parse.isra.0", "", "parse"},
    {"go.package.Func", "", ""},
    {"go.part.Func", "", ""},
    {"uv__run", "", ""},
    {"_DllMain", "", ""},
    {"__Fast_MOD_3", "", ""},
    {"inner.0", "inner", "inner"},
    {"__solver_MOD_step", "solver::step", "solver::step"},
    {"__solver.details_MOD_f.isra.0", "solver::details::f [clone .isra.0]", "solver::details::f"},
    {"_D6shapes3Box4areaMxFZi", "shapes.Box.area() const", "shapes.Box.area"},
    {"_D6shapes4growFiZ5innerMFiZi.cold", "shapes.grow(int).inner(int) [clone .cold]",
     "shapes.grow.inner"},
    {"_ZN2ns5parseIiEEvPKc", "ns::parse<int>(char const*)", "ns::parse<int>"},
    {"_Z1fRKSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE",
     "f(std::vector<std::string, std::allocator<std::string> > const&)", "f"},
    {"_Z1fNSt3__112basic_stringIwNS_11char_traitsIwEENS_9allocatorIwEEEE", "f(std::wstring)", "f"},
    {"_Z1fSt17basic_string_viewIcSt11char_traitsIcEE", "f(std::string_view)", "f"},
    {"_ZNK1A1fEv.cold", "A::f() const [clone .cold]", "A::f"},
    {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write"},
    {"_ZN3app4work17h0123456789abcdefE.llvm.42", "app::work", "app::work"},
    {"_RNvNtCs1234_3app6parser4next", "app::parser::next", "app::parser::next"},
};

START_TEST(symbols_are_demangled) {
    ck_assert_int_eq(demangle(&out, names[_i].symbol, NAME_FULL), *names[_i].full != 0);
    ck_assert_str_eq(buffer_text(&out), names[_i].full);
    buffer_clear(&out);
    ck_assert_int_eq(demangle(&out, names[_i].symbol, NAME_PLAIN), *names[_i].plain != 0);
    ck_assert_str_eq(buffer_text(&out), names[_i].plain);
}

/* Each parameter is a template of the one before it, twice over. */
START_TEST(an_exponential_name_is_given_up) {
    struct buffer symbol = {0};
    buffer_add_text(&symbol, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
        buffer_printf(&symbol, "S_IS%c_S%c_E", *digit, *digit);
        buffer_clear(&out);
        bool short_enough = *digit <= '9';
        if (short_enough || *digit == 'Z')
            ck_assert_int_eq(demangle(&out, symbol.bytes, NAME_FULL), short_enough);
    }
    ck_assert_uint_eq(out.size, 0);
    buffer_free(&symbol);
}

#define LONG_NAME "std::map<int, std::vector<char> >::operator<<(char const*, long)"

static const struct {
    const char *name;
    size_t columns;
    const char *shortened;
} shortenings[] = {
    {LONG_NAME, 64, LONG_NAME},
    {LONG_NAME, 63, "std::map<int, std::vector<..> >::operator<<(char const*, long)"},
    {LONG_NAME, 50, "std::map<..>::operator<<(char const*, long)"},
    {LONG_NAME, 30, "std::map<..>::operator<<(..)"},
    {LONG_NAME, 25, "..map<..>::operator<<(..)"},
    {LONG_NAME, 20, "..operator<<(..)"},
    {"<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", 46,
     "<alloc::vec::Vec<..> as core::ops::Drop>::drop"},
    {"suite::FactorialTest_Positive::TestBody()", 24, "FactorialT..::TestBody()"},
    {"static_initialization(int, int) [clone .constprop.0]", 36,
     "static_initialization(int, int) [..]"},
    {"shop::Shelf::operator[](int) [clone .isra.0]", 33, "shop::Shelf::operator[](int) [..]"},
    {"ns::Box<long>::a_long_method(long, long) const [clone .isra.0]", 19, "..a_long_method(..)"},
    {"ns::Box<long>::a_long_method(long, long) const [clone .isra.0]", 15, "..a_long_method"},
    {"ns::run(long, long)::{lambda(int)#2}::operator()(int) const", 26,
     "..run(..)::{lambda(..)#2}"},
    {"-[NSMutableArray insertObject:atIndex:]", 30, "-[NSMutableArr..ject:atIndex:]"},
    {"a_very_long_function_name", 12, "a_ver.._name"},
    {"日本語の関数の名前", 9, "日..名前"},
};

START_TEST(names_lose_their_least_telling_parts_first) {
    shorten_name(&out, shortenings[_i].name, shortenings[_i].columns);
    ck_assert_str_eq(out.bytes, shortenings[_i].shortened);
    for (size_t columns = 0; columns < 70; columns++) {
        buffer_clear(&out);
        shorten_name(&out, shortenings[_i].name, columns);
        ck_assert_uint_le(text_columns(buffer_text(&out)), columns);
    }
}

#define BOX(arguments) "warehouse::Box<" arguments ", warehouse::detail::Policy>::put(long, long)"

static const char *const alike[][2] = {
    {BOX("std::string"), "..Box<..>::put(..) [string]"},
    {BOX("Apple"), "..Box<..>::put(..) [Apple]"},
    {BOX("Apple"), "..Box<..>::put(..) [Apple]"},
    {BOX("Pair<int>"), "..Box<..>::put(..) [Pair, int]"},
    {BOX("Pair<long>"), "Box..::put(..) [Pair, long]"},
    {"a_long_static_function [parse.c:12]", "a_long_..function [parse.c:12]"},
    {"a_long_static_function [parse.c:190]", "a_long_..unction [parse.c:190]"},
    {"short", "short"},
};

START_TEST(different_names_get_different_labels) {
    struct short_name shown[COUNT_OF(alike)];
    for (size_t columns = 12; columns < 80; columns++) {
        for (size_t i = 0; i < COUNT_OF(alike); i++)
            shown[i] = (struct short_name){.name = alike[i][0], .columns = columns};
        shorten_names(shown, COUNT_OF(shown));
        for (size_t i = COUNT_OF(alike); i--; buffer_free(&shown[i].label)) {
            const char *label = short_name_text(&shown[i]);
            ck_assert_uint_le(text_columns(label), columns);
            if (columns == 30)
                ck_assert_str_eq(label, alike[i][1]);
            for (size_t j = 0; j < i; j++)
                ck_assert_int_eq(!strcmp(label, short_name_text(&shown[j])),
                                 !strcmp(alike[i][0], alike[j][0]));
        }
    }
}

START_TEST(figures_are_readable) {
    const struct style plain = {0}, cycles = {.unit = UNIT_CYCLES, .cycles_per_ns = 2.5};
    ck_assert_str_eq(show_time(&plain, 999.4).text, "999 ns");
    ck_assert_str_eq(show_time(&plain, 999.6).text, "1.00 us");
    ck_assert_str_eq(show_time(&plain, 9.996e6).text, "10.0 ms");
    ck_assert_str_eq(show_time(&plain, -4.2e12).text, "-4,200 s");
    ck_assert_str_eq(show_time(&plain, NAN).text, "-");
    ck_assert_str_eq(show_time(&cycles, 1000).text, "2,500 cycles");
    ck_assert_str_eq(show_count(9007199254740991.).text, "9,007,199,254,740,991");
    ck_assert_str_eq(show_decimal(100, 3).text, "100");
    ck_assert_str_eq(show_decimal(0.0504, 3).text, "0.05");
    ck_assert_str_eq(show_decimal(-0.0001, 3).text, "0");
    ck_assert_str_eq(show_size(1536).text, "1.50 MiB");
}

static const struct {
    struct style style;
    const char *text;
} tables[] = {
    {{0},
     "Calls     Total  Function\n"
     "1,234  ~1.50 s   ns::Parser<long>::next()\n"
     "    0         -  =1\n"},
    {{.width = 20},
     "Calls  Function\n"
     "1,234  ..next()\n"
     "    0  =1\n"},
    {{.width = 32},
     "Calls  Function\n"
     "1,234  ns::Parser<long>::next()\n"
     "    0  =1\n"},
    {{.format = FORMAT_MARKDOWN, .most_columns = 2},
     "| Calls | Function |\n|--:|:--|\n| 1,234 | ns::Parser&lt;long&gt;::next() |\n| 0 | =1 |\n"},
    {{.format = FORMAT_CSV, .unit = UNIT_MS},
     "calls,total_ms,name\n1234,1500,ns::Parser<long>::next()\n0,,'=1\n"},
    {{.format = FORMAT_JSON, .unit = UNIT_MS},
     "[\n  {\"calls\": 1234, \"total_ns\": 1500000000, \"name\": \"ns::Parser<long>::next()\"},"
     "\n  {\"calls\": 0, \"total_ns\": null, \"name\": \"=1\"}\n]"},
};

START_TEST(one_table_has_every_format) {
    static const struct column columns[] = {
        {.key = "calls", .title = "Calls", .type = COLUMN_COUNT},
        {.key = "total", .title = "Total", .type = COLUMN_TIME, .spare = 1},
        {.key = "name", .title = "Function", .type = COLUMN_NAME},
    };
    struct table table = table_begin(&out, &tables[_i].style, columns, COUNT_OF(columns));
    table_add_row(&table, (struct cell[]){{.number = 1234},
                                          {.number = 1.5e9, .estimated = true},
                                          {.text = "ns::Parser<long>::next()"}});
    table_add_row(&table, (struct cell[]){{.number = 0}, {.number = NAN}, {.text = "=1"}});
    table_end(&table);
    ck_assert_str_eq(out.bytes, tables[_i].text);
}

static const char *row_of(const struct column *columns, const struct cell *cells, size_t count) {
    struct style style = {.most_columns = USUAL_COLUMNS};
    struct table table = table_begin(&out, &style, columns, count);
    table_add_row(&table, cells);
    table_end(&table);
    return strchr(out.bytes, '\n') + 1;
}

START_TEST(a_change_has_a_sign_unless_it_reads_as_none) {
    struct column change = {.title = "By", .type = COLUMN_CHANGE};
    struct cell cells[] = {{.number = 0.0004}, {.number = -0.0004}, {.number = 0.0006}};
    ck_assert_str_eq(row_of((struct column[]){change, change, change}, cells, COUNT_OF(cells)),
                     "0.0%  0.0%  +0.1%\n");
}

START_TEST(only_the_time_to_the_left_is_not_repeated) {
    struct column time = {.title = "T", .type = COLUMN_TIME, .spare = 1};
    struct cell five = {.number = 5, .may_repeat = true}, two = {.number = 2, .may_repeat = true};
    struct cell cells[] = {five, five, two, five, {.number = 2}, five};
    ck_assert_str_eq(
        row_of((struct column[]){time, time, time, time, time, time}, cells, COUNT_OF(cells)),
        "5 ns     =  2 ns  5 ns  2 ns  5 ns\n");
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, users_bytes_stay_text, 0, COUNT_OF(escapes));
    tcase_add_loop_test(tests, symbols_are_demangled, 0, COUNT_OF(names));
    tcase_add_test(tests, an_exponential_name_is_given_up);
    tcase_add_loop_test(tests, names_lose_their_least_telling_parts_first, 0,
                        COUNT_OF(shortenings));
    tcase_add_test(tests, different_names_get_different_labels);
    tcase_add_test(tests, figures_are_readable);
    tcase_add_loop_test(tests, one_table_has_every_format, 0, COUNT_OF(tables));
    tcase_add_test(tests, a_change_has_a_sign_unless_it_reads_as_none);
    tcase_add_test(tests, only_the_time_to_the_left_is_not_repeated);
}
