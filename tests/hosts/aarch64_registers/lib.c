void case_nothing(void) {
}
