package change

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bazelbuild/buildtools/build"

	"github.com/linkbisect/linkbisect/internal/lists"
)

// A ruleEdit changes a rule in a BUILD file's syntax tree.
type ruleEdit func(r *build.Rule)

func (c Change) bazelPatches(p Project, targets []string) []Form {
	inRules := func(edit ruleEdit) Form { return p.inBazelRules(targets, edit) }
	adding := func(r *build.Rule) { addStrings(r, c.bazelAttribute(r.Kind()), c.adds()) }
	switch {
	case c.HIP || c.FillsCache():
		return nil
	case c.ID == SplitDebug:
		return []Form{inBazelrc(fission)}
	case c.ID == NoRDC:
		return []Form{inRules(unset("rdc"))}
	case c.ID == NoDeviceLink:
		return []Form{p.inBazelRules(p.withDeviceLinks(targets), unset("rdc"))}
	case c.ID == NoWholeArchive:
		return []Form{inRules(unset("alwayslink"))}
	case c.ID == NoDeviceDebug:
		return []Form{inRules(func(r *build.Rule) { dropStrings(r, "copts", c.drops) })}
	case c.ID == AddMachineCode:
		// rules_cuda refuses an architecture among the copts.
		return []Form{inRules(func(r *build.Rule) { addStrings(r, "archs", c.bazelArchs()) })}
	case c.ID == NoDeviceLTO || c.ID == OneArchitecture:
		specs := c.bazelArchs()
		own := func(r *build.Rule) {
			if isOfCUDA(r.Kind()) {
				r.DelAttr("archs")
				addStrings(r, "archs", specs)
			}
		}
		each := p.inBazelRules(p.withDeviceLinks(targets), own)
		return []Form{inBazelrc(archsFlag(specs)), each}
	case c.ID == MakeShared:
		return []Form{p.bazelShared(targets[0])}
	case c.ID == DropUnused:
		return []Form{p.bazelWithoutUnused(c.Unused)}
	case len(c.adds()) == 0 || c.IsOfDevice():
		return nil // rules_cuda hands a rule's linkopts to no device link
	case c.IsLinkFlag():
		return c.inOrder(p, targets, inBazelrc(prefixed("--linkopt=", c.adds())...), inRules(adding))
	}
	// A rule's own options come after --copt, and those of --per_file_copt last of all.
	forms := c.inOrder(p, targets, inBazelrc(prefixed("--copt=", c.adds())...), inRules(adding))
	return append(forms, inBazelrc("--per_file_copt="+p.sourceFolders(targets)+"@"+strings.Join(c.adds(), ",")))
}

func inBazelrc(flags ...string) Form {
	form := appending(".bazelrc", bazelrcLine(flags)+"\n")
	form.IsWide = true
	return form
}

// withDeviceLinks adds to some targets the libraries that run one.
func (p Project) withDeviceLinks(targets []string) []string {
	labels := slices.Clone(targets)
	for label, d := range p.Targets {
		if d.HasDeviceLink {
			labels = append(labels, label)
		}
	}
	return lists.SortedSet(labels)
}

// notPlain matches what a regular expression, --per_file_copt or .bazelrc would not take as it is.
var notPlain = regexp.MustCompile(`[^\w/-]`)

// sourceFolders matches the sources that lie beside those of some targets. Bazel holds it against a source's path,
// and never against the rule's label.
func (p Project) sourceFolders(targets []string) string {
	var patterns []string
	for _, label := range targets {
		for _, source := range p.Targets[label].Sources {
			folder, _ := path.Split(source)
			patterns = append(patterns, "^"+notPlain.ReplaceAllString(folder, ".")+"[^/]+$")
		}
	}
	return strings.Join(lists.SortedSet(patterns), ",")
}

