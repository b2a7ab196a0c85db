package survey

// Copies are the definitions of one template, or the inline functions of one class, that several members hold. The
// linker keeps one of each.
type Copies struct {
	Name   string `json:"name"`
	Kernel bool   `json:"kernel,omitempty"`
	// Declarations has an extern template for each of the commonest instances, and More counts the others.
	Declarations []string `json:"declarations,omitempty"`
	More         int      `json:"more,omitempty"`
	// Header is the file and line that debug information gives, if any.
	Header   string    `json:"header,omitempty"`
	Holdings []Holding `json:"holdings"`
}

// A Holding is what the linker discards of one template in one library.
type Holding struct {
	Library  int   `json:"library"`
	Count    int   `json:"count"`
	Members  int   `json:"members"`
	Sections int   `json:"sections,omitempty"`
	Bytes    int64 `json:"bytes"`
	// Part is how much of the library's predicted time they have.
	Part float64 `json:"part"`
}

// Code is the instances of one template in one library, or one function that is none.
type Code struct {
	Name   string `json:"name"`
	Kernel bool   `json:"kernel,omitempty"`
	Count  int    `json:"count"`
	Bytes  int64  `json:"bytes"`
	// Seconds is what the survey spent on compiling them.
	Seconds float64 `json:"seconds,omitempty"`
	// Holders counts the members that hold them. Members names the first few, the one with most first.
	Holders int      `json:"holders"`
	Members []string `json:"members"`
	// Source is the file and line, where line or debug information gives them.
	Source string `json:"source,omitempty"`
}
