package survey

// The kinds of Variant. See bisect.Variants.
const (
	Alternative = "alternative"
	Flag        = "flag"
	Ablation    = "ablation"
	Shortcut    = "shortcut"
)

// AsNeeded names a Flag whose cost is no one library's: for each shared library that it drops, GNU ld saves and
// restores the symbols of all before it.
const AsNeeded = "--as-needed"

// A Variant is a change to the real link as a whole, which a run may time.
type Variant struct {
	Kind string `json:"kind"`
	// Name is the other linker, the flag that is left out, or the thing that is ablated. Trials carry it.
	Name string `json:"name"`
	// Change is its row in the table of changes, and Flags what it adds to the command. Either may be empty.
	Change string `json:"change,omitempty"`
	Flags  string `json:"flags,omitempty"`
	// Loss says what the program gives up by it, where that is known.
	Loss string `json:"loss,omitempty"`
}

// VariantsOf names the variants of one kind, in order.
func (d *Description) VariantsOf(kind string) (names []string) {
	for _, v := range d.Variants {
		if v.Kind == kind {
			names = append(names, v.Name)
		}
	}
	return names
}
