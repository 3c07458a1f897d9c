/* What is read of a call besides its time: whether it failed, and the values of --by. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The result by which a function says that it failed. */
enum failing {
    FAILS_UNSEEN,
    FAILS_WITH_INT,  /* -1 */
    FAILS_WITH_LONG, /* -1 */
    FAILS_WITH_NULL,
    FAILS_WITH_CODE, /* any but 0; it is the error's number */
};

enum value_source { FROM_ARGUMENT, FROM_RESULT, FROM_ERRNO, FROM_LABEL };
enum value_form { FORM_NUMBER, FORM_SIZE, FORM_ADDRESS, FORM_TEXT, FORM_COUNT };

/* A call's words are its integer registers, and from FIRST_STACK_WORD on those of its stack. */
enum { FIRST_STACK_WORD = 8, MOST_WORDS = 128 };

/* Where a value is, and how it reads. */
struct value_key {
    uint8_t source, form;
    uint8_t word;
    uint8_t times_next; /* it is multiplied by the next word, as calloc's size is */
    uint8_t bits;       /* 0 while its type is unknown */
    uint8_t is_signed;
    uint8_t failure;                 /* with FROM_ERRNO */
    const struct accessor *accessor; /* or NULL; the recording process's own */
};

enum { MOST_KEYS = 4 }; /* of one function */
