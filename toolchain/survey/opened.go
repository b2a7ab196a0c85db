package survey

import "github.com/linkbisect/linkbisect/internal/text"

// Opened is what the host linker itself showed of its inputs.
type Opened struct {
	// Files lists what it opened, in order, but for the objects and archives that the command
	// names by their paths.
	Files []OpenedFile `json:"files"`
	// Values lists the words of the command that look like inputs, and are the values of options.
	Values []text.Path `json:"values,omitempty"`
	// Kept lists, for each library of Observation.Loaded, the members that are in the empty link too.
	Kept [][]int `json:"kept"`
	// Repairs lists what the empty link needed, and so every trial gets.
	Repairs Repairs `json:"repairs,omitempty"`
	// Unrehearsed says that the empty link failed, so the driver's own inputs are left as they are.
	Unrehearsed bool `json:"unrehearsed,omitempty"`
	// Plugin says that a linker plugin compiled IR.
	Plugin bool `json:"plugin,omitempty"`
	// ThreadLocals names the variables in GCC's IR that turned out to be thread-local.
	ThreadLocals []string `json:"thread_locals,omitempty"`
}

// An OpenedFile is one file that the linker opened.
type OpenedFile struct {
	// Path is absolute, and keeps the name by which the file was found.
	Path text.Path `json:"path"`
	Hash string    `json:"hash"`
	// Direct says that it is an input itself, and not only a library that a shared one needs.
	Direct bool `json:"direct,omitempty"`
	// Unneeded marks a shared library that the output does not record.
	Unneeded bool `json:"unneeded,omitempty"`
}
