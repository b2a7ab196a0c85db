package link

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	redacted = "[redacted]"
	// A shorter value is more likely a switch than a secret, and would match by chance.
	shortestSecret = 8
)

var (
	secretName = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|JWT|APIKEY|(?:^|_)(?:KEY|PASS|PAT|AUTH)(?:_|$)`)
	signedURL  = regexp.MustCompile(`://[^/@\s]*:[^/@\s]+@`)
	// A path or a plain word may well be part of a link, whichever variable holds it.
	ordinary = regexp.MustCompile(`^(?:/\S*/|[a-z]{1,15}$)`)
)

// secrets lists the values of the variables that look like credentials, longest first.
func secrets() (values []string) {
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		if len(value) >= shortestSecret && (secretName.MatchString(name) || signedURL.MatchString(value)) && !ordinary.MatchString(value) {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return values
}

// Redact removes the environment's credentials from words that are to be saved. A command holds
// one where its script spelt a variable out.
func Redact(words ...string) []string {
	words = slices.Clone(words)
	for _, secret := range secrets() {
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], secret, redacted)
		}
	}
	return words
}

// RedactOutput is Redact for what a tool printed. A failing wrapper may list the whole environment.
func RedactOutput(text string) string {
	for _, setting := range os.Environ() {
		if name, value, _ := strings.Cut(setting, "="); len(value) >= shortestSecret && !slices.Contains(needed, name) {
			text = strings.ReplaceAll(text, setting, name+"="+redacted)
		}
	}
	return Redact(text)[0]
}

func (c Command) redacted() Command {
	c.Args, c.Env = Redact(c.Args...), Redact(c.Env...)
	return c
}

// Redacted returns the link as it may be saved.
func (l *Link) Redacted() *Link {
	saved := *l
	saved.Device, saved.Build, saved.Notes = slices.Clone(l.Device), Redact(l.Build)[0], Redact(l.Notes...)
	for i, c := range l.Device {
		saved.Device[i] = c.redacted()
	}
	if l.Host != nil {
		saved.Host = new(l.Host.redacted())
	}
	return &saved
}

// Redacted returns the build as it may be saved.
func (b *Build) Redacted() *Build {
	saved := *b
	saved.Steps = slices.Clone(b.Steps)
	for i, step := range b.Steps {
		if step.Command != nil {
			saved.Steps[i].Command = new(step.Command.redacted())
		}
	}
	return &saved
}
