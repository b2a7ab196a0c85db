int scale(int); extern __thread int depth; int _start(void) { return scale(depth); }
