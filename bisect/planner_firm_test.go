package bisect

import "testing"

func about(value, halfWidth float64) Estimate {
	return Estimate{Value: value, Low: value - halfWidth, High: value + halfWidth}
}

func TestWhenAVerdictIsFirm(t *testing.T) {
	share := func(fraction, halfWidth, chance float64) Share {
		return Share{Fraction: about(fraction, halfWidth), CulpritChance: chance, Culprit: chance == 1, Measured: true}
	}
	of := func(shares ...Share) Answer { return Answer{Shares: shares} }
	culprit := share(0.3, 0.05, 1)
	unseen := Share{Fraction: Estimate{Value: 0.01, High: 0.1}, CulpritChance: 0.1}
	for name, c := range map[string]struct {
		Answer
		want bool
	}{
		"a clear culprit":                  {of(culprit, share(0.01, 0.005, 0)), true},
		"clearly none":                     {of(share(0.1, 0.03, 0.02)), true},
		"a vague culprit":                  {of(share(0.3, 0.2, 1)), false},
		"a small one at the threshold":     {of(culprit, share(0.03, 0.01, 0.8)), true},
		"the same, with no other culprit":  {of(share(0.03, 0.01, 0.8)), false},
		"a large one that is nearly named": {of(culprit, share(0.2, 0.03, 0.9)), false},
		"a large one right at the border":  {of(share(0.31, 0.03, 0.5)), true},
		"a large and vague one":            {of(culprit, share(0.2, 0.1, 0.4)), false},
		"a group that may hide one":        {of(culprit, unseen, unseen, unseen), false},
		"much that is placed nowhere":      {Answer{Unattributed: about(0.4, 0.1)}, false},
		"a search that may be large":       {Answer{Search: about(0.35, 0.35)}, false},
		"a search that is firmly large":    {Answer{Search: about(0.8, 0.15)}, true},
		"a confirmation that disagrees":    {Answer{Confirmation: Confirmation{Verdict: Disagrees}}, false},
		"a fit whose chains do not agree":  {Answer{Sampling: Sampling{RHat: 1.2, Effective: 50}}, false},
	} {
		c.Seconds = about(1, 0.1)
		if got := isFirm(&c.Answer); got != c.want {
			t.Errorf("%s: firm is %v, want %v", name, got, c.want)
		}
	}
}
