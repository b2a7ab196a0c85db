package offload

import (
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// quantities is what is known of a member in one link. Counts are for one architecture, and bytes for all.
type quantities struct {
	archs, kernels, functions int64
	ir, dropped, machine      int64
	// read is its own size. unbundled is 1 for the first member of a file that the old driver unpacks.
	read, unbundled int64
}

// readRate is for each byte of a member, and unbundleRate for each file and architecture.
const readRate, unbundleRate = 5e-9, 0.02

// features holds rough costs, in seconds. They only centre the fit's priors.
var features = stage.Features[quantities]{
	{Name: survey.Members, Rate: 500e-6, Drives: true, Of: func(q quantities) int64 { return q.archs }},
	{Name: survey.Kernels, Rate: 2e-3, Drives: true, Of: func(q quantities) int64 { return q.archs * q.kernels }},
	{Name: survey.Functions, Rate: 100e-6, Of: func(q quantities) int64 { return q.archs * q.functions }},
	{Name: survey.IR, Rate: 4e-6, Drives: true, Of: func(q quantities) int64 { return q.ir }},
	{Name: survey.DroppedIR, Rate: 0.1e-6, Of: func(q quantities) int64 { return q.dropped }},
	{Name: survey.DeviceCode, Rate: 4e-9, Of: func(q quantities) int64 { return q.machine }},
	{Name: survey.Bytes, Rate: readRate, Of: func(q quantities) int64 { return q.read }},
	{Name: survey.Unbundled, Rate: unbundleRate, Of: func(q quantities) int64 { return q.archs * q.unbundled }},
}

// untracedPart of the time for compiling IR is in no function's span.
const untracedPart = 0.1

// besideTrace lists the features of a link whose trace has the functions' times. They explain only the rest.
func besideTrace() []survey.Feature {
	saved := features.Saved()
	for k, f := range saved {
		if f.Name == survey.IR || f.Name == survey.Kernels {
			saved[k].Rate *= untracedPart
		}
	}
	return saved
}

// facts describes a member. first says that it is the first of its file, and dropped is the bytes of its functions
// that nothing reaches, for one architecture.
func (c command) facts(m *inventory.Member, own *code, archs []string, first bool, dropped int64) stage.Facts {
	q := quantities{archs: int64(max(len(archs), 1)), kernels: int64(len(own.kernels())), functions: int64(len(own.Functions)), read: m.Size}
	if own.IsIR {
		q.dropped = q.archs * dropped
		q.ir = max(own.linked(archs)-q.dropped, 1)
	} else {
		q.machine = own.linked(archs)
	}
	if first && c.driver.Kind == bundler {
		q.unbundled = 1
	}
	return stage.Facts{Values: features.Values(q), Fingerprint: own.fingerprint()}
}
