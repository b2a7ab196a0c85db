package result

// Timing is what a linker said of one link. Its times have no intervals.
type Timing struct {
	// Seconds is that link's time.
	Seconds float64 `json:"seconds"`
	// Passes is sorted, costliest first, as Functions and Templates are. Those two hold only the first few.
	Passes    []Pass     `json:"passes"`
	Functions []Function `json:"functions"`
	Templates []Template `json:"templates"`
	// Tool is set where the link was made by another linker than the build's.
	Tool string `json:"tool,omitempty"`
}

// A Pass is one step of a linker's work.
type Pass struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// A Function is the time that went on compiling one. Each of several members that hold it has its part.
type Function struct {
	Name     string `json:"name"`
	Template string `json:"template"`
	// Library and Member are empty where it is not known whose it is.
	Library string  `json:"library"`
	Member  string  `json:"member"`
	Seconds float64 `json:"seconds"`
}

// A Template is the functions that are its instances, or one function that is none.
type Template struct {
	// Name is shortened to what tells it from others.
	Name    string  `json:"name"`
	Count   int     `json:"count"`
	Seconds float64 `json:"seconds"`
	// Libraries lists those that hold its instances, the costliest instance's first.
	Libraries []string `json:"libraries"`
}
