extern int table[4];
void *where() { return table; }
