int idle(void) { return 2; }
