int base(int); int scale(int x) { return 3 * base(x); }
