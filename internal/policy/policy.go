// Package policy reads linkbisect.toml: how much a change may add to a link.
package policy

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// File is the policy's usual name, and Format its version.
const (
	File   = "linkbisect.toml"
	Format = 1
)

// A Policy is the limits on the link's total and on each phase.
type Policy struct {
	Format int `toml:"format"`
	Limits
	Device  Limits   `toml:"device"`
	Host    Limits   `toml:"host"`
	Waivers []Waiver `toml:"waiver"`
}

// Limits bound increases. A nil one bounds nothing.
type Limits struct {
	Time   *TimeLimit `toml:"max_increase"`
	Peak   *SizeLimit `toml:"max_peak_increase"`
	Output *SizeLimit `toml:"max_output_increase"`
}

// A Waiver lets one library add what it likes, up to and including a day.
type Waiver struct {
	Library string         `toml:"library"`
	Reason  string         `toml:"reason"`
	Until   toml.LocalDate `toml:"until"`
}

// Active reports whether the waiver holds at a moment.
func (w Waiver) Active(now time.Time) bool {
	return now.Before(w.Until.AsTime(time.UTC).AddDate(0, 0, 1))
}

// A Limit is a Fraction of the base, or an Amount of seconds or bytes.
type Limit struct{ Fraction, Amount float64 }

// Of is the increase that the limit allows over a base.
func (l Limit) Of(base float64) float64 { return l.Fraction*base + l.Amount }

var (
	numbers = regexp.MustCompile(`[\d.,]+(?: +[\d.,]+)*`)
	// One comma alone may be a decimal one. Another, or a point after it, shows that it parts thousands.
	plainNumber = regexp.MustCompile(
		`^(?:\d*\.?\d*|\d{1,3}(?:(?: \d{3})+|(?:,\d{3}){2,})(?:\.\d*)?|\d{1,3},\d{3}\.\d*)$`,
	)
)

// isAmbiguous reports whether a text has a number that people read in different ways.
func isAmbiguous(text string) bool {
	return slices.ContainsFunc(
		numbers.FindAllString(text, -1),
		func(n string) bool { return !plainNumber.MatchString(n) },
	)
}

// read takes a percentage, or an amount with its unit.
func (l *Limit) read(text []byte, amount func(string) (float64, error), example string) error {
	if isAmbiguous(string(text)) {
		const advice = "write a point for a fraction, as in 1.5, and nothing between other digits, as in 1500"
		return fmt.Errorf("%q is ambiguous: %s", text, advice)
	}
	s := strings.ReplaceAll(string(text), " ", "")
	*l = Limit{}
	err := errors.New("no unit")
	if number, ok := strings.CutSuffix(s, "%"); ok {
		l.Fraction, err = strconv.ParseFloat(number, 64)
		l.Fraction /= 100
	} else if hasUnit := strings.TrimRight(s, "0123456789.") == s; hasUnit {
		l.Amount, err = amount(s)
	}
	if sum := l.Fraction + l.Amount; err != nil || !(sum >= 0) || math.IsInf(sum, 0) {
		return fmt.Errorf("%q is not a limit: write a percentage such as \"5%%\", or %s", text, example)
	}
	return nil
}

// A TimeLimit is written as "5%" or "30s".
type TimeLimit struct{ Limit }

// UnmarshalText reads the limit.
func (l *TimeLimit) UnmarshalText(text []byte) error {
	return l.read(text, func(s string) (float64, error) {
		d, err := time.ParseDuration(s)
		return d.Seconds(), err
	}, `a time such as "30s"`)
}

// A SizeLimit is written as "10%" or "200MB".
type SizeLimit struct{ Limit }

// UnmarshalText reads the limit.
func (l *SizeLimit) UnmarshalText(text []byte) error {
	return l.read(text, func(s string) (float64, error) {
		n, err := humanize.ParseBytes(s)
		return float64(n), err
	}, `a size such as "200MB"`)
}

// Phase returns the limits of one phase.
func (p *Policy) Phase(name string) Limits {
	return map[string]Limits{link.Device: p.Device, link.Host: p.Host}[name]
}

var (
	formatLine    = regexp.MustCompile(`(?m)^\s*format\s*=\s*(\d+)`)
	waiverLine    = regexp.MustCompile(`(?m)^[ \t]*\[\[\s*waiver\s*\]\]`)
	unquotedLimit = regexp.MustCompile(`(?m)^[ \t]*max_\w+\s*=\s*([^"'\s]\S*)`)
)

// Read reads a policy file.
func Read(path string) (*Policy, error) {
	data, err := text.ReadSmall(path)
	if err != nil {
		return nil, err
	}
	at := func(line int, cause, remedy string) error {
		return fault.Input(fmt.Sprintf("%s:%d", path, line), cause, remedy)
	}
	lineOf := func(offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	if m := formatLine.FindSubmatchIndex(data); m != nil && string(data[m[2]:m[3]]) != strconv.Itoa(Format) {
		cause := fmt.Sprintf("this linkbisect reads policies of format %d", Format)
		return nil, at(lineOf(m[2]), cause, "Upgrade linkbisect.")
	}
	if m := unquotedLimit.FindSubmatchIndex(data); m != nil {
		cause := show.Text(string(data[m[2]:m[3]])) + " is not a limit"
		return nil, at(lineOf(m[2]), cause, `Write it in quotes and with its unit: "5%", "30s" or "200MB".`)
	}
	var p Policy
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&p)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, at(line, "there is no key "+strings.Join(unknown.Errors[0].Key(), "."),
			"The keys are max_increase, max_peak_increase and max_output_increase, also under [device] and [host]; "+
				"and library, reason and until under [[waiver]].")
	} else if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return nil, at(line, strings.TrimPrefix(bad.Error(), "toml: "), "")
	} else if err != nil {
		return nil, fault.Input(path, strings.TrimPrefix(err.Error(), "toml: "), "")
	}
	invalid := func(w Waiver) bool { return w.Library == "" || strings.TrimSpace(w.Reason) == "" || w.Until.Year == 0 }
	if i := slices.IndexFunc(p.Waivers, invalid); i >= 0 {
		line := 1
		if headers := waiverLine.FindAllIndex(data, -1); i < len(headers) {
			line = lineOf(headers[i][0])
		}
		return nil, at(line, "a waiver needs a library, a reason and an end date",
			`For example: library = "libfoo.a", reason = "...", until = 2030-01-31, each on a line.`)
	}
	return &p, nil
}
