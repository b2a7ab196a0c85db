package link

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/internal/text"
)

// Redact takes the credentials out of words that are to be compared, so that a new token is no change.
func Redact(words ...string) []string { return text.Each(secret.Redact, words) }

// RedactOutput is for what a tool printed, before that is cut short. A failing wrapper may list the whole environment.
func RedactOutput(output string) string {
	// A shorter value would match by chance.
	const minLength = 8
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		if len(value) >= minLength && !slices.Contains(needed, name) {
			output = strings.ReplaceAll(output, setting, name+"="+secret.Mark)
		}
	}
	return secret.Redact(printedDefinition.ReplaceAllStringFunc(output, withoutValue))
}

const definitionStart = `(?:-D|--?define-macro=)\w+(?:\([\w, .]*\))?=`

var (
	// A definition is all of a word, or one of those that an option hands on.
	definition        = regexp.MustCompile(`(?s)^` + definitionStart + `.*|[=, ]` + definitionStart + `[^, ]*`)
	printedDefinition = regexp.MustCompile(`[\s'"]` + definitionStart + `[^\s']*`)
	// System headers test such values, and nvcc's device link compiles a stub that includes them.
	smallNumber = regexp.MustCompile(`^\d{0,6}[LU]*$`)
	definedName = regexp.MustCompile(definitionStart)
)

func withoutValue(definition string) string {
	end := definedName.FindStringIndex(definition)[1]
	if smallNumber.MatchString(definition[end:]) {
		return definition
	}
	return definition[:end] + secret.Mark
}

// WithoutDefinitions returns a link command without the values of its macros. It needs none, and builds put
// credentials there under any name.
func (c Command) WithoutDefinitions() Command {
	drop := func(word string) string {
		if !strings.Contains(word, "=") {
			return word
		}
		return definition.ReplaceAllStringFunc(word, withoutValue)
	}
	args := text.Each(drop, c.Args)
	for i := 1; i < len(args); i++ {
		if args[i-1] == "-D" || args[i-1] == "--define-macro" {
			args[i] = strings.TrimPrefix(drop("-D"+args[i]), "-D")
		}
	}
	c.Args, c.Env = args, text.Each(drop, c.Env)
	return c
}

// ForSaving returns the link without what it does not need, and what may be a credential.
func (l *Link) ForSaving() *Link {
	saved := *l
	saved.Device = slices.Clone(l.Device)
	for i, c := range l.Device {
		saved.Device[i] = c.WithoutDefinitions()
	}
	if l.Host != nil {
		saved.Host = new(l.Host.WithoutDefinitions())
	}
	return &saved
}

// ForSaving does the same for each command of a build.
func (b *Build) ForSaving() *Build {
	saved := *b
	saved.Steps = slices.Clone(b.Steps)
	for i, step := range b.Steps {
		if step.Command != nil {
			saved.Steps[i].Command = new(step.Command.WithoutDefinitions())
		}
		if step.Compile != nil {
			saved.Steps[i].Compile = new(step.Compile.WithoutDefinitions())
		}
	}
	return &saved
}
