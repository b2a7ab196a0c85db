package change

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/linkbisect/linkbisect/internal/lists"
)

const (
	cmakeFile    = "CMakeLists.txt"
	loopVariable = "${target}"
)

func atEndOfTop(lines ...string) Form {
	form := appending(cmakeFile, strings.Join(lines, ""))
	form.atEnd = strings.Join(lines, "")
	return form
}

// projectCall matches the first call of project(), to the end of its line.
var projectCall = regexp.MustCompile(`(?im)^\x{feff}?[ \t]*project[ \t]*\((?:"[^"]*"|#.*\n|[^)"#])*\).*\n`)

func afterCMakeProject(lines string) Form {
	apply := func(text, comment string) string {
		if call := projectCall.FindStringIndex(text); call != nil {
			return insert(text, call[1], comment, lines)
		}
		return text
	}
	return Form{Edits: []Edit{{cmakeFile, apply}}, IsWide: true}
}

// cmakePatches only add lines, which do nothing in a build that lacks their targets or linker.
func (c Change) cmakePatches(p Project, targets []string) (forms []Form) {
	if c.IsLinkFlag() {
		c.Target = Several(targets)
	}
	switch {
	case c.ID == LinkPool:
		return []Form{afterCMakeProject(cmakePool(c))}
	case c.ID == DropUnused:
		return []Form{cmakeWithoutUnused(c.Unused)}
	case c.Target == (Target{}):
		return nil
	case c.ID == NoDeviceDebug:
		return []Form{c.withoutCUDAFlags(p, "COMPILE_OPTIONS")}
	case c.ID == MakeShared:
		return c.cmakeSharedPatches(p)
	case c.HIP && !c.IsLinkFlag() && c.IsOfDevice():
		return c.cmakeHIPPatches(p)
	case c.ID == NoWholeArchive && p.IsWhole, c.ID == PartialDeviceLTO && p.IsWhole, cmakeLines(c) == "":
		return nil
	}
	first := c.guarded(p, cmakeLines)
	if c.ID == NoRDC && !slices.Contains(p.Links, c.Target.name) {
		first = c.guarded(p, cmakeWithoutDeviceLink)
	}
	forms = []Form{atEndOfTop(first)}
	forNvcc := func(options ...string) string { return c.forLanguage(p, "COMPILE_LANGUAGE:CUDA", options...) }
	switch {
	case c.ID == NoRDC, c.ID == NoDeviceLink:
		return append(forms, atEndOfTop(first, forNvcc("-rdc=false")))
	case c.ID == AddMachineCode:
		return append(forms, atEndOfTop(forNvcc(c.adds()...)))
	case c.ID == NoDeviceLTO:
		byFlags := c.withoutCUDAFlags(p, "COMPILE_OPTIONS", "LINK_OPTIONS")
		return append(forms, byFlags, Form{Edits: slices.Concat(byFlags.Edits, forms[0].Edits)})
	case len(c.adds()) == 0 || rows[c.ID].appliesTo == clangLink:
		return forms // a link by another compiler would refuse clang's flags
	case c.IsLinkFlag():
		lines := "add_link_options(" + cmakeLinkOptions(c) + ")\n"
		if probe, variable := c.linkerProbe(p); probe != "" {
			lines = probe + block("if", variable, lines)
		}
		return c.inOrder(p, targets, afterCMakeProject(lines), forms...)
	}
	lines := "add_compile_options(\n  \"" + strings.Join(forHostCompiler(c), "\"\n  \"") + "\")\n"
	return c.inOrder(p, targets, afterCMakeProject(lines), forms...)
}

