#include "collector/profile/profile_file.h"
#include "tests/unit/random_profile.h"
#include "tests/unit/suite.h"

#include <math.h>
#include <string.h>

enum { VERSION_OFFSET = 8 };

static struct profile profile;
static struct buffer bytes;

static void set_up(void) {
    random_profile(&profile, 1);
    profile_encode(&profile, &bytes);
}

static void tear_down(void) {
    profile_free(&profile);
    buffer_free(&bytes);
}

static void encode_again(void) {
    buffer_clear(&bytes);
    profile_encode(&profile, &bytes);
}

static void assert_refused(size_t size, const char *reason) {
    struct profile decoded = {0};
    struct buffer error = {0};
    ck_assert(!profile_decode(bytes.bytes, size, &decoded, &error));
    ck_assert_msg(strstr(error.bytes, reason), "%s", error.bytes);
    ck_assert_uint_eq(decoded.functions.count, 0);
    buffer_free(&error);
}

START_TEST(a_file_keeps_everything) {
    struct profile decoded = {0};
    profile_free(&profile);
    random_profile(&profile, _i);
    encode_again();
    ck_assert(profile_decode(bytes.bytes, bytes.size, &decoded, &(struct buffer){0}));
    ck_assert(same_profile(&profile, &decoded));
    profile_free(&decoded);
}

START_TEST(every_truncation_is_refused) {
    assert_refused(0, "empty");
    for (size_t size = 1; size < bytes.size; size++)
        assert_refused(size, "truncated");
}

START_TEST(every_changed_byte_is_refused) {
    for (size_t at = 0; at < bytes.size; at++) {
        bytes.bytes[at] ^= 1;
        assert_refused(bytes.size, at < VERSION_OFFSET        ? "not a phprof"
                                   : at < PROFILE_HEADER_SIZE ? ""
                                                              : "damaged");
        bytes.bytes[at] ^= 1;
    }
    assert_refused(bytes.size + 1, "damaged");
}

START_TEST(a_newer_version_is_named) {
    bytes.bytes[VERSION_OFFSET]++;
    profile_seal(bytes.bytes, bytes.size);
    assert_refused(bytes.size, "newer");
}

START_TEST(a_section_of_a_later_release_is_skipped) {
    static const char section[] = "later\0\3abc";
    struct buffer longer = {0};
    struct profile decoded = {0};
    size_t at = _i ? bytes.size : PROFILE_HEADER_SIZE;
    buffer_add(&longer, bytes.bytes, at);
    buffer_add(&longer, section, sizeof section - 1);
    buffer_add(&longer, bytes.bytes + at, bytes.size - at);
    profile_seal(longer.bytes, longer.size);
    ck_assert(profile_decode(longer.bytes, longer.size, &decoded, &(struct buffer){0}));
    ck_assert(same_profile(&profile, &decoded));
    profile_free(&decoded);
    buffer_free(&longer);
}

START_TEST(a_required_section_must_be_there) {
    char *tag = memmem(bytes.bytes, bytes.size, "events", sizeof "events");
    *tag = 'E';
    profile_seal(bytes.bytes, bytes.size);
    assert_refused(bytes.size, "impossible");
}

START_TEST(a_right_checksum_does_not_excuse_a_wrong_index) {
    struct slow_call *slow = NULL;
    ARRAY_EACH (function, profile.functions)
        slow = slow ? slow : function->slowest.items;
    ck_assert_ptr_nonnull(slow);
    const struct {
        uint32_t *index;
        size_t count;
    } fields[] = {
        {&profile.nodes.items[3].parent, 3},
        {&profile.nodes.items->function, profile.functions.count},
        {&profile.functions.items->module, profile.modules.count},
        {&profile.sites.items->module, profile.modules.count},
        {&profile.calls.items->caller, profile.functions.count},
        {&profile.calls.items->callee, profile.functions.count},
        {&profile.calls.items->site, profile.sites.count},
        {&profile.threads.items->process, profile.processes.count},
        {&profile.events.items->thread, profile.threads.count},
        {&profile.events.items->function, profile.functions.count},
        {&slow->thread, profile.threads.count},
        {&slow->node, profile.nodes.count},
        {&slow->site, profile.sites.count},
        {slow->stack.items, profile.sites.count},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint32_t right = *fields[i].index;
        *fields[i].index = (uint32_t)fields[i].count;
        encode_again();
        assert_refused(bytes.size, "impossible");
        *fields[i].index = right;
    }
    thread_add_subtotal(profile.threads.items,
                        &(struct subtotal){.function = (uint32_t)profile.functions.count});
    encode_again();
    assert_refused(bytes.size, "impossible");
}

START_TEST(a_stray_figure_does_not_spoil_the_file) {
    struct profile decoded = {0};
    profile.functions.items[0].self_ns = -1e-9;
    profile.functions.items[1].self_ns = NAN;
    encode_again();
    ck_assert(profile_decode(bytes.bytes, bytes.size, &decoded, &(struct buffer){0}));
    ck_assert_double_eq(decoded.functions.items[0].self_ns + decoded.functions.items[1].self_ns, 0);
    profile_free(&decoded);
}

START_TEST(the_header_tells_of_the_default_source) {
    profile.processes.items->default_source = false;
    encode_again();
    ck_assert(!profile_has_only_default_source(bytes.bytes, PROFILE_HEADER_SIZE));
    profile.processes.items->default_source = true;
    encode_again();
    ck_assert(profile_has_only_default_source(bytes.bytes, PROFILE_HEADER_SIZE));
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_file_keeps_everything, 0, 10);
    tcase_add_test(tests, every_truncation_is_refused);
    tcase_add_test(tests, every_changed_byte_is_refused);
    tcase_add_test(tests, a_newer_version_is_named);
    tcase_add_loop_test(tests, a_section_of_a_later_release_is_skipped, 0, 2);
    tcase_add_test(tests, a_required_section_must_be_there);
    tcase_add_test(tests, a_right_checksum_does_not_excuse_a_wrong_index);
    tcase_add_test(tests, a_stray_figure_does_not_spoil_the_file);
    tcase_add_test(tests, the_header_tells_of_the_default_source);
}
