package whatif

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/backend"
)

// check relinks the program under a variant, and runs the user's command on it.
func (t *trialRun) check(ctx context.Context, v toolchain.Variant) (stdout []byte, words string, ok bool, err error) {
	links, err := t.phase.Program(ctx, v, t.Link.Final(), func(path string) (err error) {
		stdout, words, ok, err = t.runCheck(ctx, path)
		return err
	})
	t.ledger.Add(links...)
	if err == nil && links[len(links)-1].Failure != "" {
		words = links[len(links)-1].Output
	}
	return stdout, words, ok, err
}

func (s *Study) runCheck(ctx context.Context, program string) (stdout []byte, words string, ok bool, err error) {
	quoted := quote.Command(program)
	command := strings.NewReplacer(`"{}"`, quoted, "'{}'", quoted, "{}", quoted).Replace(s.Verify)
	stdout, words, ok, err = s.Link.Bench.Shell(ctx, command, s.Dir)
	// Each program is in a folder of its own, which a check may well print.
	return bytes.ReplaceAll(stdout, []byte(program), []byte("{}")), words, ok, err
}

func (s *Study) canVerify() error {
	if s.Verify == "" || (strings.Contains(s.Verify, "{}") && s.Link.Final() != nil) {
		return nil
	}
	return &fault.Error{
		Cause:  "--verify needs a host link, and {} in its command for the relinked program",
		Remedy: "For example: --verify '{} --self-test'",
	}
}

func lastWords(words string) string { return strings.TrimSpace(words[max(len(words)-600, 0):]) }

// lastToVerify is the last phase that gives a whole program. Those after one that links all lack its code.
func lastToVerify(runs []*trialRun) *trialRun {
	for _, t := range runs {
		if backend.Of(t.description.Tool).Can().LinksAll {
			return t
		}
	}
	return runs[len(runs)-1]
}

func (s *Study) verifyUnchanged(ctx context.Context, runs []*trialRun, f *Findings) error {
	if s.Verify == "" {
		return nil
	}
	s.lastVerified = lastToVerify(runs)
	var outputs [2][]byte
	for i := range outputs {
		stdout, words, ok, err := s.lastVerified.check(ctx, nil)
		if err == nil && !ok {
			err = &fault.Error{
				Cause: "the --verify command fails on the unchanged program", Output: words,
				Remedy: "Give a command that succeeds on it.",
			}
		}
		if outputs[i] = stdout; err != nil {
			return err
		}
	}
	s.expected = append([]byte{}, outputs[0]...)
	if !bytes.Equal(outputs[0], outputs[1]) {
		s.expected = nil
		f.Warnings = append(f.Warnings, "The --verify command prints something else each time, so only its exit status was compared.")
	}
	return nil
}

// verifyNew checks each arm that has linked and has not been checked.
func (t *trialRun) verifyNew(ctx context.Context) error {
	if t.Verify == "" || slices.Index(t.Link.Phases, t.phase) > slices.Index(t.Link.Phases, t.lastVerified.phase) {
		return nil
	}
	for _, a := range t.arms[1:] {
		if a.verify != "" || len(a.times) == 0 {
			continue
		}
		stdout, words, ok, err := t.check(ctx, a.variant)
		switch {
		case err != nil:
			return errors.Join(err, ctx.Err())
		case !ok:
			a.verify, a.words = Failed, lastWords(words)
		case t.expected != nil && !bytes.Equal(stdout, t.expected):
			a.verify = Differs
		default:
			a.verify = Passed
		}
	}
	return nil
}
