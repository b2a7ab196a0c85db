package volatile_test

import (
	"testing"

	"github.com/linkbisect/linkbisect/toolchain/internal/volatile"
)

func TestOnlyPathsAndTimeStampsAreRemoved(t *testing.T) {
	for data, want := range map[string]string{
		"\x01/home/a/main.c\x00kept text\x00":  "\x01\x00kept text\x00",
		"built Jan  1 2030\x00at 12:30:59\x02": "\x00\x02",
		"\x01a/b\x02 123456":                   "\x01a/b\x02 123456",
	} {
		if got := string(volatile.Remove([]byte(data))); got != want {
			t.Errorf("%q gives %q, want %q", data, got, want)
		}
	}
}

func TestATableOfStringsIsKnownByItsSteadyOnes(t *testing.T) {
	hash := func(table string) uint64 { return volatile.HashStrings([]byte(table)) }
	base := hash("main\x00/src/base\x00tmpxft_0001\x00solve\x00")
	if base != hash("solve\x00main\x00/elsewhere/head\x00tmpxft_0002\x00") {
		t.Error("another folder gives another hash")
	}
	if base == hash("main\x00/src/base\x00tmpxft_0001\x00salve\x00") {
		t.Error("another name gives the same hash")
	}
}
