// The library of every case that has none of its own.
#pragma once

long case_work(long n);

static inline long work(int count) {
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += case_work(i);
    return sum;
}
