package whatif

import (
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
)

func TestTheBestRemedyLeavesTheProgramAsItIs(t *testing.T) {
	saving := func(name string, seconds float64, changes, verify string) Remedy {
		saved := bisect.Estimate{Value: seconds, Low: seconds - 1, High: seconds + 1}
		return Remedy{Name: name, Verdict: Saves, Changes: changes, Verify: verify, Saving: saved}
	}
	drop, threads := saving("drop sm_90", 9, "it no longer runs on sm_90", ""), saving("--threads", 5, "", "")
	name := func(r *Remedy) string {
		if r == nil {
			return ""
		}
		return r.Name
	}
	for _, c := range []struct {
		remedies       []Remedy
		safe, changing string
	}{
		{[]Remedy{drop, threads}, threads.Name, drop.Name},
		{[]Remedy{drop}, "", drop.Name},
		// A change to the program is not worth a gain that is within the noise.
		{[]Remedy{drop, saving("lld", 8.5, "", Passed)}, "lld", ""},
		{[]Remedy{saving("mold", 8, "", Differs), threads}, threads.Name, ""},
	} {
		safe, changing := (&Findings{Remedies: c.remedies}).Best()
		if name(safe) != c.safe || name(changing) != c.changing {
			t.Errorf("of %+v the best are %q and %q, want %q and %q",
				c.remedies, name(safe), name(changing), c.safe, c.changing)
		}
	}
}
