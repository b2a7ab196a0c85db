package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	mesonFile = "meson.build"
	// viaNvcc is Meson's name for the language whose commands are nvcc's.
	viaNvcc = "cuda"
	// Meson gives fullDeviceDebug for the optimisation level 0, and in older versions for the build type too. No
	// other level can be changed without changing the code.
	fullDeviceDebug = "-G"
)

// mesonOptions has the built-in option that makes a change.
var mesonOptions = map[ID]string{
	NoLTO: "b_lto=false", ThinLTO: "b_lto_mode=thin", ThinLTOCache: "b_thinlto_cache=true",
	NoAsNeeded: "b_asneeded=false", LinkPool: "backend_max_links={value}",
}

// unknownToMeson lists the changes whose flags for nvcc's link Meson would hand to the host compiler.
var unknownToMeson = []ID{CompressFatbin, CompressZstd, SplitCompile}

var mesonTargets = strings.Fields(
	"executable library static_library shared_library both_libraries shared_module build_target")

// Meson is the advice as lines to paste, after comments that say where they go. It is empty if there are none.
func (a Advice) Meson() string {
	return spell(a.Changes, func(c Change) string {
		where := "# in the call that defines " + c.Target.name + "\n"
		switch {
		case c.HIP || c.FillsCache() || slices.Contains(unknownToMeson, c.ID):
			return ""
		case c.ID == MakeShared:
			return where + "# write shared_library in place of static_library"
		case c.ID == NoRDC:
			return where + "cuda_args: ['-rdc=false'],"
		case c.ID == NoDeviceDebug && c.Value == fullDeviceDebug:
			return where + "override_options: ['buildtype=custom', 'optimization=plain'],"
		case len(c.adds()) == 0:
			return ""
		case c.IsLinkFlag():
			return where + "link_args: [" + mesonStrings(c.adds()) + "],"
		case c.IsOfDevice():
			return where + "cuda_args: [" + mesonStrings(c.adds()) + "],"
		}
		return where + fmt.Sprintf("c_args: [%[1]s], cpp_args: [%[1]s],", mesonStrings(c.adds()))
	})
}

func mesonStrings(words []string) string { return "'" + strings.Join(words, "', '") + "'" }

// A callEdit changes the call that defines a target.
type callEdit func(c call, d Definition) string

func (c Change) mesonPatches(p Project, targets []string) (forms []Form) {
	inCalls := func(edits ...callEdit) Form { return p.inMesonCalls(targets, edits) }
	overriding := func(option string) callEdit {
		return func(in call, _ Definition) string { return in.setting("override_options", option) }
	}
	forNvcc := func(flag string) callEdit {
		return func(in call, d Definition) string {
			if !slices.Contains(d.Languages, viaNvcc) {
				return in.text
			}
			return in.adding("cuda_args", "'"+flag+"'")
		}
	}
	dropping := func(in call, _ Definition) string { return in.without(c.drops) }
	option := c.expand(mesonOptions[c.ID])
	name, _, _ := strings.Cut(option, "=")
	if option != "" && !slices.Contains(p.Given, name) && !slices.Contains(p.Given, AnyOption) {
		forms = append(forms, mesonDefault(option))
	}
	switch {
	case c.HIP || slices.Contains(unknownToMeson, c.ID):
		return nil
	case c.ID == MakeShared:
		return []Form{inCalls(func(in call, _ Definition) string {
			return in.replaced(in.name.start, in.name.end, "shared_library")
		})}
	case c.ID == NoRDC:
		return []Form{inCalls(dropping), inCalls(forNvcc("-rdc=false"))}
	case c.ID == NoDeviceLTO:
		return []Form{inCalls(dropping)}
	case c.ID == NoDeviceDebug:
		forms = []Form{inCalls(dropping)}
		if c.Value == fullDeviceDebug {
			forms = append(forms, inCalls(dropping, overriding("buildtype=custom"), overriding("optimization=plain")))
		}
		return forms
	case len(c.adds()) == 0 || c.FillsCache():
		return forms
	case option != "" && c.Recompiles():
		forms = append(forms, inCalls(overriding(option)))
	}
	var edits []callEdit
	var lines string
	for _, language := range c.mesonLanguages(p, targets) {
		edits = append(edits, func(in call, d Definition) string { return c.mesonArguments(in, d, language) })
		function := "add_project_arguments"
		if c.IsLinkFlag() {
			function = "add_project_link_arguments"
		}
		lines += fmt.Sprintf("%s(%s, language: '%s')\n", function, c.mesonFlags(language), language)
	}
	if lines == "" {
		return forms
	}
	return append(forms, c.inOrder(p, targets, afterMesonProject(lines), inCalls(edits...))...)
}

