package proc

import (
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

func TestAWatchTimesOnlyItsTools(t *testing.T) {
	if testing.Short() {
		t.Skip("its jobs last five seconds")
	}
	t.Parallel()
	// The shell's own command line names both, and is no match.
	command := link.Command{Args: []string{"sh", "-c", "sleep 2; timeout 0.5 sleep 9; true"}, Dir: t.TempDir()}
	for _, only := range []bool{false, true} {
		watch := &Watch{Commands: `^timeout\x00`, Only: only}
		r, err := Run(t.Context(), Job{Commands: []link.Command{command}, Watch: watch})
		if err != nil || r.Seen == nil || !slices.Equal(r.Seen.Tools, []string{"timeout"}) {
			t.Fatalf("saw %+v: %v", r.Seen, err)
		}
		if rest := r.Seconds - r.Seen.Seconds; r.Seen.Seconds <= 0 || (only && rest > 1e-6) || (!only && rest < 1) {
			t.Errorf("with Only %v, the job took %gs and its tool %gs", only, r.Seconds, r.Seen.Seconds)
		}
	}
}
