package policy_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/policy"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

func read(t *testing.T, text string) (*policy.Policy, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), policy.File)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return policy.Read(path)
}

func TestLimitsAreReadForTheLinkAndEachPhase(t *testing.T) {
	p, err := read(t, `format = 1
max_increase = "5%"
max_peak_increase = "200 MB"
[device]
max_increase = "1m30s"
[host]
max_output_increase = "1KiB"
`)
	if err != nil {
		t.Fatal(err)
	}
	const base = 1000
	for want, limit := range map[float64]policy.Limit{
		50:    p.Time.Limit,
		200e6: p.Peak.Limit,
		90:    p.Phase(link.Device).Time.Limit,
		1024:  p.Phase(link.Host).Output.Limit,
	} {
		if got := limit.Of(base); math.Abs(got-want) > 1e-6 {
			t.Errorf("%+v allows %v, want %v", limit, got, want)
		}
	}
	if p.Output != nil || p.Phase(link.Host).Time != nil {
		t.Errorf("a limit that was not given is set: %+v", p)
	}
}

func TestThousandsThatCanBeReadOneWayAreTaken(t *testing.T) {
	const want = 1.5e6
	for _, text := range []string{"1,500,000 B", "1 500 kB", "1,500.0kB", "1.5MB"} {
		if p, err := read(t, "max_output_increase = '"+text+"'"); err != nil || p.Output.Amount != want {
			t.Errorf("%q gives %+v, %v", text, p, err)
		}
	}
}

func TestAWaiverHoldsThroughItsLastDay(t *testing.T) {
	p, err := read(t, "[[waiver]]\nlibrary = 'libfoo.a'\nreason = 'a rewrite'\nuntil = 2030-01-31\n")
	if err != nil {
		t.Fatal(err)
	}
	midnight := time.Date(2030, 2, 1, 0, 0, 0, 0, time.UTC)
	if w := p.Waivers[0]; !w.Active(midnight.Add(-time.Second)) || w.Active(midnight) {
		t.Errorf("%+v does not end at %v", w, midnight)
	}
}

func TestAnErrorHasItsLineAndWhatToDo(t *testing.T) {
	const waiver = "[[waiver]]\nlibrary = 'a'\nreason = 'b'\nuntil = 2030-01-31\n"
	for _, c := range []struct{ text, line, cause, advice string }{
		{"\nformat = 2", "2", "format 1", "Upgrade"},
		{"max_increase = 5", "1", "5 is not a limit", "in quotes"},
		{"\nmax_increase = '5'", "2", "not a limit", `"30s"`},
		{"max_increase = '-5%'", "1", "not a limit", `"5%"`},
		{"max_output_increase = '1,5 MB'", "1", `"1,5 MB" is ambiguous`, "1.5"},
		{"max_output_increase = '1,500MB'", "1", "ambiguous", "1500"},
		{"max_output_increase = '1 5 MB'", "1", "ambiguous", "1.5"},
		{"max_peak_increase = '1.500,5 MB'", "1", "ambiguous", "1.5"},
		{"max_increase = '2,5%'", "1", "ambiguous", "1.5"},
		{"max_increase = '1 5s'", "1", "ambiguous", "1.5"},
		{"max_increase = 'NaN%'", "1", "not a limit", `"5%"`},
		{"max_peak_increase = '30s'", "1", "not a limit", `"200MB"`},
		{"[host]\nmax_time = '5%'", "2", "no key host.max_time", "The keys are"},
		{waiver + "[[waiver]]\nlibrary = 'c'", "5", "a waiver needs", "For example"},
	} {
		_, err := read(t, c.text)
		var fault *fault.Error
		if !errors.As(err, &fault) || !strings.HasSuffix(fault.Place, policy.File+":"+c.line) ||
			!strings.Contains(fault.Cause, c.cause) || !strings.Contains(err.Error(), c.advice) {
			t.Errorf("%q gave %v, want %q and %q at line %s", c.text, err, c.cause, c.advice, c.line)
		}
	}
}
