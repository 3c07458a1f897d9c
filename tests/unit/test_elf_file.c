#include "lib/elf/elf_file.h"
#include "tests/unit/suite.h"

#include <errno.h>
#include <string.h>

static int __attribute__((noinline, used)) local_name(int number) {
    return number * 3 + 1;
}
int __reserved_name(int) __attribute__((alias("local_name")));
int public_name(int) __attribute__((alias("local_name")));
int longer_public_name(int) __attribute__((alias("local_name")));

static const struct elf_function *find(struct elf_file *elf, const char *name) {
    size_t count;
    const struct elf_function *functions = elf_file_functions(elf, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}

START_TEST(an_address_has_its_best_known_name_and_never_a_neighbours) {
    struct elf_file *elf = elf_file_open("/proc/self/exe");
    const struct elf_function *function = find(elf, "__reserved_name");
    ck_assert_uint_gt(function->size, 1);
    ck_assert_str_eq(elf_file_function_at(elf, function->address)->name, "public_name");
    ck_assert_ptr_null(elf_file_function_at(elf, function->address + 1));
    elf_file_close(elf);
}

START_TEST(a_program_describes_itself) {
    struct elf_file *elf = elf_file_open("/proc/self/exe");
    ck_assert(elf_file_is_native(elf) && !elf_file_is_go(elf) && !elf_file_is_stripped(elf));
    ck_assert_ptr_nonnull(strstr(elf_file_interpreter(elf), "ld-linux"));
    ck_assert_ptr_eq(elf_file_names(elf), elf);
    elf_file_close(elf);
}

START_TEST(other_files_are_refused) {
    ck_assert_ptr_null(elf_file_open("/etc/passwd"));
    ck_assert_int_eq(errno, ENOEXEC);
    ck_assert_ptr_null(elf_file_open("/"));
}

START_TEST(a_build_id_is_found_only_when_whole) {
    const struct {
        Elf64_Nhdr other;
        char other_owner[4];
        Elf64_Nhdr header;
        char owner[4];
        uint8_t id[4];
    } notes = {{4, 0, NT_GNU_BUILD_ID}, "Go", {4, 3, NT_GNU_BUILD_ID}, "GNU", {0x01, 0xab, 0xf0}};
    for (size_t size = 0; size <= sizeof notes; size++) {
        char text[BUILD_ID_TEXT_SIZE] = "";
        bool found = build_id_from_notes(&notes, &(Elf64_Phdr){.p_filesz = size}, text);
        ck_assert_int_eq(found, size >= sizeof notes - 1);
        ck_assert_str_eq(text, found ? "01abf0" : "");
    }
}

START_TEST(a_string_must_end_inside_its_table) {
    struct elf_bytes strings = {(const uint8_t *)"one\0two", 7};
    ck_assert_str_eq(elf_string(strings, 1), "ne");
    ck_assert_str_eq(elf_string(strings, 4), "");
    ck_assert_str_eq(elf_string(strings, 7), "");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_address_has_its_best_known_name_and_never_a_neighbours);
    tcase_add_test(tests, a_program_describes_itself);
    tcase_add_test(tests, other_files_are_refused);
    tcase_add_test(tests, a_build_id_is_found_only_when_whole);
    tcase_add_test(tests, a_string_must_end_inside_its_table);
}
