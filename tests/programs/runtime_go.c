/* The C part of runtime_go.go. */
int in_c(int number) {
    return 2 * number;
}
