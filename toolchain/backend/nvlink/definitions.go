package nvlink

import (
	"maps"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// codeOf is a loaded member's code in the first step that links it.
func (l *Stage) codeOf(m *inventory.Member) *code {
	return (*lists.Find(l.steps, func(s *step) bool { return s.codes[m] != nil })).codes[m]
}

// Definitions lists a member's kernels and device functions. nvlink reads or assembles every copy, but under LTO it
// compiles only one.
func (l *Stage) Definitions(m *inventory.Member) []stage.Definition {
	// A function costs about as much in sections and symbols as this many bytes of its code do.
	const bytesPerFunction = 10_000
	c := l.codeOf(m)
	functions := lists.Where(c.Symbols, func(s fatbin.Symbol) bool {
		return s.Defined && (s.Class == fatbin.Kernel || s.Class == fatbin.Function)
	})
	weight := func(s fatbin.Symbol) float64 { return float64(s.Size + bytesPerFunction) }
	all := lists.Sum(functions, weight)
	return lists.Map(functions, func(s fatbin.Symbol) stage.Definition {
		def := stage.Definition{Symbol: s.Name, Bytes: s.Size, Kernel: s.Class == fatbin.Kernel}
		if s.Weak && c.optimised == 0 {
			def.CopyPart = weight(s) / all
		}
		return def
	})
}

// Sources takes the device code's line information, or else the host's debug information.
func (l *Stage) Sources(m *inventory.Member) map[string]string {
	sources, c := map[string]string{}, l.codeOf(m)
	if c.lines > 0 {
		maps.Copy(sources, machineCodeSources(m))
	}
	for _, s := range c.Symbols {
		if s.Source != "" {
			sources[s.Name] = s.Source
		}
	}
	if len(sources) == 0 {
		return stage.HostSources(m)
	}
	return sources
}

// machineCodeSources is empty for a member that cannot be read again.
func machineCodeSources(m *inventory.Member) map[string]string {
	r, err := m.Open()
	if err != nil {
		return nil
	}
	defer r.Close()
	o, err := object.Read(r.SectionReader)
	if err != nil {
		return nil
	}
	entries, _ := fatbin.Read(o.Fatbin)
	if cubin := lists.Find(entries, func(e fatbin.Entry) bool { return e.Kind == fatbin.Cubin }); cubin != nil {
		return cubin.Sources()
	}
	return nil
}