// mesonLanguages lists those of some targets in which the change is spelt.
func (c Change) mesonLanguages(p Project, targets []string) (languages []string) {
	for _, name := range targets {
		own := p.Targets[name].Languages
		if c.IsLinkFlag() {
			own = lists.First(own, 1)
		}
		languages = lists.AppendNew(languages, own...)
	}
	return lists.Where(languages, func(language string) bool {
		return language == viaNvcc || !c.IsForNvcc() && (language == "c" || language == "cpp")
	})
}

// mesonFlags leaves out a linker's flags on a machine that lacks it.
func (c Change) mesonFlags(language string) string {
	if c.ID == UseLinker && language == viaNvcc {
		// Meson cannot try a flag on nvcc's link.
		const ifFound = "find_program('ld.%s', required: false).found() ? %s : []"
		return fmt.Sprintf(ifFound, strings.TrimPrefix(c.Flags, "-fuse-ld="), mesonStrings(c.addsThroughNvcc()))
	} else if language == viaNvcc {
		return mesonStrings(c.addsThroughNvcc())
	} else if c.ID == UseLinker {
		const supported = "meson.get_compiler('%s').get_supported_link_arguments(%s)"
		return fmt.Sprintf(supported, language, mesonStrings(c.adds()))
	}
	return mesonStrings(c.adds())
}

func (c Change) mesonArguments(in call, d Definition, language string) string {
	switch i := slices.Index(d.Languages, language); {
	case c.IsLinkFlag() && i == 0:
		return in.adding("link_args", c.mesonFlags(language))
	case !c.IsLinkFlag() && i >= 0:
		return in.adding(language+"_args", c.mesonFlags(language))
	}
	return in.text
}

// inMesonCalls edits the calls that define some targets. One whose name is computed may be that of any call in its
// file which has no literal name.
func (p Project) inMesonCalls(targets []string, edits []callEdit) Form {
	return p.inEachFile(targets, func(names []string, text, comment string) string {
		calls := mesonCalls(text, mesonTargets...)
		defines := func(in call, name string) bool { return in.literalName() == p.Targets[name].Literal }
		computed := lists.Find(names, func(name string) bool {
			return !slices.ContainsFunc(calls, func(in call) bool { return defines(in, name) })
		})
		for i, original := range slices.Backward(calls) {
			name := lists.Find(names, func(name string) bool { return defines(original, name) })
			if original.literalName() == "" {
				name = computed
			}
			if name == nil {
				continue
			}
			original = mesonCalls(text, mesonTargets...)[i]
			for _, edit := range edits {
				text = edit(mesonCalls(text, mesonTargets...)[i], p.Targets[*name])
			}
			text = original.commented(text, comment)
		}
		return text
	})
}

func inMesonProject(edit func(project call, comment string) string) Form {
	apply := func(text, comment string) string {
		if calls := mesonCalls(text, "project"); len(calls) > 0 {
			return edit(calls[0], comment)
		}
		return text
	}
	return Form{Edits: []Edit{{mesonFile, apply}}, IsWide: true}
}

// mesonDefault reaches only a build folder that is set up afterwards.
func mesonDefault(option string) Form {
	form := inMesonProject(func(project call, comment string) string {
		return project.commented(project.setting("default_options", option), comment)
	})
	form.Options = []string{"-D" + option}
	return form
}

// afterMesonProject puts lines after the project's own unconditional arguments too, so that they win.
func afterMesonProject(lines string) Form {
	return inMesonProject(func(last call, comment string) string {
		for _, in := range mesonCalls(last.text, "add_project_arguments", "add_project_link_arguments") {
			if in.lineStart(in.name.start) == in.name.start {
				last = in
			}
		}
		rest, _, _ := strings.Cut(last.text[last.closing.end:], "\n")
		return insert(last.text, min(last.closing.end+len(rest)+1, len(last.text)), comment, lines)
	})
}
