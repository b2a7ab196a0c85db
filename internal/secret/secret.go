// Package secret keeps credentials out of all that is saved or printed.
//
// A credential is the value of an environment variable that looks like one. Those that a script sets, or that a command
// spells out, join the environment through Learn, and so are treated alike from there on. Text for people passes
// through Redact, in show.Text, and JSON through ConcealJSON, in show.JSON.
package secret

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mark stands where a credential was.
const Mark = "[redacted]"

// A shorter value is more likely a switch than a secret, and would match by chance.
const minLength = 8

var (
	secretName = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|JWT|BEARER|COOKIE|` +
		`(?:KEYS?|PWD|PASS|AUTH|AUTHORIZATION)\d*(?:[_-]|$)|(?:^|[_-])(?:PAT|PW|PIN|SALT|DSN|CREDS?)(?:[_-]|$)`)
	placeName = regexp.MustCompile(`(?i)[_-](?:DIR|FOLDER|PATH|FILE|SOCK|LIBS?|FLAGS)$`)
	// A flag, the name of a link's input or a short lower-case word may well be part of a link, whatever holds it.
	ordinary    = regexp.MustCompile(`^-|^[a-z]{1,15}$|\.(?:a|o|so[.\d]*)$`)
	longWord    = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
	urlPassword = regexp.MustCompile(`(://[^/@:\s"]*:)([^/@\s"]+)@`)
	urlToken    = regexp.MustCompile(`://([^/@:\s"]{20,})@`)
)

// isRandom holds for a value with a long run of digits and letters of both cases, as generated tokens have.
func isRandom(value string) bool {
	return slices.ContainsFunc(longWord.FindAllString(value, -1), func(word string) bool {
		return strings.ContainsAny(word, "0123456789") && word != strings.ToLower(word) && word != strings.ToUpper(word)
	})
}

// credentialIn gives the part of a variable's value that is one, or "".
func credentialIn(name, value string) string {
	if m := urlPassword.FindStringSubmatch(value); m != nil && len(m[2]) >= minLength {
		return m[2]
	}
	if m := urlToken.FindStringSubmatch(value); m != nil {
		return m[1]
	}
	if len(value) < minLength || ordinary.MatchString(value) || strings.Contains(value, "[redacted") {
		return ""
	}
	isNamedSo := secretName.MatchString(name) && !placeName.MatchString(name)
	// Mangled names and temporary folders look random too.
	looksSo := isRandom(value) && !strings.ContainsAny(value, " ,") && !strings.ContainsAny(value[:1], "/._")
	if _, err := os.Stat(value); (isNamedSo || looksSo) && err != nil {
		return value
	}
	return ""
}

// A credential has the name of the variable that holds it.
type credential struct{ name, value string }

// known remembers the credentials of one state of the environment.
var known struct {
	sync.Mutex
	environment []string
	credentials []credential
}

// credentials lists the longest first, since one may hold another.
func credentials() []credential {
	known.Lock()
	defer known.Unlock()
	if environment := os.Environ(); !slices.Equal(environment, known.environment) {
		known.environment, known.credentials = environment, nil
		for _, setting := range environment {
			name, value, _ := strings.Cut(setting, "=")
			if !strings.HasPrefix(name, learntPrefix) {
				value = credentialIn(name, value)
			}
			if value != "" {
				known.credentials = append(known.credentials, credential{name, value})
			}
		}
		slices.SortStableFunc(
			known.credentials,
			func(a, b credential) int { return cmp.Compare(len(b.value), len(a.value)) },
		)
	}
	return known.credentials
}

const learntPrefix = "LINKBISECT_SECRET_"

// Learn treats a variable like one of the environment. Slurm's jobs then inherit a credential, and need no file of it.
func Learn(name, value string) {
	// The environment must stay within what a program can be started with.
	const maxBytes, maxCount = 4096, 256
	value = credentialIn(name, value)
	if value == "" || len(value) > maxBytes {
		return
	}
	if slices.ContainsFunc(credentials(), func(c credential) bool { return c.value == value }) {
		return
	}
	for n := range maxCount {
		if free := fmt.Sprint(learntPrefix, n); os.Getenv(free) == "" {
			_ = os.Setenv(free, value) // it fails only for a zero byte, which no argument has
			return
		}
	}
}

var setting = regexp.MustCompile(`([\w-]+)=["'\\]*([^\s,&="'\\]+=*)(?:[\s,&"'\\]|$)`)

// LearnFrom finds the credentials that some arguments spell out, as in -DTOKEN=value or a URL.
func LearnFrom(args []string) {
	for _, arg := range args {
		if strings.Contains(arg, "://") {
			Learn("", arg)
		}
		if !strings.Contains(arg, "=") {
			continue
		}
		for _, m := range setting.FindAllStringSubmatch(arg, -1) {
			// An option's value that only looks random may be a symbol's name, which the link needs.
			if secretName.MatchString(m[1]) || strings.HasPrefix(m[1], "-D") {
				Learn(m[1], m[2])
			}
		}
	}
}

// Redact puts Mark for each credential.
// It does so for one that a saved file has concealed too, so that the two compare alike.
func Redact(text string) string {
	if strings.Contains(text, "[redacted:") {
		text = namedMark.ReplaceAllLiteralString(text, Mark)
	}
	return replace(text, func(credential) string { return Mark })
}

func replace(text string, mark func(credential) string) string {
	if len(text) < minLength {
		return text
	}
	for _, c := range credentials() {
		text = strings.ReplaceAll(text, c.value, mark(c))
	}
	if !strings.Contains(text, "://") {
		return text
	}
	return urlPassword.ReplaceAllStringFunc(text, func(found string) string {
		if strings.Contains(found, ":[redacted") {
			return found
		}
		return urlPassword.ReplaceAllString(found, "${1}"+Mark+"@")
	})
}
