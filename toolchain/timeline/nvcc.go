package timeline

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
)

// NvccTimes is the summed time of nvcc's own steps while compiling.
type NvccTimes struct {
	Host   float64    `json:"host_seconds"`
	Device float64    `json:"device_seconds"`
	Steps  []NvccStep `json:"steps"`
}

// An NvccStep is one of nvcc's tools, over all files.
type NvccStep struct {
	Name    string  `json:"name"`
	Device  bool    `json:"device"`
	Seconds float64 `json:"seconds"`
}

// readNvccTimes returns nil for no tables. nvcc appends to a table, so of rows that describe
// the same step only the last counts.
func readNvccTimes(paths []string) (*NvccTimes, error) {
	type key struct{ source, name, arch string }
	latest := map[key]float64{}
	var order []key
	for _, path := range paths {
		data, err := text.Read(path)
		if err != nil {
			return nil, err
		}
		for i, line := range strings.Split(string(data), "\n") {
			if strings.TrimSpace(line) == "" || strings.Contains(line, "phase name") {
				continue
			}
			row, ok := cmdline.ParseTimeRow(line)
			if !ok {
				place := fmt.Sprintf("%s:%d", path, i+1)
				return nil, fault.Input(place, "this is not a row of nvcc --time", "Give the file that nvcc wrote.")
			}
			k := key{row.Source, row.Step, row.Arch}
			isLink := strings.Contains(k.source, ".o ") || slices.Contains([]string{".o", ".a"}, filepath.Ext(k.source))
			if k.source == "" || isLink {
				continue // the driver's own time, or a link's
			}
			if _, seen := latest[k]; !seen {
				order = append(order, k)
			}
			latest[k] = row.Seconds
		}
	}
	if len(order) == 0 {
		return nil, nil
	}
	times := &NvccTimes{}
	for _, k := range order {
		isDeviceTool := slices.Contains([]string{"cicc", "ptxas", "fatbinary"}, k.name)
		device := isDeviceTool || (k.arch != "" && k.name != "cudafe++")
		if device {
			times.Device += latest[k]
		} else {
			times.Host += latest[k]
		}
		i := slices.IndexFunc(times.Steps, func(s NvccStep) bool { return s.Name == k.name && s.Device == device })
		if i < 0 {
			i = len(times.Steps)
			times.Steps = append(times.Steps, NvccStep{Name: k.name, Device: device})
		}
		times.Steps[i].Seconds += latest[k]
	}
	slices.SortStableFunc(times.Steps, func(a, b NvccStep) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return times, nil
}
