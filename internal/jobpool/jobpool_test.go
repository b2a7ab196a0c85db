package jobpool

import "testing"

func TestLinksAddUpOnlyWhileTheyOverlap(t *testing.T) {
	const gb = 1 << 30
	links := []Link{
		{0, 0.1, gb}, {0, 0.2, gb}, {0.05, 0.1, gb}, // three small ones
		{0.2, 0.1, 6 * gb}, {0.25, 0.05, 4 * gb}, // two large ones, of which the first begins as the last of those ends
		{0.3, 1, 5 * gb},
		{PeakBytes: 8 * gb}, // not in the last build
	}
	want := Memory{LargestBytes: 8 * gb, AtOnce: 3, AtOnceBytes: 10 * gb, FreeBytes: 32 * gb, Pool: 3}
	if got := Of(links, 32*gb); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := Of(links, gb).Pool; got != 1 {
		t.Errorf("where none fits, the pool is %d", got)
	}
}
