package capture

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

var jsonStart = regexp.MustCompile(`^\s*(?:\{\s*"|\[\s*\{\s*")|(?m:^\s*"format":)`)

// IsJSON tells JSON from a log or a script, which may begin with a bracket too.
func IsJSON(data []byte) bool { return jsonStart.Match(data[:min(len(data), 256)]) }

// ReadSaved reads a saved capture: one link, or a watched build. One of the two is nil.
func ReadSaved(path string, data []byte) (*link.Link, *link.Build, error) {
	const remedy = "Save it again with 'linkbisect capture'."
	data, _ = secret.RevealJSON(data) // a link that needs a missing credential says so when it runs
	var l link.Link
	var b link.Build
	if err := errors.Join(json.Unmarshal(data, &l), json.Unmarshal(data, &b)); err != nil && l.Format <= link.Format {
		if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
			path = fmt.Sprintf("%s:%d", path, 1+bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n")))
			return nil, nil, fault.Input(path, "the capture is not valid JSON: "+syntax.Error(), remedy)
		}
		if wrong := new(json.UnmarshalTypeError); errors.As(err, &wrong) && wrong.Field != "" {
			const cause = "the capture's field %s holds a %s where it needs a plain %s"
			return nil, nil, fault.Input(path, fmt.Sprintf(cause, wrong.Field, wrong.Value, wrong.Type.Kind()), remedy)
		}
		return nil, nil, fault.Input(path, "this JSON is not a capture",
			remedy+" A compile_commands.json holds no links: give its build folder.")
	}
	switch {
	case l.Format > link.Format:
		cause := fmt.Sprintf("the capture has format %d, and this linkbisect reads up to %d", l.Format, link.Format)
		return nil, nil, fault.Input(path, cause, "Upgrade linkbisect.")
	case l.Format == link.Format && b.Steps != nil:
		for _, s := range b.Steps {
			if s.Command != nil && len(s.Command.Args) == 0 {
				return nil, nil, fault.Input(path, "a step has an empty command", remedy)
			}
		}
		return nil, &b, nil
	case l.Format < 1 || len(l.Commands()) == 0:
		return nil, nil, fault.Input(path, "this JSON is not a capture: it has no format and commands", remedy)
	}
	for i, c := range l.Commands() {
		wanted := cmdline.HostLink
		if i < len(l.Device) {
			wanted = cmdline.DeviceLink
		}
		if cmdline.Classify(c) != wanted {
			command := fault.Excerpt(quote.Command(c.Args...))
			cause := "the capture holds a command that is not a link of its phase: " + command
			return nil, nil, fault.Input(path, cause, remedy)
		}
	}
	return &l, nil, nil
}

func (s Source) fromSaved(path string, data []byte) (*found, error) {
	l, b, err := ReadSaved(path, data)
	f := s.newFound(path, "")
	if b == nil {
		f.saved = l
		return f, err
	}
	for i := range b.Steps {
		b.Steps[i].Place = path
		if isLink(b.Steps[i]) {
			// Only the command keeps a path that is not UTF-8.
			b.Steps[i].Output = cmdline.Parse(*b.Steps[i].Command).Output()
		}
		if target := b.Steps[i].Target; target != "" {
			f.targets[b.Steps[i].Output] = target
		}
	}
	f.steps = b.Steps
	return f, nil
}
