package quote

import "testing"

func TestOnlyWhatNeedsQuotesGetsThem(t *testing.T) {
	for want, args := range map[string][]string{
		`cc -Wl,-Map=a/b.map @r x_1+:`: {"cc", "-Wl,-Map=a/b.map", "@r", "x_1+:"},
		`'A=1' A=1`:                    {"A=1", "A=1"},
		`cc '' 'a b' '$x' '*.o'`:       {"cc", "", "a b", "$x", "*.o"},
		`cc "it's"`:                    {"cc", "it's"},
		"cc 'a\n'\\''b'":               {"cc", "a\n'b"},
	} {
		if got := Command(args...); got != want {
			t.Errorf("%q is written %s, want %s", args, got, want)
		}
	}
}
