package link

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	redacted = "[redacted]"
	// A shorter value is more likely a switch than a secret, and would match by chance.
	minSecretLength = 8
)

var (
	secretName = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|JWT|APIKEY|` +
		`(?:^|_)(?:KEY|PASS|PAT|AUTH)(?:_|$)`)
	signedURL = regexp.MustCompile(`://[^/@\s]*:[^/@\s]+@`)
	// A path or a short lower-case word may well be part of a link, whichever variable holds it.
	ordinary = regexp.MustCompile(`^(?:/\S*/|[a-z]{1,15}$)`)
)

// secrets names the variables that look like credentials, the longest value first.
func secrets() (names []string) {
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		looksSecret := secretName.MatchString(name) || signedURL.MatchString(value)
		if looksSecret && len(value) >= minSecretLength && !ordinary.MatchString(value) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(len(os.Getenv(b)), len(os.Getenv(a))) })
	return names
}

// Redact removes the environment's credentials from words that are to be saved. A command holds
// one where its script spelt a variable out.
func Redact(words ...string) []string {
	words = slices.Clone(words)
	for _, name := range secrets() {
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], os.Getenv(name), redacted)
		}
	}
	return words
}

var concealed = regexp.MustCompile(`\[redacted:([^\]]+)\]`)

// Concealed returns the command with each credential's name for its value, so that it can pass
// through a file to a process with the same environment.
func (c Command) Concealed() Command {
	for _, name := range secrets() {
		c = c.Each(func(word string) string { return strings.ReplaceAll(word, os.Getenv(name), "[redacted:"+name+"]") })
	}
	return c
}

// Revealed undoes Concealed.
func (c Command) Revealed() (Command, error) {
	var err error
	reveal := func(mark string) string {
		name := concealed.FindStringSubmatch(mark)[1]
		value, set := os.LookupEnv(name)
		if !set {
			const unset = "the link holds the value of %s, which is not set here; pass it on with --sbatch --export=ALL"
			err = fmt.Errorf(unset, name)
		}
		return value
	}
	c = c.Each(func(word string) string { return concealed.ReplaceAllStringFunc(word, reveal) })
	return c, err
}

// RedactOutput is Redact for what a tool printed. A failing wrapper may list the whole environment.
func RedactOutput(text string) string {
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		if len(value) >= minSecretLength && !slices.Contains(needed, name) {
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
	saved.Device = slices.Clone(l.Device)
	saved.Build, saved.Notes = Redact(l.Build)[0], Redact(l.Notes...)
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
