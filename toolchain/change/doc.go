// Package change is the table of the changes to a build that linkbisect knows.
//
// A [Change] is a value: a row of the table, with its arguments. table.go says what each applies to, what it alters and
// what it costs. Each build system's files have its forms there: as advice, and as a patch. A back end decides where a
// change applies, and how a link command is edited to time it.
//
// # Adding a change
//
//  1. Give it an ID and a row in toolchain/change/table.go: what it applies to, what it alters, its price and its
//     texts. whatif prints how, and advice prints text.
//  2. If flags make it, put them in the row's adds and drops: every build system has forms for those. Otherwise add
//     its lines to cmake.go, meson.go and bazel.go beside the table, and its patches to cmake_patch.go, meson.go and
//     bazel_patch.go. For fix, give the row a gain, a setting that shows it in a command, and an entry in examples of
//     internal/fix/forms_test.go, which applies every form.
//  3. Say where it applies, for each command that is to offer it, as listed below.
//  4. Run 'make golden', and read the difference. It also writes the row into docs/changes.md.
//  5. If advice gives its CMake lines, add an entry to hostAilments or deviceAilments in
//     cmd/linkbisect/advice_test.go, whose cost must halve once they are pasted. For a link flag, make that holds, on
//     the survey's Flags.
//
// The back end of the host link is toolchain/backend/ld.
//
//   - whatif: Remedies, in the back end's remedy.go; stage.NewRemedy(id, edit), where the edit rewrites the link
//     command
//   - run, why, check: the switch over causes, in the back end's advice.go; s.Change(id).Advice(next), where next
//     names a tool to look further with
//   - fix: internal/fix/candidates.go; a remedy of whatif that has a gain and a form needs nothing; l.change(id, text,
//     libraries, features...)
//   - size: fixes, in toolchain/footprint/fixes.go; newFix(change, savedBytes)
//   - run --all: candidates, in internal/runall/remedies.go; a remedy, with what the fit says that it saves in each
//     link
//
// A cause gets one piece of advice, so put yours before the present one, under the condition in which it helps. If
// only some linkers gain, give ld.Dialect a field, as ThinLTOCache does.
package change
