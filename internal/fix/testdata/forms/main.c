int used(void);
int main(void) { return used(); }
