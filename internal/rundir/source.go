package rundir

import "slices"

// SourceFile says where a run's links were found.
const SourceFile = "source.json"

// A Source is a build as a command line gives it, from any folder.
type Source struct {
	Format int `json:"format"`
	// Flags begins with the SOURCE. It is empty where that is not known.
	Flags   []string `json:"flags"`
	Targets []string `json:"targets"`
	// Timeline, unless empty, is the file with a whole build's own times.
	Timeline string `json:"timeline,omitempty"`
}

// Args is the part of a command that names the links.
func (s Source) Args() []string {
	if len(s.Flags) == 0 {
		return []string{"SOURCE"}
	}
	args := slices.Clone(s.Flags)
	for _, target := range s.Targets {
		args = append(args, "--target", target)
	}
	return args
}

// Only is one link of the same build.
func (s Source) Only(target string) Source {
	s.Targets = []string{target}
	return s
}

// Capture is the run's own capture, as a source.
func (d Dir) Capture() Source { return Source{Format: Format, Flags: []string{d.File(CaptureFile)}} }

// SaveSource saves no path into the run's own folder, so that the folder can be moved.
func (d Dir) SaveSource(s Source) error {
	if slices.Equal(s.Flags, d.Capture().Flags) {
		s.Flags = nil
	}
	return Save(d, SourceFile, &s)
}

// Source reads where the run's links were found. Where that was not saved, the capture stands for one link.
func (d Dir) Source() Source {
	if s, err := readJSON[Source](d.File(SourceFile), Format); err == nil && len(s.Flags) > 0 {
		return *s
	} else if d.IsWhole() {
		return Source{}
	}
	return d.Capture()
}
