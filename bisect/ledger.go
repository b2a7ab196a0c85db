package bisect

import "time"

// A Ledger counts what links have cost, and holds that against a budget. Its zero value is empty.
//
// Waiting for a core is no work, so a budget is in quiet seconds. A deadline is on the clock, and
// links are expected to go on waiting as they have so far.
type Ledger struct {
	links           int
	seconds, waited float64
}

// ledgerOf counts the trials that this run paid for.
func ledgerOf(trials []Trial) (l Ledger) {
	for _, t := range trials {
		if !t.Imported {
			l.Add(t.Measurement)
		}
	}
	return l
}

// Add counts links, whether they worked or not.
func (l *Ledger) Add(links ...Measurement) {
	for _, m := range links {
		l.links++
		l.seconds += m.Seconds
		l.waited += m.WaitedSeconds
	}
}

// Merge counts the links of another ledger too.
func (l *Ledger) Merge(other Ledger) {
	l.links += other.links
	l.seconds += other.seconds
	l.waited += other.waited
}

// QuietSeconds is the links' time, had a core always been free for them.
func (l Ledger) QuietSeconds() float64 { return l.seconds - l.waited }

// waitedPart is the part of their time that the links waited for a core.
func (l Ledger) waitedPart() float64 {
	if l.seconds == 0 {
		return 0
	}
	return l.waited / l.seconds
}

// Spent gives the count, where a full link takes so many quiet seconds.
func (l Ledger) Spent(fullLink float64) Spent {
	return Spent{Trials: l.links, Seconds: l.seconds, FullLinks: l.QuietSeconds() / fullLink}
}

// Left is what remains of a budget in quiet seconds, and before a deadline unless that is zero.
// Each further link is assumed to take overrun times as long as is expected of it.
func (l Ledger) Left(budget float64, deadline time.Time, overrun float64) Allowance {
	left := Allowance{seconds: budget - l.QuietSeconds(), overrun: overrun}
	if !deadline.IsZero() {
		left.seconds = min(left.seconds, time.Until(deadline).Seconds()*(1-l.waitedPart()))
	}
	return left
}

// An Allowance is what further links may cost.
type Allowance struct{ seconds, overrun float64 }

// Seconds is what remains, and is negative where the budget is overspent.
func (a Allowance) Seconds() float64 { return a.seconds }

// Take sets aside the time of links that are expected to take so many seconds, and reports whether they fit.
func (a *Allowance) Take(expected float64) bool {
	a.seconds -= expected * a.overrun
	return a.seconds >= 0
}
