package footprint

import (
	"cmp"
	"context"
	"slices"

	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/gpuimage"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

// readImages divides the section of clang's linked code that has just been read.
func (r *deviceReader) readImages(section string, p packing) (modules []module) {
	images, err := gpuimage.Read(section, r.section)
	if err != nil {
		return []module{{Architecture: Architecture{Name: Unreadable, Bytes: int64(len(r.section))}}}
	}
	for _, image := range images {
		var m module
		m.Name, m.Bytes, m.UnpackedBytes = cmp.Or(image.Arch, Unreadable), image.Stored, int64(len(image.Code))
		if image.Packed {
			m.PackedBytes = m.Bytes
		} else if section == object.HIPFatbin && len(image.Code) > 0 {
			m.CompressibleBytes = max(m.Bytes-int64(p.ratio(fatbin.Cubin, image.Code)*float64(len(image.Code))), 0)
		}
		if code, err := image.Module(); err == nil {
			m.kernels, m.functions = partsOf(code.Functions)
		}
		modules = append(modules, m)
	}
	return modules
}

// partsOf gives each function a part of its image's tables too.
func partsOf(all []object.IRFunction) (kernels, functions []fatbin.KernelPart) {
	var total float64
	for _, f := range all {
		total += float64(f.Bytes)
	}
	for _, f := range all {
		part := fatbin.KernelPart{Name: f.Name, Fraction: float64(f.Bytes) / max(total, 1), Length: f.Bytes}
		if f.Kernel {
			kernels = append(kernels, part)
		} else {
			functions = append(functions, part)
		}
	}
	return kernels, functions
}

// owners knows the member from which a driver's device link took each function. Such members leave no device code of
// their own in the program, so all of it would otherwise count as the device-link object's.
type owners struct {
	*Tally
	byFunction map[string]owner
	// places gives the row of each member that has been given something.
	places map[*inventory.Member]int
}

type owner struct {
	library *inventory.Library
	member  *inventory.Member
}

// findOwners gives a function that several members hold to the first, as the link does.
func (t *Tally) findOwners(ctx context.Context) (*owners, error) {
	o := &owners{Tally: t, byFunction: map[string]owner{}, places: map[*inventory.Member]int{}}
	if !slices.ContainsFunc(t.holders, func(h *holder) bool { return h.DeviceLink }) {
		return o, nil
	}
	for _, h := range t.holders {
		o.places[h.Member] = h.place
	}
	for _, lib := range t.named {
		for _, m := range lib.Members {
			functions, err := deviceFunctions(m)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			for _, f := range functions {
				o.byFunction[f.Name] = cmp.Or(o.byFunction[f.Name], owner{lib, m})
			}
		}
	}
	return o, nil
}

// deviceFunctions lists none for a member whose device code cannot be read.
func deviceFunctions(m *inventory.Member) (functions []object.IRFunction, err error) {
	if m.Offload == 0 {
		return nil, nil
	}
	images, err := m.Images()
	if len(images) > 0 {
		if module, unreadable := images[0].Module(); unreadable == nil {
			functions = module.Functions
		}
	}
	return functions, err
}

// giveBack moves each function of a device link's output to its owner, and names the libraries of those.
func (o *owners) giveBack(h *holder, m module) (libraries map[string]string) {
	if !h.DeviceLink {
		return nil
	}
	libraries = map[string]string{}
	for _, part := range slices.Concat(m.kernels, m.functions) {
		to, known := o.byFunction[part.Name]
		if !known {
			continue
		}
		library := o.rows[to.library]
		if library == nil {
			library = o.addLibrary(to.library)
		}
		if _, hasRow := o.places[to.member]; !hasRow {
			o.places[to.member] = len(library.Members)
			library.Members = append(library.Members, MemberAmount{Name: text.Spell(to.member.Name)})
		}
		bytes := int64(part.Fraction * float64(m.Bytes))
		o.addDeviceCode(h.library, h.place, m.Name, -bytes)
		o.addDeviceCode(library, o.places[to.member], m.Name, bytes)
		library.Relocatable = true
		libraries[part.Name] = library.Name
	}
	return libraries
}

func (t *Tally) addDeviceCode(l *Library, member int, arch string, bytes int64) {
	l.ImageBytes += bytes
	l.Kinds.Device += bytes
	l.DeviceBytes[arch] += bytes
	l.Members[member].ImageBytes += bytes
	l.Members[member].Kinds.Device += bytes
	if t.deviceIsFar {
		l.FarBytes += bytes
	}
}
