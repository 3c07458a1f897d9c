/* Does nothing, so that its run is all start-up and exit. */
int main(void) {
    return 0;
}
