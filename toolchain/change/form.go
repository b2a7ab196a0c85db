package change

import (
	"maps"
	"slices"
)

// A System is what a project is built with.
type System string

// The systems. Commands stands for any other, of which only the commands are known.
const (
	CMake    System = "cmake"
	Meson    System = "meson"
	Bazel    System = "bazel"
	Commands System = "commands"
)

// A Project is what the forms need to know of one.
type Project struct {
	System  System
	Targets map[string]Definition
	// Links names the targets whose links are to be faster. IsWhole says that they are judged together, and HasAll that
	// they are all which the build has made.
	Links           []string
	IsWhole, HasAll bool
	// Given names the options that the user sets in configuring, which overrule the project's defaults.
	Given []string
	// Users names those of Links that hold a library's code.
	Users func(library string) []string
}

// AnyOption is among those of Given where it is not known which they are.
const AnyOption = "*"

// A Definition is one target's.
type Definition struct {
	// File has it, and is given from the top of the sources. It is empty for a target that is defined elsewhere.
	File string
	// Literal is its name there, under Meson, where several targets may have the same.
	Literal string
	// Languages begins with that of its link, which CMake leaves empty for an archive.
	Languages []string
	// Sources lists the files that it compiles.
	Sources []string
	// HasDeviceLink holds for a library that runs one of its own.
	HasDeviceLink bool
}

// A Form is one way to make a change in a project. Under Commands it is empty, since there is no file to edit.
type Form struct {
	Edits []Edit
	// IsWide says that it reaches beyond the targets that it is meant for.
	IsWide bool
	// Options lists those that a build folder which is configured already must be given as well.
	Options []string
	// atEnd has the lines of a form for CMake that only adds to the end of the top file.
	atEnd string
}

// An Edit changes one build file, which is given from the top of the sources and need not exist.
type Edit struct {
	File string
	// Apply is given the lines of a comment to put beside what it changes. It returns the text as it is if that lacks
	// the place. All lines end in a line feed alone.
	Apply func(text, comment string) string
}

// maxListed is the most targets that a maintainer would rather name than set a flag for the whole project.
const maxListed = 12

// Forms lists the ways to make the change to some targets, the most mergeable first. Which one works depends on how a
// project spells its flags, and only its build system can tell.
func (c Change) Forms(p Project, targets []string) []Form {
	var forms []Form
	switch p.System {
	case CMake:
		forms = c.cmakePatches(p, targets)
	case Meson:
		forms = c.mesonPatches(p, targets)
	case Bazel:
		forms = c.bazelPatches(p, targets)
	default:
		return c.commandForms()
	}
	return slices.DeleteFunc(forms, func(f Form) bool { return len(f.Edits) == 0 })
}

// inOrder puts the form for the whole project first where it is the shorter, or all links are meant.
func (c Change) inOrder(p Project, targets []string, wide Form, each ...Form) []Form {
	wide.IsWide = true
	if c.IsLinkFlag() && p.HasAll || c.Recompiles() && len(targets) > maxListed {
		return append([]Form{wide}, each...)
	}
	return append(each, wide)
}

// inEachFile has an edit for each file that defines some of the targets.
func (p Project) inEachFile(targets []string, apply func(targets []string, text, comment string) string) (f Form) {
	byFile := map[string][]string{}
	for _, name := range targets {
		if file := p.Targets[name].File; file != "" {
			byFile[file] = append(byFile[file], name)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		edit := func(text, comment string) string { return apply(byFile[file], text, comment) }
		f.Edits = append(f.Edits, Edit{file, edit})
	}
	return f
}

// insert puts lines with their comment at a place where a line begins, or at the end.
func insert(text string, at int, comment, lines string) string {
	before := text[:at]
	if before != "" && before[at-1] != '\n' {
		before += "\n"
	}
	if before != "" {
		before += "\n"
	}
	return before + comment + lines + text[at:]
}

func appending(file, lines string) Form {
	apply := func(text, comment string) string { return insert(text, len(text), comment, lines) }
	return Form{Edits: []Edit{{file, apply}}}
}