// inBazelRules formats only the rules that it changes.
func (p Project) inBazelRules(targets []string, edit ruleEdit) Form {
	return p.inEachFile(targets, func(labels []string, text, comment string) string {
		file, err := build.ParseBuild("BUILD", []byte(text))
		if err != nil {
			return text
		}
		names := lists.Map(labels, nameInLabel)
		for _, r := range slices.Backward(file.Rules("")) {
			// cuda_binary and cuda_test put their sources into a library of this other name.
			isMeant := slices.Contains(names, r.ExplicitName()) || slices.Contains(names, "_"+r.ExplicitName())
			start, end := r.Call.Span()
			if !isMeant || r.ExplicitName() == "" || start.LineRune > 1 {
				continue
			}
			r.Call.Comments = build.Comments{}
			before := build.FormatString(r.Call)
			edit(r)
			if after := build.FormatString(r.Call); after != before {
				text = text[:start.Byte] + comment + after + text[end.Byte:]
			}
		}
		return text
	})
}

func nameInLabel(label string) string { return label[strings.LastIndexAny(label, ":/")+1:] }

// unset takes out an attribute that is false by default.
func unset(attribute string) ruleEdit { return func(r *build.Rule) { r.DelAttr(attribute) } }

func addStrings(r *build.Rule, attribute string, values []string) {
	added := lists.Map(values, func(value string) build.Expr { return &build.StringExpr{Value: value} })
	switch present := r.Attr(attribute).(type) {
	case nil:
		r.SetAttr(attribute, &build.ListExpr{List: added})
	case *build.ListExpr:
		present.List = append(present.List, added...)
	default:
		r.SetAttr(attribute, &build.BinaryExpr{X: present, Op: "+", Y: &build.ListExpr{List: added}})
	}
}

// dropStrings looks into each list of an attribute, which may be a sum or a select.
func dropStrings(r *build.Rule, attribute string, isDropped func(string) bool) {
	if r.Attr(attribute) == nil {
		return
	}
	build.Walk(r.Attr(attribute), func(x build.Expr, _ []build.Expr) {
		if list, isList := x.(*build.ListExpr); isList {
			list.List = slices.DeleteFunc(list.List, func(item build.Expr) bool {
				s, isString := item.(*build.StringExpr)
				return isString && isDropped(s.Value)
			})
		}
	})
}

func (p Project) bazelShared(library string) Form {
	form := p.inEachFile([]string{library}, func(_ []string, text, comment string) string {
		lines := bazelSharedRule(nameInLabel(library)) + "\n"
		// From Bazel 9 on, no rule of C++ is built in.
		if strings.Contains(text, `"@rules_cc//cc:cc_library.bzl"`) {
			lines = `load("@rules_cc//cc:cc_shared_library.bzl", "cc_shared_library")` + "\n\n" + lines
		}
		return insert(text, len(text), comment, lines)
	})
	if len(form.Edits) == 0 {
		return form // it is another repository's
	}
	users := p.inBazelRules(p.Users(library), func(r *build.Rule) {
		addStrings(r, "dynamic_deps", []string{library + "_shared"})
	})
	form.Edits = append(form.Edits, users.Edits...)
	return form
}

func bazelSharedRule(name string) string {
	const rule = "cc_shared_library(\n    name = \"%[1]s_shared\",\n    visibility = [\"//visibility:public\"],\n" +
		"    deps = [\":%[1]s\"],\n)"
	return fmt.Sprintf(rule, name)
}

func (p Project) bazelWithoutUnused(unused []Unused) (form Form) {
	for _, u := range unused {
		pkg, _, _ := strings.Cut(u.Link, ":")
		isUnused := func(label string) bool {
			if strings.HasPrefix(label, ":") {
				label = pkg + label
			} else if !strings.Contains(label, ":") {
				label += ":" + nameInLabel(label)
			}
			return slices.Contains(u.Targets, label)
		}
		own := p.inBazelRules([]string{u.Link}, func(r *build.Rule) { dropStrings(r, "deps", isUnused) })
		form.Edits = append(form.Edits, own.Edits...)
	}
	return form
}
