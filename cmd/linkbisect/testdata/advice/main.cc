extern "C" int entry(int);

int main(int count, char**) { return entry(count); }
