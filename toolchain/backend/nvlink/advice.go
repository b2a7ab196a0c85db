package nvlink

import (
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const ltoTimes = "nvlink's own times (-Xnvlink --time=FILE) separate the optimiser from ptxas"

// Advise gives the change that would address a cause in the device link.
func (Backend) Advise(d, _ *survey.Description, q cause.Question) cause.Advice {
	s := explain.NewSubject(d, d, q)
	switch q.Kind {
	case cause.PTX:
		change := "Compile it to machine code for " + show.List(d.Archs) + "."
		return explain.Advice(change, s.Own.BuiltFor(d.Archs), "cuobjdump -lelf -lptx shows what the archive holds")
	case cause.IR:
		const change = "Compile it without device LTO in builds that are relinked often."
		return explain.Advice(change, s.Own.WithoutDeviceLTO(d.Archs), ltoTimes)
	case cause.Clones:
		const change = "Call the functions directly, or compile this library without device LTO: one plain object makes the LTO " +
			"partial, and ends the cloning. 'linkbisect whatif' times that."
		return explain.Advice(change, s.Own.WithoutDeviceLTO(d.Archs), ltoTimes)
	case cause.Architectures:
		last := d.Archs[len(d.Archs)-1:]
		change := "While developing, link for one architecture, such as " + last[0] + "."
		return explain.Advice(change, s.Program.BuiltFor(last), explain.DeviceUsage)
	case cause.Debug:
		change := "Compile it without " + lineFlag(s.Library) + " in builds that are relinked often."
		how := s.Own.Without("-lineinfo|--generate-line-info|-G|--device-debug", "COMPILE_OPTIONS", "CMAKE_CUDA_FLAGS")
		return explain.Advice(change, how, "cuobjdump -elf lists the sections of each cubin")
	case cause.Size:
		return adviseOnSize(s)
	case cause.Kernels:
		return s.OrLeaving("Instantiate less device code.", explain.DeviceUsage)
	case cause.Templates:
		return s.OrLeaving(explain.InstantiateOnce, explain.DeviceUsage)
	case cause.Interaction:
		return s.OrLeaving("Keep these libraries out of one device link, or out of one LTO unit.", explain.SlowPair)
	}
	return s.OrLeaving(explain.ProfileAlone, explain.LoneTrial)
}

func adviseOnSize(s explain.Subject) cause.Advice {
	if !mostlyUnloaded(s.Library.Library) {
		return s.OrLeaving("Copy its tables to the device at run time.", explain.DeviceUsage)
	}
	change := "nvlink reads the whole archive to find its device code. Put the members that have some in an archive of " +
		"their own, and give only that to the device link."
	// A vendor's shared library is device-linked already.
	if _, _, canLeave := s.Leaving(); canLeave {
		change += " Or link its shared form, if it has one."
	}
	return explain.Advice(change, explain.Snippet{}, "cuobjdump -lelf names the members that hold device code")
}

// AdvisePrelink has the libraries device-linked by themselves.
func (Backend) AdvisePrelink(d *survey.Description) cause.Prelink {
	lib := d.Libraries[0]
	own := explain.OwnTarget(lib)
	change, how := "No device call crosses its border, so it can have a device link of its own, and leave those of its consumers.", own.DeviceLinkedAlone()
	var others []string
	for _, other := range d.Libraries[1:] {
		others = append(others, other.Name)
	}
	switch {
	case len(others) > 0:
		change, how = "Its device calls need "+show.List(others)+". Put all their objects into one library, "+
			"and give that a device link of its own (CUDA_RESOLVE_DEVICE_SYMBOLS in CMake).", explain.Snippet{}
	case d.Total(lib, survey.AssembledPTX) > 0:
		// A library's own device link takes its architectures, and would leave the PTX to the driver.
		change, how = change+" Build it for "+show.List(d.Archs)+", as they are.", how.And(own.BuiltFor(d.Archs))
	}
	return cause.Prelink{Kind: "device-link-once", Name: "device-link " + lib.Name + " once", Advice: explain.Advice(change, how, "")}
}
