__attribute__((noinline, noclone)) static long case_tiny(long n) {
    return n * 1000003 + 12345;
}

// gcc knows what case_tiny leaves alone, and keeps all this in registers that a call may destroy.
double case_mix(long a, long b, long c, long d, long e, long f) {
    double p = a, q = b, r = c, s = d, t = e, u = f, v = 7, w = 8, x = 9, y = 10;
    long g = a ^ f, h = b ^ e, j = c ^ d;
    for (int i = 0; i < 1000; i++) {
        a = case_tiny(a) & 0xffff;
        b += a ^ c, c ^= d + i, d += e & 0xff, e ^= f + a, f += g & 0xff, g ^= h + i, h += j & 0xff,
            j ^= a;
        p += q / 9, q -= r / 8, r += s / 7, s -= t / 6, t += u / 5, u -= v / 4, v += w / 3,
            w -= x / 2, x += y, y = a;
    }
    return a + b + c + d + e + f + g + h + j + (p + q + r + s + t + u + v + w + x + y) / 1e12;
}
