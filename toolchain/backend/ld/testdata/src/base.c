__thread int depth; int base(int x) { return x + 1; }