// cmakeSharedPatches names each user where CMake would refuse to export a library that leads to its shared twin.
func (c Change) cmakeSharedPatches(p Project) []Form {
	users := Change{Target: Several(p.Users(c.Target.name))}
	if users.Target == (Target{}) {
		return nil
	}
	useTwin := func(user Change) string {
		const lines = "get_property(libraries TARGET %[2]s PROPERTY LINK_LIBRARIES)\n" +
			"set_property(TARGET %[2]s PROPERTY LINK_LIBRARIES %[1]s_shared ${libraries})"
		return fmt.Sprintf(lines, c.Target.name, user.Target.withCompilers())
	}
	// CMake has no rule to link assembly alone, and then makes no file.
	var language string
	if slices.Equal(p.Targets[c.Target.name].Languages, []string{"", "ASM"}) {
		language = "\n" + cmakeProperty(Target{name: c.Target.name + "_shared"}, "LINKER_LANGUAGE "+p.linkLanguage())
	}
	forEachUser := func(c Change) string { return cmakeSharedTwin(c) + users.guarded(p, useTwin) + language }
	forAllUsers := func(c Change) string { return cmakeShared(c) + language }
	if !p.IsWhole {
		return []Form{atEndOfTop(c.guarded(p, forEachUser))}
	}
	return []Form{atEndOfTop(c.guarded(p, forAllUsers)), atEndOfTop(c.guarded(p, forEachUser))}
}

// forLanguage adds options that win, to the compiles for which a generator expression holds.
func (c Change) forLanguage(p Project, condition string, options ...string) string {
	option := "$<$<" + condition + ">:" + strings.ReplaceAll(strings.Join(options, ";"), ",", "$<COMMA>") + ">"
	return c.guarded(p, func(c Change) string { return cmakeLastOptions(c, option) })
}

// cmakeHIPPatches allows for HIP as CMake's language, and as C++ for clang.
func (c Change) cmakeHIPPatches(p Project) []Form {
	switch c.ID {
	case NoRDC:
		return []Form{
			atEndOfTop(c.forLanguage(p, "COMPILE_LANGUAGE:HIP", c.adds()...)),
			atEndOfTop(c.forLanguage(p, "COMPILE_LANG_AND_ID:CXX,Clang", c.adds()...)),
		}
	case OneArchitecture:
		return []Form{atEndOfTop(c.guarded(p, func(c Change) string {
			return cmakeCompileProperty(c.Target, "HIP_ARCHITECTURES "+c.Archs[0])
		}))}
	}
	return nil
}

// cmakePool has each machine work out its own size. The change's Flags are the megabytes for one link.
func cmakePool(c Change) string {
	return `cmake_host_system_information(RESULT megabytes QUERY TOTAL_PHYSICAL_MEMORY)
math(EXPR links_at_once "${megabytes} / ` + c.Flags + `")
if(links_at_once LESS 1)
  set(links_at_once 1)
endif()
if(NOT CMAKE_JOB_POOL_LINK)
  set_property(GLOBAL APPEND PROPERTY JOB_POOLS ${PROJECT_NAME}_links=${links_at_once})
  set(CMAKE_JOB_POOL_LINK ${PROJECT_NAME}_links)
endif()
`
}

// cmakeWithoutUnused puts in a library's place all else that it gives its users.
func cmakeWithoutUnused(unused []Unused) Form {
	lines := `function(link_nothing_of program)
  foreach(library ${ARGN})
    if(NOT TARGET ${program} OR NOT TARGET ${library})
      continue()
    endif()
    get_property(libraries TARGET ${program} PROPERTY LINK_LIBRARIES)
    if(library IN_LIST libraries)
      get_property(needs TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(REMOVE_ITEM libraries ${library})
      set_property(TARGET ${program} PROPERTY LINK_LIBRARIES ${libraries} ${needs})
      foreach(usage INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FEATURES LINK_OPTIONS)
        set_property(TARGET ${program} APPEND PROPERTY ${usage} $<TARGET_PROPERTY:${library},INTERFACE_${usage}>)
      endforeach()
    endif()
  endforeach()
endfunction()
`
	for _, u := range unused {
		if names := append([]string{u.Link}, u.Targets...); Several(names) != (Target{}) {
			lines += "link_nothing_of(" + strings.Join(names, " ") + ")\n"
		}
	}
	return atEndOfTop(lines)
}

