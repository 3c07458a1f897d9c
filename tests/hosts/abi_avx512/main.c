// Passes and returns all 512 bits of every vector argument register.
void case_print_blends(void);

int main(void) {
    if (!__builtin_cpu_supports("avx512f"))
        return 77;
    case_print_blends();
}
