package fix

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/output"
	"github.com/linkbisect/linkbisect/toolchain/rebuild"
)

// A stateLink is one link as a state has it.
type stateLink struct {
	linkFacts
	stopwatch
	// touched lists the steps that the state's last change has altered.
	touched []string
	// isReady says that the view has all that it reads, and isMade that the build system has made its output there.
	isReady, isMade bool
	// isUnread says that its commands are still those of the state before, since its inputs did not exist.
	isUnread bool
	// facts is nil until its output has passed the checks.
	facts *output.Facts
}

// kind is shared by the links that a change is likely to treat alike.
func (l *stateLink) kind() string {
	return fmt.Sprint(l.Kind, filepath.Base(l.final().Args[0]), len(l.Commands))
}

// all lists a state's links by their names.
func (s *state) all() []*stateLink {
	return lists.Map(slices.Sorted(maps.Keys(s.links)), func(name string) *stateLink { return s.links[name] })
}

func (s *state) touched() []*stateLink {
	return lists.Where(s.all(), func(l *stateLink) bool { return l.touched != nil })
}

func names(links []*stateLink) []string {
	return lists.Map(links, func(l *stateLink) string { return l.Target })
}

// estimate is the time of all of a state's links.
func (s *state) estimate() bisect.Estimate { return estimateOf(s.all(), bothSteps...) }

func (s *state) total() float64 { return s.estimate().Value }

func estimateOf(links []*stateLink, phases ...string) bisect.Estimate {
	var steps []*phaseTimes
	for _, l := range links {
		steps = append(steps, l.steps(phases)...)
	}
	return sumOf(steps)
}

// seconds is the time of one step in all links, even where one command runs both.
func (s *state) seconds(step string) (seconds float64) {
	for _, l := range s.links {
		if l.phases[prelink] == nil && l.guess() > 0 {
			seconds += l.total() * l.Guess[step] / l.guess()
		} else {
			seconds += l.seconds(step)
		}
	}
	return seconds
}

// sampled orders links at random, each with a chance in proportion to its time in the user's build, by the method of
// Efraimidis and Spirakis. The order is the same for all changes, so that their links can share controls.
func (f *Fix) sampled(links []*stateLink) []*stateLink {
	links = slices.Clone(links)
	lists.SortLargestFirst(links, func(l *stateLink) float64 {
		hash := fnv.New64()
		_, _ = hash.Write([]byte(l.Target))
		uniform := rand.New(rand.NewPCG(hash.Sum64(), 0)).Float64()
		return math.Log(uniform) / cmp.Or(f.original.links[l.Target], l).guess()
	})
	return links
}

// adopt gives a state its links. Those that are as they were in the state before it share their times with that.
// isAltered holds for a link whose inputs are other than they were.
func (s *state) adopt(found []linkFacts, isAltered func(name string) bool) {
	s.links = map[string]*stateLink{}
	strata := map[string]*stratum{}
	stratumOf := func(key string, wider *stratum) *stratum {
		strata[key] = cmp.Or(strata[key], &stratum{wider: wider})
		return strata[key]
	}
	for _, facts := range found {
		l, before := &stateLink{linkFacts: facts, touched: bothSteps}, s.before.link(facts.Target)
		if before != nil {
			l.inherit(before, isAltered(facts.Target))
		}
		l.phases = map[string]*phaseTimes{}
		for _, step := range bothSteps {
			switch guess := l.guessOf(step, before); {
			case step == prelink && len(l.earlier()) == 0:
			case !slices.Contains(l.touched, step):
				l.phases[step] = before.phases[step]
			default:
				l.phases[step] = &phaseTimes{guess: guess, stratum: stratumOf(step+l.kind(), stratumOf(step, nil))}
			}
		}
		l.relink = func(ctx context.Context, step string, limit time.Duration, keeps bool) (bisect.Measurement, error) {
			commands := map[string][]link.Command{prelink: l.earlier(), final: {l.final()}}[step]
			return s.view.Relink(ctx, rebuild.Relink{Commands: commands, Limit: limit, Keeps: keeps})
		}
		s.links[l.Target] = l
	}
}

// link is nil if the state has none of that name, or is nil itself.
func (s *state) link(name string) *stateLink {
	if s == nil {
		return nil
	}
	return s.links[name]
}

func (l *stateLink) inherit(before *stateLink, hasOtherInputs bool) {
	l.Guess, l.Wall, l.Bytes = before.Guess, before.Wall, before.Bytes
	switch {
	case hasOtherInputs:
	case !areAlike(l.earlier(), before.earlier()):
	case !areAlike(l.Commands, before.Commands):
		l.touched, l.isReady = []string{final}, before.isReady
	default:
		l.touched, l.isReady, l.isMade, l.facts = nil, before.isReady, before.isMade, before.facts
	}
}

// guessOf is the time that a step had in the state before, or else its first guess.
func (l *stateLink) guessOf(step string, before *stateLink) float64 {
	switch {
	case before != nil:
		return before.seconds(step)
	case len(l.earlier()) == 0:
		return l.guess() // any device link runs inside the one command
	}
	return l.Guess[step]
}

// viewFolder is in the paths of those views that are not at one place.
var viewFolder = regexp.MustCompile(`/view-\d+/`)

func areAlike(a, b []link.Command) bool {
	isAlike := func(a, b string) bool {
		return viewFolder.ReplaceAllString(a, "") == viewFolder.ReplaceAllString(b, "")
	}
	return slices.EqualFunc(a, b, func(a, b link.Command) bool { return slices.EqualFunc(a.Args, b.Args, isAlike) })
}

// ready has the build system make a link whose inputs the view may lack.
func (f *Fix) ready(ctx context.Context, s *state, l *stateLink) error {
	if l.isReady {
		return nil
	}
	return f.make(ctx, s, []*stateLink{l})
}

func (f *Fix) make(ctx context.Context, s *state, links []*stateLink) error {
	if len(links) == 0 {
		return nil
	}
	if err := s.view.Make(ctx, names(links)...); err != nil {
		return err
	}
	f.countBuilt(links)
	if !slices.ContainsFunc(links, func(l *stateLink) bool { return l.isUnread }) {
		return nil
	}
	found, err := f.inspect(ctx, s.view, s.view.Links(), commands)
	if err != nil {
		return err
	}
	s.readAgain(found.Links)
	if unread := lists.Find(links, func(l *stateLink) bool { return l.isUnread }); unread != nil {
		return &rebuild.Failure{Step: "the link of " + (*unread).Target + " can no longer be read"}
	}
	return nil
}

// readAgain gives the links that were unread their own commands.
func (s *state) readAgain(found []linkFacts) {
	for _, now := range found {
		l := s.links[now.Target]
		if l == nil || !l.isUnread {
			continue
		}
		l.Commands, l.isUnread = now.Commands, false
		if len(l.earlier()) == 0 {
			delete(l.phases, prelink)
		}
	}
}

// countBuilt notes that the build system has linked some. Their time is counted once it is better known.
func (f *Fix) countBuilt(links []*stateLink) {
	for _, l := range links {
		l.isReady, l.isMade = true, true
		f.built = append(f.built, l)
	}
}

// ledger counts all links after the first diagnosis: those that were timed, and those of the build system at their
// typical time.
func (f *Fix) ledger() bisect.Ledger {
	ledger := f.timer.ledger
	for _, l := range f.built {
		ledger.Add(bisect.Measurement{Seconds: l.total()})
	}
	return ledger
}
