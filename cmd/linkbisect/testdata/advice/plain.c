#define ONE(n) int f##n(int x) { return x * n; }
#define FIVE(n) ONE(n##0) ONE(n##1) ONE(n##2) ONE(n##3) ONE(n##4)
FIVE(1) FIVE(2) FIVE(3) FIVE(4) FIVE(5) FIVE(6)

int entry(int count) { return count - 1; }
