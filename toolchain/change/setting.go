package change

import (
	"regexp"
	"slices"
	"strings"
)

// A setting tells from a command whether a change has been made. Its fields are regular expressions.
type setting struct {
	// flags matches each flag that bears on it. The last of those in a command wins.
	flags string
	// made matches that last flag, or the empty text for none, where the change has been made.
	made string
	// option matches a part of the name that a project would give to its own switch for it.
	option string
}

const (
	deviceDebugFlags = `-lineinfo|-line-info|--generate-line-info|-G|--device-debug`
	deviceLTOFlags   = `-dlto|--dlink-time-opt`
	rdcFlags         = `-dc|--device-c|(-rdc|--relocatable-device-code)=\w+|-f(no-)?gpu-rdc`
	archFlags        = `(-gencode|-arch|-code|--generate-code|--gpu-architecture|--gpu-code|--offload-arch)=.*`
	ltoFlags         = `-f(no-)?lto(=\w+)?`
	ltoOptions       = `(^|_)(LTO|IPO)(_|$)|INTERPROCEDURAL`
)

var (
	linkerSetting        = setting{`-fuse-ld=\w+`, `{flags}`, `(USE|ENABLE|WITH)_({value}|LD|LINKER)$|LINKER_TYPE$`}
	noLTOSetting         = setting{ltoFlags, `|-fno-lto`, ltoOptions}
	thinLTOSetting       = setting{ltoFlags, `|-flto=thin`, `THIN_?LTO|LTO_THIN`}
	splitDebugSetting    = setting{`-g(no-)?split-dwarf`, `-gsplit-dwarf`, `SPLIT_?(DWARF|DEBUG)|FISSION`}
	lessDebugSetting     = setting{`-g(gdb)?\d?`, `|-g1`, `MINIMAL_DEBUG|LINE_TABLES`}
	noSectionsSetting    = setting{`-f(no-)?function-sections`, `|-fno-.*`, `SECTIONS`}
	noDeviceLTOSetting   = setting{deviceLTOFlags + `|lto_\d+\w?`, ``, ltoOptions}
	noDeviceDebugSetting = setting{deviceDebugFlags, ``, `LINE_?INFO|LINE_NUMBERS|(CUDA|DEVICE)_DEBUG`}
	noRDCSetting         = setting{rdcFlags, `|.*=false|-fno-.*`, `RDC|SEPARABLE`}
	// Where a project spells its architectures itself, CMake takes the property's OFF for the name of one.
	machineCodeSetting = setting{`.*compute_[A-Za-z]+`, ``, ``}
)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

// Unmade counts the commands whose flags show that the change has not been made.
func (c Change) Unmade(commands []string) (count int) {
	s := rows[c.ID].setting
	if s.flags == "" {
		return 0
	}
	bears, made := whole(s.flags), whole(c.expand(s.made))
	isSeparator := func(r rune) bool { return strings.ContainsRune(` ,"'[]\`, r) }
	// These only hand on what follows them.
	unwrap := strings.NewReplacer("-Xcompiler=", " ", "code=lto_", " lto_")
	for _, command := range commands {
		flags := strings.FieldsFunc(unwrap.Replace(command), isSeparator)
		var last string
		for _, flag := range slices.Backward(flags) {
			if bears.MatchString(flag) {
				last = flag
				break
			}
		}
		if !made.MatchString(last) {
			count++
		}
	}
	return count
}

// MayBeOption reports whether a project's variable is named like a switch for the change.
func (c Change) MayBeOption(name string) bool {
	pattern := rows[c.ID].setting.option
	return pattern != "" && regexp.MustCompile("(?i)"+c.expand(pattern)).MatchString(name)
}
