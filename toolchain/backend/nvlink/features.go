package nvlink

import (
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// quantities is what is known of a member in one device link. Counts are for one architecture, and the
// code's bytes for all.
type quantities struct {
	*code
	archs, kernels int64
	// read is its size, with its part of the archive's members that have no device code.
	read int64
}

// readRate is for each byte of a member, loaded or not.
const readRate = 0.5e-9

// features holds nvlink's rough costs, in seconds. They only centre the fit's priors.
var features = stage.Features[quantities]{
	{Name: survey.Members, Rate: 200e-6, Drives: true, Of: func(q quantities) int64 { return q.archs }},
	{Name: survey.Kernels, Rate: 80e-6, Drives: true, Of: func(q quantities) int64 { return q.archs * q.kernels }},
	{Name: survey.Functions, Rate: 40e-6, Of: func(q quantities) int64 { return q.archs * int64(q.Functions) }},
	{Name: survey.Symbols, Rate: 5e-6, Drives: true, Of: func(q quantities) int64 { return q.archs * int64(q.Entries) }},
	{Name: survey.Relocations, Rate: 2e-6, Of: func(q quantities) int64 { return q.archs * int64(q.Relocations) }},
	{Name: survey.DeviceCode, Rate: 4e-9, Of: func(q quantities) int64 { return q.machine }},
	{Name: survey.Bytes, Rate: readRate, Of: func(q quantities) int64 { return q.archs * q.read }},
	{Name: survey.AssembledPTX, Rate: 3e-6, Of: func(q quantities) int64 { return q.assembled }},
	{Name: survey.IR, Rate: 10e-6, Drives: true, Of: func(q quantities) int64 { return q.optimised }},
	{Name: survey.DeviceLines, Rate: 4e-9, PartOf: survey.DeviceCode, Of: func(q quantities) int64 { return q.lines }},
	{Name: survey.DeviceDebug, Rate: 4e-9, PartOf: survey.DeviceCode, Of: func(q quantities) int64 { return q.debug }},
	{Name: survey.DeviceData, Rate: 4e-9, PartOf: survey.DeviceCode, Of: func(q quantities) int64 { return q.data }},
}
