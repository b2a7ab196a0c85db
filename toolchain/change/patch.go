package change

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// An Insertion is some lines for one CMakeLists.txt. They do nothing in a build that lacks their targets or linker.
type Insertion struct {
	// Folder has the file. It is given from the top of the sources.
	Folder string
	// AfterProject puts the lines after the call of project(), and not at the end.
	AfterProject bool
	Lines        string
}

// A Form is one way to make a change in a CMake project.
type Form []Insertion

// A Project is what the forms need to know of one.
type Project struct {
	// Language is that of the program's link.
	Language string
	// Folders has that of each target that the sources define.
	Folders map[string]string
}

const (
	top          = "."
	loopVariable = "${target}"
	// maxListed is the most targets that a maintainer would rather name than set a flag for the whole project.
	maxListed = 12
)

// CMakeForms lists the ways to make the change, the most mergeable first. Which one works depends on how a project
// spells its flags, and only CMake can tell.
func (c Change) CMakeForms(p Project) (forms []Form) {
	if c.Target == (Target{}) {
		return nil
	}
	atEnd := func(lines ...string) Form { return Form{{Folder: top, Lines: strings.Join(lines, "")}} }
	if hostOptions[c.ID] != nil && len(c.Target.names()) > maxListed {
		lines := "add_compile_options(\n  \"" + strings.Join(forHostCompiler(c), "\"\n  \"") + "\")\n"
		forms = append(forms, Form{{Folder: top, AfterProject: true, Lines: lines}})
	}
	if c.ID == NoDeviceDebug {
		return []Form{c.withoutCUDAFlags(p, deviceDebugFlags, "COMPILE_OPTIONS")}
	}
	if c.ID == MakeShared {
		return []Form{atEnd(c.guarded(p, cmakeSharedForProgram))}
	}
	if form := cmakeForms[c.ID]; form == nil || form(c) == "" {
		return nil
	}
	first := c.guarded(p, cmakeForms[c.ID])
	if c.ID == NoRDC && c.Target.name != c.Program.name {
		first = c.guarded(p, cmakeWithoutDeviceLink)
	}
	forms = append(forms, atEnd(first))
	forNvcc := func(options ...string) string {
		option := "$<$<COMPILE_LANGUAGE:CUDA>:" + strings.Join(options, ";") + ">"
		return c.guarded(p, func(c Change) string { return cmakeLastOptions(c, option) })
	}
	switch c.ID {
	case NoRDC, NoDeviceLink:
		forms = append(forms, atEnd(first, forNvcc("-rdc=false")))
	case AddMachineCode:
		forms = append(forms, atEnd(forNvcc(lists.Map(c.Archs, generateCode)...)))
	case NoDeviceLTO:
		byFlags := c.withoutCUDAFlags(p, deviceLTOFlags, "COMPILE_OPTIONS", "LINK_OPTIONS")
		forms = append(forms, byFlags, append(slices.Clone(byFlags), atEnd(first)...))
	}
	return forms
}

// LoadingWhole adds to a form that some programs load some libraries whole. A device link pulls in every member that
// has device code, and without it those that nothing calls would be left out, with their constructors.
func (f Form) LoadingWhole(libraries, programs []string) Form {
	c := Change{Target: Several(programs)}
	if c.Target == (Target{}) || len(f) != 1 {
		return nil
	}
	overrides := c.guarded(Project{}, func(c Change) string {
		return strings.Join(lists.Map(libraries, func(library string) string {
			return cmakeCompileProperty(c.Target, "LINK_LIBRARY_OVERRIDE_"+library+" WHOLE_ARCHIVE")
		}), "\n")
	})
	const comment = "# The device link pulled in all members, and some have constructors.\n"
	lines := block("if", "CMAKE_VERSION VERSION_GREATER_EQUAL 3.24", f[0].Lines+comment+overrides)
	return Form{{Folder: f[0].Folder, Lines: lines}}
}

func generateCode(arch string) string {
	return "--generate-code=arch=" + strings.Replace(arch, "sm_", "compute_", 1) + "$<COMMA>code=" + arch
}

// withoutCUDAFlags has lines for each folder that defines a changed target, since each has its own variables.
func (c Change) withoutCUDAFlags(p Project, pattern string, properties ...string) (form Form) {
	byFolder := map[string][]string{}
	for _, name := range c.Target.names() {
		if folder, isOwn := p.Folders[name]; isOwn {
			byFolder[folder] = append(byFolder[folder], name)
		}
	}
	body := func(c Change) string {
		without := func(property string) string { return cmakeWithoutInProperty(c.Target, pattern, property) }
		return strings.Join(lists.Map(properties, without), "\n")
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		c.Target = Several(byFolder[folder])
		lines := cmakeWithoutInVariable(pattern, "CMAKE_CUDA_FLAGS") + "\n" + c.guarded(p, body)
		form = append(form, Insertion{Folder: folder, Lines: lines})
	}
	return form
}

func (t Target) names() []string { return strings.Fields(t.withCompilers()) }

// guarded makes a form depend on its targets, and on its linker.
func (c Change) guarded(p Project, body form) string {
	names := c.Target.names()
	if len(names) > 1 && c.ID != MakeShared && c.ID != DeviceLinkOnce && c.ID != NoWholeArchive {
		return c.forEach(names, body)
	}
	if c.ID == NoWholeArchive || c.ID == MakeShared {
		names = append(names, c.Program.name)
	}
	var probe string
	condition := "TARGET " + strings.Join(names, " AND TARGET ")
	if flags, variable := c.linkerProbe(); flags != "" {
		probe = fmt.Sprintf("include(CheckLinkerFlag)\ncheck_linker_flag(%s %s %s)\n", p.Language, flags, variable)
		condition += " AND " + variable
	}
	return probe + block("if", condition, body(c))
}

// linkerProbe gives the flags that not every machine's linker takes, if the change has any, and a name for the answer.
func (c Change) linkerProbe() (flags, variable string) {
	name := string(c.ID)
	switch c.ID {
	case UseLinker:
		flags, name = c.Flags, strings.TrimPrefix(c.Flags, "-fuse-ld=")
	case ThinLTOCache:
		flags = `"-flto=thin;` + linkerOptions(c) + `"`
	case LTOPartitions, HostThreads:
		flags = `"` + linkerOptions(c) + `"`
	}
	return flags, "CAN_LINK_WITH_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// forEach loops over some targets. A library of options is defined once, before the loop.
func (c Change) forEach(names []string, body form) string {
	c.Target.inLoop = true
	once, each := "", body(c)
	if strings.HasPrefix(each, "add_library(") {
		last := strings.LastIndex(each, "\n") + 1
		once, each = each[:last], each[last:]
	}
	const width = 70
	list := strings.ReplaceAll(wordwrap.WrapString("target "+strings.Join(names, " "), width), "\n", "\n    ")
	return once + block("foreach", list, block("if", "TARGET "+loopVariable, each))
}

func block(command, arguments, body string) string {
	body = strings.ReplaceAll(strings.TrimSuffix(body, "\n"), "\n", "\n  ")
	return command + "(" + arguments + ")\n  " + body + "\nend" + command + "()\n"
}