// LoadingWhole adds to a form that some programs load some libraries whole. A device link pulls in every member that
// has device code, and without it those that nothing calls would be left out, with their constructors.
func (f Form) LoadingWhole(libraries, programs []string) (_ Form, exists bool) {
	c := Change{Target: Several(programs)}
	if c.Target == (Target{}) || f.atEnd == "" || len(libraries) == 0 {
		return Form{}, false
	}
	overrides := c.guarded(Project{}, func(c Change) string {
		return strings.Join(lists.Map(libraries, func(library string) string {
			return cmakeCompileProperty(c.Target, "LINK_LIBRARY_OVERRIDE_"+library+" WHOLE_ARCHIVE")
		}), "\n")
	})
	const comment = "# The device link pulled in all members, and some have constructors.\n"
	return atEndOfTop(block("if", "CMAKE_VERSION VERSION_GREATER_EQUAL 3.24", f.atEnd+comment+overrides)), true
}

// withoutCUDAFlags has lines for each folder that defines a changed target, since each has its own variables.
func (c Change) withoutCUDAFlags(p Project, properties ...string) Form {
	pattern := rows[c.ID].drops
	body := func(c Change) string {
		without := func(property string) string { return cmakeWithoutInProperty(c.Target, pattern, property) }
		return strings.Join(lists.Map(properties, without), "\n")
	}
	return p.inEachFile(c.Target.names(), func(names []string, text, comment string) string {
		own := Change{ID: c.ID, Target: Several(names)}
		lines := cmakeWithoutInVariable(pattern, "CMAKE_CUDA_FLAGS") + "\n" + own.guarded(p, body)
		return insert(text, len(text), comment, lines)
	})
}

func (t Target) names() []string { return strings.Fields(t.withCompilers()) }

// guarded makes a form depend on its targets, and on its linker.
func (c Change) guarded(p Project, body form) string {
	names := c.Target.names()
	probe, variable := c.linkerProbe(p)
	if len(names) > 1 && c.ID != MakeShared && c.ID != DeviceLinkOnce && c.ID != NoWholeArchive {
		if probe == "" {
			return c.forEach(names, body)
		}
		return probe + block("if", variable, c.forEach(names, body))
	}
	if c.ID == NoWholeArchive {
		names = append(names, c.Program.name)
	}
	condition := "TARGET " + strings.Join(names, " AND TARGET ")
	if probe != "" {
		condition += " AND " + variable
	}
	return probe + block("if", condition, body(c))
}

// linkerProbe gives the lines that try the flags which not every machine's linker takes, if the change has any, and
// the variable with the answer.
func (c Change) linkerProbe(p Project) (lines, variable string) {
	name, flags := string(c.ID), `"`+cmakeFlags(c)+`"`
	switch c.ID {
	case UseLinker:
		flags, name = c.Flags, strings.TrimPrefix(c.Flags, "-fuse-ld=")
	case ThinLTOCache:
		flags = `"-flto=thin;` + flags[1:]
	case LTOPartitions, HostThreads, NoStringMerging:
	default:
		return "", ""
	}
	variable = "CAN_LINK_WITH_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	const check = "include(CheckLinkerFlag)\ncheck_linker_flag(%s %s %s)\n"
	return fmt.Sprintf(check, p.linkLanguage(), flags, variable), variable
}

// linkLanguage is that of one of the links.
func (p Project) linkLanguage() string {
	language := "CXX"
	for _, link := range p.Links {
		// C and C++ are the likeliest to be enabled at the top.
		if language = p.Targets[link].Languages[0]; language == "C" || language == "CXX" {
			break
		}
	}
	return language
}

// forEach loops over some targets. A library of options is defined once, before the loop.
func (c Change) forEach(names []string, body form) string {
	c.Target.inLoop = true
	if c.IsLinkFlag() {
		c.Target.name = loopVariable
	}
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
