package quote

import (
	"os/exec"
	"strings"
	"testing"
)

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

func TestAFoldedCommandKeepsItsWords(t *testing.T) {
	command := Command("printf", "%s|", "a name with spaces", "--target", "app", "--out", "/it's here")
	lines := Fold(command, 44)
	out, err := exec.Command("sh", "-c", strings.Join(lines, "\n")).Output()
	if err != nil || string(out) != "a name with spaces|--target|app|--out|/it's here|" {
		t.Errorf("%q gives %q (%v)", lines, out, err)
	}
	if len(lines) != 2 || !strings.HasPrefix(lines[1], "  --target app") {
		t.Errorf("a flag is parted from its value: %q", lines)
	}
}
