package show

import (
	"math"
	"testing"
)

// A saved result may hold any number.
func TestEverySizeCanBeWritten(t *testing.T) {
	for n, want := range map[int64]string{0: "0 B", -1500: "-1.5 kB", math.MinInt64: "-9.2 EB"} {
		if got := Bytes(n); got != want {
			t.Errorf("%d is %q, want %q", n, got, want)
		}
	}
}

func TestJSONHasNoRawControlCode(t *testing.T) {
	if got := string(JSON([]byte("\"é\u009b\u202e\x7f\"\n"))); got != `"é\u009b\u202e\u007f"`+"\n" {
		t.Errorf("it is %q", got)
	}
}
