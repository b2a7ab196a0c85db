package whatif

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/bisect/compare"
	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend"
)

// A verification is what the user's command did with one program.
type verification struct {
	ok     bool
	stdout []byte
	// output is all that the command printed, or the link if that failed.
	output string
}

// outcome holds the verification against the expected standard output, unless that is nil. A failure has the end of
// its output.
func (v verification) outcome(expected []byte) (outcome, output string) {
	const maxOutput = 600
	switch {
	case !v.ok:
		return Failed, strings.TrimSpace(v.output[max(len(v.output)-maxOutput, 0):])
	case expected != nil && !bytes.Equal(v.stdout, expected):
		return Differs, ""
	}
	return Passed, ""
}

// verify relinks the program under a variant, and runs the user's command on it.
func (p *phaseStudy) verify(ctx context.Context, variant toolchain.Variant) (v verification, err error) {
	links, err := p.phase.Program(ctx, variant, p.Link.Final(), func(path string) (err error) {
		v, err = p.runVerify(ctx, path)
		return err
	})
	p.ledger.Add(links...)
	if err == nil && links[len(links)-1].Failure != "" {
		v.output = links[len(links)-1].Output
	}
	return v, err
}

func (s *Study) runVerify(ctx context.Context, program string) (verification, error) {
	quoted := quote.Command(program)
	command := strings.NewReplacer(`"{}"`, quoted, "'{}'", quoted, "{}", quoted).Replace(s.Verify)
	stdout, output, ok, err := s.Link.Bench.Shell(ctx, command, s.Dir)
	// Each program is in a folder of its own, which a check may well print.
	return verification{ok, bytes.ReplaceAll(stdout, []byte(program), []byte("{}")), output}, err
}

func (s *Study) canVerify() error {
	if s.Verify == "" || (strings.Contains(s.Verify, "{}") && s.Link.Final() != nil) {
		return nil
	}
	return fault.Input("", "--verify needs a host link, and {} in its command for the relinked program",
		"For example: --verify '{} --self-test'")
}

func (s *Study) verifyUnchanged(ctx context.Context, phases []*phaseStudy, f *Findings) error {
	if s.Verify == "" {
		return nil
	}
	// Phases after one that links all lack its code, and so give no complete program.
	s.lastVerified = firstOrLast(phases, func(b backend.Backend) bool { return b.Can().LinksAll })
	var outputs [2][]byte
	for i := range outputs {
		v, err := s.lastVerified.verify(ctx, nil)
		if err != nil {
			return err
		}
		if !v.ok {
			return &fault.Error{
				Cause: "the --verify command fails on the unchanged program", Output: v.output,
				Remedy: "Give a command that succeeds on it.",
			}
		}
		outputs[i] = v.stdout
	}
	s.expected = append([]byte{}, outputs[0]...)
	if !bytes.Equal(outputs[0], outputs[1]) {
		s.expected = nil
		const warning = "The --verify command prints something else each time, so only its exit status was compared."
		f.Warnings = append(f.Warnings, warning)
	}
	return nil
}

// verifyNew checks each arm that has linked and has not been checked.
func (p *phaseStudy) verifyNew(ctx context.Context) error {
	if p.Verify == "" || slices.Index(p.Link.Phases, p.phase) > slices.Index(p.Link.Phases, p.lastVerified.phase) {
		return nil
	}
	for i, a := range p.arms {
		if i == compare.Control || a.verify != "" || len(p.times.Times(i)) == 0 {
			continue
		}
		v, err := p.verify(ctx, a.variant)
		if err != nil {
			return errors.Join(err, ctx.Err())
		}
		a.verify, a.output = v.outcome(p.expected)
	}
	return nil
}
